// Package rendezvous is the relay's side of godwit.link.v1: a place where a device of an account
// and one that is to join it take turns. Each turn is taken once, which makes a link good for one use.
package rendezvous

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// maxOpen is how many rendezvous an account keeps. One more ends its oldest.
const maxOpen = 4

const (
	meetings relaystore.Table[meeting]  = "rendezvous"         // by [keyOf]
	opened   relaystore.Table[[]string] = "rendezvous.account" // by account: keys, oldest first
)

type meeting struct {
	Device protocol.DeviceID `json:"device"`
	Turns  []protocol.Bytes  `json:"turns"`
}

// keyOf is also the scope that locks a rendezvous.
func keyOf(m devicewire.Meeting) string { return "rendezvous/" + protocol.Bytes(m.ID[:]).String() }

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{devicewire.CapLink}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	RequireHome(relaystore.Reader, protocol.AccountID) error
}

type service struct {
	core.Env
	accounts Accounts
}

// Serve registers the module's methods.
func Serve(env core.Env, accounts Accounts) {
	s := service{env, accounts}
	api.Handle(env.API, devicewire.LinkOpen, api.DeviceSession, s.open)
	api.Handle(env.API, devicewire.LinkPut, api.Public, s.put)
	api.Handle(env.API, devicewire.LinkGet, api.Public, s.get)
	api.Handle(env.API, devicewire.LinkClose, api.Public, s.close)
}

func (s service) save(tx relaystore.Tx, key string, m meeting) error {
	return meetings.PutUntil(tx, key, m, s.Now().Add(devicewire.LinkLife))
}

func find(r relaystore.Reader, key string) (meeting, error) {
	m, found, err := meetings.Get(r, key)
	if err == nil && !found {
		err = protocol.Errorf(protocol.NotFound, "there is no such rendezvous; it has expired or been closed")
	}
	return m, err
}

func (s service) open(ctx context.Context, call *api.Call, p devicewire.Meeting) (protocol.None, error) {
	key, account := keyOf(p), string(call.Account)
	return protocol.None{}, s.Store.Update(ctx, []string{key, "rendezvous/" + account}, func(tx relaystore.Tx) error {
		if err := s.accounts.RequireHome(tx, call.Account); err != nil {
			return err
		}
		if m, found, err := meetings.Get(tx, key); err != nil || m.Device == call.Device {
			return err
		} else if found {
			return protocol.Errorf(protocol.StateConflict, "another device has a rendezvous with this ID")
		}
		keys, _, err := opened.Get(tx, account)
		if err == nil && len(keys) >= maxOpen {
			err, keys = meetings.Delete(tx, keys[0]), slices.Delete(keys, 0, 1)
		}
		longest := s.Now().Add((devicewire.Turns + 1) * devicewire.LinkLife)
		return errors.Join(err, opened.PutUntil(tx, account, append(keys, key), longest), s.save(tx, key, meeting{Device: call.Device}))
	})
}

func (s service) put(ctx context.Context, call *api.Call, p devicewire.PutParams) (none protocol.None, _ error) {
	if len(p.Data) > devicewire.MaxTurnSize {
		return none, protocol.Errorf(protocol.RequestTooLarge, "a turn has at most %d bytes", devicewire.MaxTurnSize)
	}
	key := keyOf(p.Meeting)
	return none, s.Store.Update(ctx, []string{key}, func(tx relaystore.Tx) error {
		switch m, err := find(tx, key); {
		case err != nil:
			return err
		case len(p.Data) == 0:
			return protocol.Errorf(protocol.BadRequest, "data is empty")
		case p.Turn%2 == 1 && call.Device != m.Device:
			return protocol.Errorf(protocol.Forbidden, "this turn belongs to the device that opened the rendezvous")
		case p.Turn == len(m.Turns):
			m.Turns = append(m.Turns, p.Data)
			return s.save(tx, key, m)
		case p.Turn < len(m.Turns) && bytes.Equal(m.Turns[p.Turn], p.Data):
			return nil
		}
		return protocol.Errorf(protocol.StateConflict, "this turn has been taken, or has not come")
	})
}

func (s service) get(ctx context.Context, _ *api.Call, p devicewire.GetParams) (devicewire.Turn, error) {
	return core.View(ctx, s.Store, func(r relaystore.Reader) (turn devicewire.Turn, _ error) {
		m, err := find(r, keyOf(p.Meeting))
		if p.Turn < len(m.Turns) {
			turn.Data = m.Turns[p.Turn]
		}
		return turn, err
	})
}

func (s service) close(ctx context.Context, _ *api.Call, p devicewire.Meeting) (protocol.None, error) {
	return protocol.None{}, s.Store.Update(ctx, []string{keyOf(p)}, func(tx relaystore.Tx) error { return meetings.Delete(tx, keyOf(p)) })
}
