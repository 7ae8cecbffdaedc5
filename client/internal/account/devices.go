package account

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const onTheFirst = "do this on the first device; if that is lost, make this one the first with `godwit device promote`"

// ErrNoKey is the refusal of what only a device with the account key can do.
var ErrNoKey = fault.New(fault.NotAllowed, "this device does not hold the account key").Try(onTheFirst)

// RequireFirst refuses any device but the first.
func (s *Self) RequireFirst() error {
	switch {
	case s.HeldKey() == nil:
		return ErrNoKey
	case !s.First():
		return fault.New(fault.NotAllowed, "another device has been made the account's first").Try(onTheFirst)
	}
	return nil
}

// DeviceChange is the difference that a newer device state makes.
type DeviceChange struct {
	State          protocol.DeviceState
	Added, Removed []protocol.DeviceID
}

// OnDevices has fn called in each transaction that learns of an added or a removed device. The
// state in memory is still the one before. Call it before anything connects.
func (s *Self) OnDevices(fn func(*profile.Tx, DeviceChange)) { s.onDevices = append(s.onDevices, fn) }

// DevicesRevision returns the revision of the account's device state, as stored.
func DevicesRevision(tx *profile.Tx) int64 {
	s, _ := storedState.Get(tx)
	return s.Devices.Revision
}

// mustRepeat reports whether this device is to send the others all that they share again. What a
// linked device sent before it knew of a new one was not sealed to that. And a device that was away
// takes nothing more from a removed one, so the first device stands in.
func (s *Self) mustRepeat(change DeviceChange) bool {
	if !s.First() {
		return len(change.Added) > 0
	}
	return len(change.Removed) > 0 && len(change.State.Certificates) > 1
}

// adopt keeps a verified device state if it is newer than the stored one.
func (s *Self) adopt(tx *profile.Tx, state protocol.DeviceState) {
	before, _ := storedState.Get(tx)
	if state.Revision <= before.Devices.Revision {
		return
	}
	change := DeviceChange{state, s.missing(state, before.Devices), s.missing(before.Devices, state)}
	s.Edit(tx, func(next *State) {
		next.Devices, next.Revision, next.Removing = state, max(next.Revision, state.Revision), nil
		if own := slices.IndexFunc(state.Certificates, s.isOwn); own >= 0 {
			next.Certificate, next.Promoted = state.Certificates[own], next.Promoted && own > 0
		}
	})
	if len(change.Added)+len(change.Removed) > 0 {
		for _, fn := range s.onDevices {
			fn(tx, change)
		}
		if s.mustRepeat(change) { // last, with the grants and keys as they are by then
			s.Repeat(tx)
		}
	}
	s.noteUpgrade(tx, before.Devices, state)
	logSecrecy(tx, before.Devices, state)
}

// dropRemoving notes that the home relay has not carried out a removal, unless another change was
// signed since it was asked.
func (s *Self) dropRemoving(asked State) error {
	if len(asked.Removing) == 0 {
		return nil
	}
	return s.Update(func(next *State) {
		if next.Revision == asked.Revision {
			next.Removing = nil
		}
	})
}

// missing lists the devices of all that some lacks.
func (s *Self) missing(all, some protocol.DeviceState) (ids []protocol.DeviceID) {
	for _, cert := range all.Certificates {
		if !slices.ContainsFunc(some.Certificates, func(c protocol.Certificate) bool { return c.DeviceIdentity == cert.DeviceIdentity }) {
			ids = append(ids, cert.ID(s.Network))
		}
	}
	return ids
}

// ChangeDevices publishes the device state that edit makes of the present one, unless it returns nil.
//
// Nothing needs resuming after a kill: the relay has the new state or the old one, and all that
// follows from a change is done in the commit that learns of it.
func (m *Machine) ChangeDevices(ctx context.Context, edit func([]protocol.Certificate) ([]protocol.Certificate, error)) error {
	if err := m.RequireFirst(); err != nil {
		return err
	}
	if err := m.turn.Take(ctx); err != nil {
		return err
	}
	defer m.turn.Release()
	if plan, stored, err := m.stored(); err != nil {
		return err
	} else if stored && !plan.Stopped && !plan.Arrived() {
		return fault.New(fault.NotAllowed, "the account is being moved or renewed").Try("try again when that has finished")
	}
	if err := m.RefreshDevices(ctx); err != nil {
		return err
	}
	if err := m.RequireFirst(); err != nil { // it may have only just heard
		return err
	}
	s := m.State()
	certs, err := edit(slices.Clone(s.Devices.Certificates))
	if err != nil || certs == nil {
		return err
	}
	revision, err := protocol.NextRevision(s.Revision, m.Now())
	if err != nil {
		return err
	}
	state, err := protocol.NewDeviceState(m.Network, m.HeldKey(), revision, certs)
	if err != nil {
		return err
	}
	removing := m.missing(s.Devices, state)
	if err := m.Update(func(s *State) { s.Revision, s.Removing = max(s.Revision, revision), removing }); err != nil {
		return err
	}
	conn, err := m.HomeConn(ctx)
	if err != nil {
		return err
	}
	result, err := session.Call[protocol.PublishResult](ctx, conn, protocol.DeviceStatePublish, state)
	if err != nil {
		return err
	}
	if result.Status != protocol.StateAccepted {
		return fault.New(fault.Refused, "the relay no longer counts itself as the account's home")
	}
	return m.Store.Update(func(tx *profile.Tx) error {
		m.adopt(tx, state)
		return nil
	})
}

// Linked is the account of a device that another has approved. It has no account key.
type Linked struct {
	Secrets
	Name    string
	Home    Home
	Route   protocol.Route
	Devices protocol.DeviceState
}

// Save writes a new profile's account. Its inbox stays shut until its contacts have come.
func (l Linked) Save(tx *profile.Tx) {
	identity := l.NewDevice().Identity(l.Account)
	own := slices.IndexFunc(l.Devices.Certificates, func(c protocol.Certificate) bool { return c.DeviceIdentity == identity })
	secrets.Put(tx, l.Secrets)
	storedState.Put(tx, State{
		Name: l.Name, Published: l.Name, PhraseSaved: true, AwaitsContacts: true,
		Home: l.Home, Route: l.Route, Devices: l.Devices, Certificate: l.Devices.Certificates[own],
		Revision: max(l.Route.Revision, l.Devices.Revision),
	})
}
