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

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	sightings relaystore.Table[sighting] = "presence"         // by [device.key]
	processes relaystore.Table[int64]    = "presence.process" // by process, while it runs
)

type device struct {
	account protocol.AccountID
	id      protocol.DeviceID
}

// key is also the scope that locks all that is stored about the device.
func (d device) key() string { return "presence/" + string(d.account) + "/" + string(d.id) }

type sighting struct {
	// At is when the device last answered, as of the last change.
	At int64 `json:"at"`
	// Connected says, for each process that it is connected to, whether it answers there.
	Connected map[string]bool `json:"connected,omitzero"`
	// PolledAt is, to within [pollStep], when it last made a request over HTTPS.
	PolledAt int64 `json:"polled_at,omitzero"`
	// Left is set if its last connection ended while it was still answering.
	Left bool `json:"left,omitzero"`
}

type host struct {
	*module.Host
	tracker
}

func newHost(m *module.Host) *host {
	return &host{m, tracker{process: protocol.Random(16).String(), local: map[device]*connections{}, dirty: map[device]bool{}, nudge: worker.NewNudge()}}
}

// Register implements [module.Register].
func Register(m *module.Host) { newHost(m).register() }

func (h *host) register() {
	m := h.Host
	api.Handle(m.API, devicewire.DevicePresence, api.DeviceSession, h.list)
	api.Handle(m.API, devicewire.PushSet, api.DeviceSession, h.setAddress)
	m.API.OnPresence(h.note)
	m.Capabilities = append(m.Capabilities, devicewire.CapPresence, devicewire.CapPush)
	m.Workers = append(m.Workers, h.record, h.push)
	m.Appended = append(m.Appended, h.appended)
	m.DeviceEnded = append(m.DeviceEnded, h.deviceEnded)
}

// sighting returns what is stored of a device, without the processes that have died.
func (h *host) sighting(r relaystore.Reader, d device) (sighting, error) {
	s, _, err := sightings.Get(r, d.key())
	for process := range s.Connected {
		_, alive, readErr := processes.Get(r, process)
		if err = errors.Join(err, readErr); !alive && process != h.process {
			delete(s.Connected, process)
		}
	}
	return s, err
}

func (s sighting) presence(now time.Time) devicewire.Presence {
	p := devicewire.Presence{State: devicewire.Offline, SeenAt: s.At}
	for _, answers := range s.Connected {
		if p.State = devicewire.MaybeOffline; answers {
			return devicewire.Presence{State: devicewire.Online}
		}
	}
	if now.Sub(time.Unix(s.PolledAt, 0)) < pollStep+pollGrace {
		return devicewire.Presence{State: devicewire.Online}
	}
	return p
}

func (h *host) list(ctx context.Context, call *api.Call, _ protocol.None) (devicewire.Presences, error) {
	return module.View(ctx, h.Store, func(r relaystore.Reader) (devicewire.Presences, error) {
		list := devicewire.Presences{Devices: map[protocol.DeviceID]devicewire.Presence{}}
		devices, err := h.Devices(r, call.Account)
		for id := range devices {
			s, readErr := h.sighting(r, device{call.Account, id})
			if err = errors.Join(err, readErr); s.At > 0 {
				list.Devices[id] = s.presence(h.Now())
			}
		}
		return list, err
	})
}

// deviceEnded implements [module.DeviceEnded].
func (h *host) deviceEnded(ctx context.Context, account protocol.AccountID, id protocol.DeviceID) error {
	key := device{account, id}.key()
	return h.Store.Update(ctx, []string{key}, func(tx relaystore.Tx) error {
		return errors.Join(addresses.Delete(tx, key), sightings.Delete(tx, key))
	})
}
