package account

import (
	"context"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// ErrRemoved is the refusal of a device that is not one of the account's.
var ErrRemoved = fault.New(fault.Refused, "this device is no longer one of the account's: it was removed, or the account was recovered on another").
	Try("what it holds can still be read; to go on here, link it again in a new profile")

var (
	errExpired = fault.New(fault.Refused, "this device's certificate has expired, and only the first device can renew it").
			Try("link it again in a new profile; or if the first device is lost, make this one the first with `godwit device promote`")
	errForgotten = fault.New(fault.Unreachable, "your relay does not know that the account lives there; it may have been restored from a backup").
			Try("start Godwit on your first device, which sets that right")
	// errOutdone means that the relay has a newer device state than the one that it was given.
	errOutdone = errors.New("the relay has a newer device state")
)

// OnRewind has fn called in a transaction once the home relay is found to have gone back in time, to
// have whatever else it has forgotten sent again. Call it before anything connects.
func (s *Self) OnRewind(fn func(*profile.Tx)) { s.onRewind = append(s.onRewind, fn) }

// SignInAtHome starts a device session at the home relay. One that refuses the device may only have
// gone back in time, so it is given the stored state before it is believed.
func (s *Self) SignInAtHome(ctx context.Context, conn *session.Conn) error {
	known := s.State()
	err := conn.SignInDevice(ctx, s.Device, known.Certificate)
	code, valid, outdone := protocol.CodeOf(err), known.Certificate.ValidAt(s.Now()), false
	if valid && !known.Dropped && (code == protocol.DeviceUnknown || code.Routing()) {
		refusal := s.reassert(ctx, conn)
		outdone = errors.Is(refusal, errOutdone)
		if refusal == nil || outdone { // another device may have been quicker
			err = conn.SignInDevice(ctx, s.Device, known.Certificate)
		} else if c := protocol.CodeOf(refusal); c == protocol.TargetNotLocal {
			return errForgotten
		} else if c != protocol.MethodNotFound && c != protocol.RouteStale && c != protocol.StaleState {
			return refusal
		}
		if refusal == nil && err == nil {
			err = s.rewound()
		}
	}
	if err == nil && known.Dropped {
		err = s.listedAgain(ctx, conn)
	}
	unknown := protocol.CodeOf(err) == protocol.DeviceUnknown
	if unknown && !valid && !known.Removed && !s.First() {
		return errExpired
	}
	if now := s.State(); err == nil && now.Removed || unknown && valid && (!now.Removed || outdone && !now.Dropped) {
		// If this fails, the next try stores it.
		_ = s.Update(func(next *State) { next.Removed, next.Dropped = unknown, unknown && outdone })
	}
	if unknown && s.State().Removed {
		return ErrRemoved
	}
	return err
}

// listedAgain keeps a device that was dropped from taking a restored relay's word that it is back.
func (s *Self) listedAgain(ctx context.Context, conn *session.Conn) error {
	state, err := session.Call[protocol.DeviceState](ctx, conn, protocol.DeviceStateResolve, protocol.AccountParams{Account: s.Account})
	if err == nil && (state.Account != s.Account || state.Verify(s.Network) != nil ||
		state.Revision <= s.State().Devices.Revision || !slices.ContainsFunc(state.Certificates, s.isOwn)) {
		return ErrRemoved
	}
	return err
}

// restoreDevices gives the home relay the stored device state, which is newer than its own.
func (s *Self) restoreDevices(ctx context.Context, conn *session.Conn) error {
	if _, err := conn.Raw(ctx, protocol.DeviceStatePublish, s.State().Devices.JSON()); err != nil {
		return err
	}
	return s.rewound()
}

// TakeDevices gives the home relay a device state that somebody else has kept, and then takes the relay's.
func (s *Self) TakeDevices(ctx context.Context, state protocol.DeviceState) error {
	if err := protocol.First(protocol.Require(state.Account == s.Account, "it is another account's"), state.Verify(s.Network)); err != nil {
		return err
	}
	conn, err := s.HomeConn(ctx)
	if err != nil {
		return err
	}
	if _, err := conn.Raw(ctx, protocol.DeviceStatePublish, state.JSON()); protocol.CodeOf(err) == "" && err != nil {
		return err
	}
	return s.RefreshDevices(ctx)
}

// RefreshRoute gives the home relay the stored route if its own is older, and would end sooner.
func (s *Self) RefreshRoute(ctx context.Context, conn *session.Conn) error {
	known := s.State().Route
	route, err := session.Call[protocol.Route](ctx, conn, protocol.RouteResolve, protocol.AccountParams{Account: s.Account})
	if err != nil && protocol.CodeOf(err) != protocol.NotFound || route.Revision >= known.Revision || known.RelayID != conn.Descriptor.RelayID {
		return err
	}
	if err := s.reassert(ctx, conn); err != nil {
		return err
	}
	return s.rewound()
}

// reassert gives the home relay the stored device state and route, with or without a session.
func (s *Self) reassert(ctx context.Context, conn *session.Conn) error {
	known := s.State()
	offer := devicewire.Offer{Devices: known.Devices}
	if known.Route.ExpiresAt > s.Now().Unix() {
		offer.Route = known.Route
	}
	err := error(protocol.Errorf(protocol.MethodNotFound, "this relay takes the account's state only from its first device"))
	if conn.Descriptor.Has(devicewire.CapRestore) {
		_, err = session.Call[protocol.None](ctx, conn, devicewire.AccountOffer, offer)
	}
	switch code := protocol.CodeOf(err); {
	case code == protocol.StaleState:
		return errOutdone
	case (code == protocol.MethodNotFound || code == protocol.TargetNotLocal) && s.First():
		return s.publishAgain(ctx, conn, offer)
	}
	return err
}

// publishAgain is the way of the specification, which needs the account key. It signs no new state,
// so it cannot overrule what another device has published.
func (s *Self) publishAgain(ctx context.Context, home *session.Conn, offer devicewire.Offer) error {
	conn, err := s.Dialer.Connect(ctx, session.Target{ID: home.Descriptor.RelayID, Key: home.Descriptor.Key, Endpoint: home.Endpoint()})
	if err != nil {
		return err
	}
	defer conn.Close()
	err = conn.SignInAccount(ctx, s.HeldKey())
	if err == nil && !offer.Route.IsZero() && conn.Descriptor.Has(devicewire.CapRestore) {
		_, err = session.Call[protocol.None](ctx, conn, devicewire.AccountReturn, devicewire.Return{Route: offer.Route})
	}
	if err == nil {
		_, err = conn.Raw(ctx, protocol.DeviceStatePublish, offer.Devices.JSON())
	}
	if protocol.CodeOf(err) == protocol.StaleState {
		return errOutdone
	}
	if err == nil && !offer.Route.IsZero() {
		_, err = conn.Raw(ctx, protocol.RoutePublish, offer.Route.JSON().Without("relay_signature"))
	}
	return err
}

func (s *Self) rewound() error {
	return s.Store.Update(func(tx *profile.Tx) error {
		s.Edit(tx, func(next *State) { next.Republish = true })
		for _, fn := range s.onRewind {
			fn(tx)
		}
		return nil
	})
}
