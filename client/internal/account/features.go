package account

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// undeclared returns those of features that a certificate does not declare.
func undeclared(cert protocol.Certificate, features []string) []string {
	return slices.DeleteFunc(slices.Clone(features), cert.Declares)
}

// Undeclared returns what this device can do and its certificate does not say, as after an upgrade.
func (s *Self) Undeclared() []string {
	cert := s.State().Certificate
	if cert.IsZero() {
		return nil
	}
	return undeclared(cert, s.Device.Features)
}

// ApplyAfter is [Apply] for a device that has a certificate, or the zero one. The next declares all that
// this one does, and ends later, or else it would not be published in its place.
func (s *Self) ApplyAfter(cert protocol.Certificate, account protocol.PublicKey) protocol.Doc {
	device, now := *s.Device, s.Now()
	device.Features = slices.Concat(cert.Features, undeclared(cert, device.Features))
	// Every certificate starts early by as much, so this much later it is still valid now.
	soonest := time.Unix(cert.NotBefore+1, 0).Add(2 * protocol.ClockTolerance)
	if soonest.After(now) && soonest.Sub(now) <= protocol.ClockTolerance {
		now = soonest
	}
	return Apply(s.Network, account, &device, now)
}

// renewOwn returns the first device's certificate after cert.
func (s *Self) renewOwn(cert protocol.Certificate) (protocol.Certificate, error) {
	return s.Countersign(s.ApplyAfter(cert, protocol.PublicKey(s.HeldKey().Public())))
}

// Declare has the first device publish a certificate with what is [Self.Undeclared]. Unlike a renewal it
// signs no route. It does nothing while the device is unsure of its place.
func (m *Machine) Declare(ctx context.Context) error {
	s := m.State()
	if len(m.Undeclared()) == 0 || s.Removed {
		return nil
	}
	if _, err := m.HomeConn(ctx); err != nil {
		return err
	}
	// A home that was off does not know that the account has left it, and a newer list would bring this device back.
	if s.Home.Embedded || m.HasOtherDevices() {
		timed, cancel := context.WithTimeout(ctx, drainTimeout)
		defer cancel()
		m.env.Search(timed)
	}
	if now := m.State(); now.Removed || now.Misplaced() || !m.First() {
		return nil
	}
	return m.ChangeDevices(ctx, func(certs []protocol.Certificate) ([]protocol.Certificate, error) {
		own := slices.IndexFunc(certs, m.isOwn)
		if own < 0 || len(undeclared(certs[own], m.Device.Features)) == 0 {
			return nil, nil
		}
		var err error
		certs[own], err = m.renewOwn(certs[own])
		return certs, err
	})
}

// Upgrade is a device state in which devices that the account had before declare more.
type Upgrade struct {
	State protocol.DeviceState
	// Announce is set on the one device that is to tell others: the first, unless that lacks a feature
	// which has come, and so may not know to. Then it is the device that has gained it.
	Announce bool
}

// OnUpgrade has fn called in each transaction that learns of an [Upgrade]. The state in memory is
// still the one before. Call it before anything connects.
func (s *Self) OnUpgrade(fn func(*profile.Tx, Upgrade)) { s.onUpgrade = append(s.onUpgrade, fn) }

// noteUpgrade calls the observers if state is an upgrade of before.
func (s *Self) noteUpgrade(tx *profile.Tx, before, state protocol.DeviceState) {
	upgraded, announce := false, s.First()
	for _, cert := range state.Certificates {
		i := slices.IndexFunc(before.Certificates, func(c protocol.Certificate) bool { return c.DeviceIdentity == cert.DeviceIdentity })
		if i >= 0 && len(undeclared(before.Certificates[i], cert.Features)) > 0 {
			upgraded = true
			announce = announce || s.isOwn(cert) && len(undeclared(state.Certificates[0], cert.Features)) > 0
		}
	}
	if !upgraded {
		return
	}
	for _, fn := range s.onUpgrade {
		fn(tx, Upgrade{state, announce})
	}
}
