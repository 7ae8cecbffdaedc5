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
	"github.com/godwit-im/godwit/relay/internal/module"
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

type host struct{ *module.Host }

// Register implements [module.Register].
func Register(m *module.Host) {
	h := host{m}
	api.Handle(m.API, devicewire.LinkOpen, api.DeviceSession, h.open)
	api.Handle(m.API, devicewire.LinkPut, api.Public, h.put)
	api.Handle(m.API, devicewire.LinkGet, api.Public, h.get)
	api.Handle(m.API, devicewire.LinkClose, api.Public, h.close)
	m.Capabilities = append(m.Capabilities, devicewire.CapLink)
}

func (h host) save(tx relaystore.Tx, key string, m meeting) error {
	return meetings.PutUntil(tx, key, m, h.Now().Add(devicewire.LinkLife))
}

func find(r relaystore.Reader, key string) (meeting, error) {
	m, found, err := meetings.Get(r, key)
	if err == nil && !found {
		err = protocol.Errorf(protocol.NotFound, "there is no such rendezvous; it has expired or been closed")
	}
	return m, err
}

func (h host) open(ctx context.Context, call *api.Call, p devicewire.Meeting) (protocol.None, error) {
	key, account := keyOf(p), string(call.Account)
	return protocol.None{}, h.Store.Update(ctx, []string{key, "rendezvous/" + account}, func(tx relaystore.Tx) error {
		if err := h.RequireHome(tx, call.Account); err != nil {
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
		longest := h.Now().Add((devicewire.Turns + 1) * devicewire.LinkLife)
		return errors.Join(err, opened.PutUntil(tx, account, append(keys, key), longest), h.save(tx, key, meeting{Device: call.Device}))
	})
}

func (h host) put(ctx context.Context, call *api.Call, p devicewire.PutParams) (none protocol.None, _ error) {
	if len(p.Data) > devicewire.MaxTurnSize {
		return none, protocol.Errorf(protocol.RequestTooLarge, "a turn has at most %d bytes", devicewire.MaxTurnSize)
	}
	key := keyOf(p.Meeting)
	return none, h.Store.Update(ctx, []string{key}, func(tx relaystore.Tx) error {
		switch m, err := find(tx, key); {
		case err != nil:
			return err
		case len(p.Data) == 0:
			return protocol.Errorf(protocol.BadRequest, "data is empty")
		case p.Turn%2 == 1 && call.Device != m.Device:
			return protocol.Errorf(protocol.Forbidden, "this turn belongs to the device that opened the rendezvous")
		case p.Turn == len(m.Turns):
			m.Turns = append(m.Turns, p.Data)
			return h.save(tx, key, m)
		case p.Turn < len(m.Turns) && bytes.Equal(m.Turns[p.Turn], p.Data):
			return nil
		}
		return protocol.Errorf(protocol.StateConflict, "this turn has been taken, or has not come")
	})
}

func (h host) get(ctx context.Context, _ *api.Call, p devicewire.GetParams) (devicewire.Turn, error) {
	return module.View(ctx, h.Store, func(r relaystore.Reader) (turn devicewire.Turn, _ error) {
		m, err := find(r, keyOf(p.Meeting))
		if p.Turn < len(m.Turns) {
			turn.Data = m.Turns[p.Turn]
		}
		return turn, err
	})
}

func (h host) close(ctx context.Context, _ *api.Call, p devicewire.Meeting) (protocol.None, error) {
	return protocol.None{}, h.Store.Update(ctx, []string{keyOf(p)}, func(tx relaystore.Tx) error { return meetings.Delete(tx, keyOf(p)) })
}
