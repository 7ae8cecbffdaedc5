// Package presence is the relay's side of godwit.presence.v1 and godwit.push.v1: it tells an
// account's devices which of them are answering, and wakes those that are not.
//
// Each process writes to the store only when a device's state on it changes, and keeps one record
// alive that says that it is itself still running. So any process can answer for all.
package presence

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	lastSeenTable relaystore.Table[lastSeen] = "presence"         // by [device.key]
	processes     relaystore.Table[int64]    = "presence.process" // by process, while it runs
)

type device struct {
	account protocol.AccountID
	id      protocol.DeviceID
}

// key is also the scope that locks all that is stored about the device.
func (d device) key() string { return "presence/" + string(d.account) + "/" + string(d.id) }

type lastSeen struct {
	// At is when the device last answered, as of the last change.
	At int64 `json:"at"`
	// Connected says, for each process that it is connected to, whether it answers there.
	Connected map[string]bool `json:"connected,omitzero"`
	// PolledAt is, to within [pollStep], when it last made a request over HTTPS.
	PolledAt int64 `json:"polled_at,omitzero"`
	// Left is set if its last connection ended while it was still answering.
	Left bool `json:"left,omitzero"`
}

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{devicewire.CapPresence, devicewire.CapPush}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	Devices(relaystore.Reader, protocol.AccountID) (protocol.Devices, error)
}

// Service is the module.
type Service struct {
	core.Env
	tracker
	accounts Accounts
	dial     addrguard.DialFunc
}

// New registers the module's methods. dial connects to push addresses, under the address policy.
func New(env core.Env, accounts Accounts, dial addrguard.DialFunc) *Service {
	h := newService(env, accounts, dial)
	api.Handle(env.API, devicewire.DevicePresence, api.DeviceSession, h.list)
	api.Handle(env.API, devicewire.PushSet, api.DeviceSession, h.setAddress)
	env.API.OnPresence(h.note)
	return h
}

func newService(env core.Env, accounts Accounts, dial addrguard.DialFunc) *Service {
	return &Service{Env: env, accounts: accounts, dial: dial, tracker: tracker{
		process: protocol.Random(16).String(), local: map[device]*connections{}, dirty: map[device]bool{}, nudge: worker.NewNudge(),
	}}
}

// lastSeen returns what is stored of a device, without the processes that have died.
func (h *Service) lastSeen(r relaystore.Reader, d device) (lastSeen, error) {
	s, _, err := lastSeenTable.Get(r, d.key())
	for process := range s.Connected {
		_, alive, readErr := processes.Get(r, process)
		err = errors.Join(err, readErr)
		if !alive && process != h.process {
			delete(s.Connected, process)
		}
	}
	return s, err
}

func (s lastSeen) presence(now time.Time) devicewire.Presence {
	p := devicewire.Presence{State: devicewire.Offline, SeenAt: s.At}
	for _, answers := range s.Connected {
		p.State = devicewire.MaybeOffline
		if answers {
			return devicewire.Presence{State: devicewire.Online}
		}
	}
	if now.Sub(time.Unix(s.PolledAt, 0)) < pollStep+pollGrace {
		return devicewire.Presence{State: devicewire.Online}
	}
	return p
}

func (h *Service) list(ctx context.Context, call *api.Call, _ protocol.None) (devicewire.Presences, error) {
	return core.View(ctx, h.Store, func(r relaystore.Reader) (devicewire.Presences, error) {
		list := devicewire.Presences{Devices: map[protocol.DeviceID]devicewire.Presence{}}
		devices, err := h.accounts.Devices(r, call.Account)
		for id := range devices {
			s, readErr := h.lastSeen(r, device{call.Account, id})
			err = errors.Join(err, readErr)
			if s.At > 0 {
				list.Devices[id] = s.presence(h.Now())
			}
		}
		return list, err
	})
}

// DeviceEnded implements [core.DeviceEnded].
func (h *Service) DeviceEnded(ctx context.Context, account protocol.AccountID, id protocol.DeviceID) error {
	key := device{account, id}.key()
	return h.Store.Update(ctx, []string{key}, func(tx relaystore.Tx) error {
		return errors.Join(addresses.Delete(tx, key), lastSeenTable.Delete(tx, key))
	})
}
