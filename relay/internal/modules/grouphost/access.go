package grouphost

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// errNewDevice sends a read on to a transaction, in which the device's access can begin.
var errNewDevice = errors.New("the device has no open access interval")

// knownDevice returns the access of the calling device, which must be a member's.
// A closed group's intervals have all ended with its timeline, and it starts no new one.
func (v view) knownDevice(call *api.Call) (device, error) {
	m, err := v.member(call.Account)
	if err == nil && !m.Devices[call.Device].Keys.IsOpen() && !v.Closed {
		err = errNewDevice
	}
	return m.Devices[call.Device], err
}

// admitDevice returns the caller's record. A new device's access begins after the present head.
func (c *change) admitDevice(call *api.Call) (member, error) {
	m, err := c.member(call.Account)
	d := m.Devices[call.Device]
	if err != nil || d.Keys.IsOpen() || c.Closed {
		return m, err
	}
	head, err := c.r.Head(c.timeline())
	if err != nil {
		return m, err
	}
	from, epoch := head+1, c.Epoch
	if _, known := m.Devices[call.Device]; m.Since > 0 && !known {
		from, epoch = m.Since+1, m.Since
	}
	d.Messages, d.Keys = d.Messages.Open(from), d.Keys.Open(epoch)
	m.Devices[call.Device] = d
	return m, members.Put(c.tx, key(c.id, call.Account), m)
}

func (h *Service) subscribe(ctx context.Context, call *api.Call, p group.SubscribeParams) error {
	return api.Subscribe(call, kind, p.Groups, h.limits.subscriptions, func() error {
		err := h.Store.View(ctx, func(r relaystore.Reader) error {
			return h.checkAll(r, p.Groups, func(v view) error { _, err := v.knownDevice(call); return err })
		})
		if !errors.Is(err, errNewDevice) {
			return err
		}
		scopes := make([]string, len(p.Groups))
		for i, id := range p.Groups {
			scopes[i] = scope(id)
		}
		return h.Store.Update(ctx, scopes, func(tx relaystore.Tx) error {
			return h.checkAll(tx, p.Groups, func(v view) error { _, err := (&change{v, tx}).admitDevice(call); return err })
		})
	})
}

// checkAll runs check on each group, and gathers its refusals into one that names all those groups.
func (h *Service) checkAll(r relaystore.Reader, ids []group.ID, check func(view) error) error {
	refusal := protocol.Errorf(protocol.Forbidden, "not all of these groups can be subscribed to")
	for _, id := range ids {
		v, err := h.open(r, id)
		if err == nil {
			err = check(v)
		}
		switch protocol.CodeOf(err) {
		case protocol.NotFound:
			refusal.Code = protocol.NotFound
			fallthrough
		case protocol.Forbidden:
			refusal.Data.GroupIDs = append(refusal.Data.GroupIDs, string(id))
		default:
			if err != nil {
				return err
			}
		}
	}
	if refusal.Data.GroupIDs != nil {
		return refusal
	}
	return nil
}

// DeviceEnded closes the access of a device that its account no longer has. If the device was given
// a group's present relay secret, that is replaced.
func (h *Service) DeviceEnded(ctx context.Context, account protocol.AccountID, id protocol.DeviceID) error {
	groups, err := core.View(ctx, h.Store, func(r relaystore.Reader) ([]relaystore.Keyed[group.ID], error) {
		return memberships.Scan(r, under(account))
	})
	for _, g := range groups {
		err = errors.Join(err, h.write(ctx, g.Value, func(c *change) error { return c.endDevice(account, id) }))
	}
	return err
}

func (c *change) endDevice(account protocol.AccountID, id protocol.DeviceID) error {
	m, _, err := members.Get(c.r, key(c.id, account))
	d := m.Devices[id]
	if err != nil || !d.Keys.IsOpen() || c.Closed {
		return err
	}
	head, err := c.r.Head(c.timeline())
	if err != nil {
		return err
	}
	d.Messages, d.Keys = d.Messages.Close(head+1), d.Keys.Close(c.Epoch+1)
	m.Devices[id] = d
	if err := members.Put(c.tx, key(c.id, account), m); err != nil || d.Given <= c.Epoch {
		return err
	}
	return c.rotate()
}

// rotate replaces the relay secret, by an event of the host's own.
func (c *change) rotate() error {
	if err := c.nextEpoch(); err != nil {
		return err
	}
	return c.record(nil, protocol.Doc(`{"$type":"`+group.TypeKeyRotated+`"}`))
}
