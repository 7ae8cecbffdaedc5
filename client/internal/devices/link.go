package devices

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/pairing"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/transfer"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// pending is a link that has been made. It lives in memory alone, and ends with the process.
type pending struct {
	host *pairing.Host
	// ended ends when the user withdraws the link, and with it any call that waits.
	ended context.Context
	end   context.CancelFunc

	// turn guards host and the fields below.
	turn      chan struct{}
	offer     *pairing.Offer
	offeredAt time.Time
}

// Link makes a link for a new device. id names it in the calls that follow.
func (m *Manager) Link(ctx context.Context, id string) (link.Device, error) {
	if m.HeldKey() == nil {
		return link.Device{}, account.ErrNoKey
	}
	if err := m.RefreshDevices(ctx); err != nil {
		return link.Device{}, err
	}
	if err := protocol.First(m.RequireFirst(), m.checkRoom()); err != nil {
		return link.Device{}, err
	}
	host, err := pairing.Open(ctx, m.Self)
	if err != nil {
		return link.Device{}, err
	}
	p := &pending{host: host, turn: make(chan struct{}, 1)}
	p.ended, p.end = context.WithCancel(context.Background())
	m.mu.Lock()
	defer m.mu.Unlock()
	stale := m.Now().Add(-devicewire.Turns * devicewire.LinkLife).Unix()
	maps.DeleteFunc(m.links, func(_ string, p *pending) bool { return p.host.Link().ExpiresAt < stale })
	m.links[id] = p
	return host.Link(), nil
}

func (m *Manager) checkRoom() error {
	list, err := profile.Read(m.Store, m.Stored)
	if len(list) >= protocol.MaxDevices {
		return fault.New(fault.NotAllowed, "an account has at most %d devices, and this one has %s", protocol.MaxDevices, describe(list)).
			Try("remove one of them first")
	}
	return err
}

// take returns a link, and forgets it if it is not to be used again.
func (m *Manager) take(id string, last bool) *pending {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.links[id]
	if last {
		delete(m.links, id)
	}
	return p
}

// with runs fn in the link's turn, with a context that also ends when the link is withdrawn.
func (p *pending) with(ctx context.Context, fn func(context.Context) error) error {
	if p == nil {
		return pairing.ErrEnded
	}
	linked, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ended, cancel)()
	err := error(pairing.ErrEnded)
	select {
	case p.turn <- struct{}{}:
		err = fn(linked)
		<-p.turn
	case <-linked.Done():
	}
	if err != nil && linked.Err() != nil {
		return protocol.First(ctx.Err(), pairing.ErrEnded)
	}
	return err
}

// Await waits until a device has used a link.
func (m *Manager) Await(ctx context.Context, id string) (offer pairing.Offer, err error) {
	p := m.take(id, false)
	err = p.with(ctx, func(ctx context.Context) error {
		if p.offer != nil {
			offer = *p.offer
			return nil
		}
		offer, err = p.host.Await(ctx)
		if err == nil && m.Now().Unix() > p.host.Link().ExpiresAt+int64(time.Minute/time.Second) {
			err = pairing.ErrEnded // whatever the relay allows; the minute is for the exchange itself
		}
		if err == nil {
			p.offer, p.offeredAt = new(offer), m.Now()
		} else if ctx.Err() == nil {
			m.take(id, true)
			p.host.Close(ctx)
		}
		return err
	})
	return offer, err
}

// Approve links the device that [Manager.Await] has returned.
func (m *Manager) Approve(ctx context.Context, id string) (device protocol.DeviceID, err error) {
	p := m.take(id, false)
	err = p.with(ctx, func(ctx context.Context) error {
		if p.offer == nil {
			return fault.New(fault.NotAllowed, "no device has used this link yet")
		}
		m.take(id, true)
		device = p.offer.Certificate.ID(m.Network)
		if err := m.admit(ctx, p, device); err != nil {
			p.refuse(ctx, session.Explain(session.Fault(err)))
			// It may be listed though nobody will ever use its keys. If this fails too, the list shows it.
			if m.RefreshDevices(ctx) == nil && m.index(m.State().Devices.Certificates, device) >= 0 {
				_ = m.Remove(ctx, device)
			}
			return err
		}
		return nil
	})
	return device, err
}

var errGaveUp = fault.New(fault.ExpiredLink, "the new device has stopped waiting, so it was not linked").Try("make a new link")

func (m *Manager) admit(ctx context.Context, p *pending, device protocol.DeviceID) (err error) {
	defer func() {
		if errors.Is(err, pairing.ErrEnded) {
			err = errGaveUp
		}
	}()
	if m.Now().Sub(p.offeredAt) > devicewire.LinkLife {
		return pairing.ErrEnded
	}
	if err := p.host.Waiting(ctx); err != nil {
		return err
	}
	if err := m.machine.ChangeDevices(ctx, func(certs []protocol.Certificate) ([]protocol.Certificate, error) {
		if err := m.checkRoom(); err != nil {
			return nil, err
		}
		return append(certs, p.offer.Certificate), m.Store.Update(func(tx *profile.Tx) error {
			if names.Get(tx, string(m.DeviceID)) == "" {
				m.Rename(tx, m.DeviceID, DefaultName())
			}
			others := slices.DeleteFunc(m.Stored(tx), func(d Device) bool { return d.ID == device })
			m.Rename(tx, device, unusedName(p.offer.Name, others))
			transfer.Begin(tx, device, p.host.HistoryKey(), m.Now())
			return nil
		})
	}); err != nil {
		return err
	}
	// A refresh may have stored the new device state first, and not yet have put it in memory.
	var s account.State
	if err := m.Update(func(stored *account.State) { s = *stored }); err != nil {
		return err
	}
	welcome := pairing.Welcome{Name: s.Name, Route: s.Route, Devices: s.Devices, Names: map[protocol.DeviceID]string{}}
	list, err := profile.Read(m.Store, m.Stored)
	if err != nil {
		return err
	}
	for _, d := range list {
		welcome.Names[d.ID] = d.Name
	}
	return p.host.Welcome(ctx, welcome)
}

// Save writes the first records of a device that has been approved.
func Save(tx *profile.Tx, joined pairing.Joined, now time.Time) {
	joined.Save(tx)
	transfer.Expect(tx, joined.HistoryKey, now)
	for id, name := range joined.Names {
		names.Seed(tx, string(id), name)
	}
}

// Refuse turns away the device that has used a link, or withdraws a link that none has.
func (m *Manager) Refuse(ctx context.Context, id string) {
	if p := m.take(id, true); p != nil {
		p.end()
		p.turn <- struct{}{} // and keeps it, as the link is over
		p.refuse(ctx, "the first device did not approve it")
	}
}

func (p *pending) refuse(ctx context.Context, why string) {
	timed, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	if p.offer == nil || p.host.Refuse(timed, why) != nil {
		p.host.Close(ctx)
	}
}
