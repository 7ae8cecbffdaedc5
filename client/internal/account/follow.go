package account

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Follow is how a device follows a move that another has made: it asks a relay for the account's route,
// and if that is no older than the stored one and names this very relay, makes it the home.
// It returns the route, which is zero if the relay has none that is newer or the same.
func (s *Self) Follow(ctx context.Context, conn *session.Conn) (protocol.Route, error) {
	route, err := session.Call[protocol.Route](ctx, conn, protocol.RouteResolve, protocol.AccountParams{Account: s.Account})
	if protocol.CodeOf(err) == protocol.NotFound {
		return protocol.Route{}, nil
	} else if err != nil {
		return protocol.Route{}, err
	}
	here := route.RelayID == conn.Descriptor.RelayID
	err = protocol.First(protocol.Require(route.Account == s.Account, "it is another account's"), route.VerifyDraft(s.Network, s.Now()))
	if err == nil && here {
		err = route.Verify(s.Network, conn.Descriptor.Key, s.Now())
	}
	known := s.State()
	same := route.JSON().Equal(known.Route.JSON())
	switch {
	case err != nil || !same && route.Revision <= known.Route.Revision:
		return protocol.Route{}, session.InvalidAnswer(protocol.RouteResolve, err)
	case !here || same && known.Home.Equal(conn.Target()):
		return route, nil
	}
	home := Home{conn.Target(), conn.Info.Name, route.RelayID == known.EmbeddedID, conn.Info.Limits.MessageRetention}
	return route, s.Store.Update(func(tx *profile.Tx) error {
		if plan, ok := plans.Get(tx); ok && !plan.onlyRenews() && s.First() { // it decides that itself
			return nil
		}
		Remember(tx, conn)
		s.Edit(tx, func(next *State) {
			if route.Revision >= next.Route.Revision {
				next.arrive(home, route, next.Devices, s.Now())
				next.Revision = max(next.Revision, route.Revision)
			}
		})
		if !known.Home.Equal(home.Target) {
			tx.OnCommit(func() { s.Pool.Reset(home.ID) })
		}
		return nil
	})
}

// followTo is for when the device has not found the account's new home by itself.
func (s *Self) followTo(ctx context.Context, target session.Target) error {
	conn, err := s.Dialer.Connect(ctx, target)
	if err != nil {
		return err
	}
	defer conn.Close()
	route, err := s.Follow(ctx, conn)
	if err == nil && route.RelayID != target.ID {
		return fault.New(fault.NotAllowed, "only the device that holds the account key can move the account").
			Try("move it on the first device, and this one follows; if that is lost, make this one the first with `godwit device promote`")
	}
	return err
}
