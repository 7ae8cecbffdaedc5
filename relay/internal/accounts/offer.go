package accounts

import (
	"context"

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// ownRoute verifies a route that this relay has countersigned.
func (s *Service) ownRoute(ctx context.Context, route protocol.Route) (routes.Verified, error) {
	if err := protocol.Require(route.RelayID == s.ID, "the route names another relay"); err != nil {
		return routes.Verified{}, err
	}
	return s.routes.Verify(ctx, route)
}

// takeOffer brings an account that lives here up to date. It moves none in: a route is public, and a
// device that was removed long ago could offer it together with a list that it is still on.
func (s *Service) takeOffer(ctx context.Context, _ *api.Call, offer devicewire.Offer) (none protocol.None, err error) {
	id := offer.Devices.Account
	var route routes.Verified
	err = offer.Devices.Verify(s.Network)
	if err == nil && !offer.Route.IsZero() {
		route, err = s.ownRoute(ctx, offer.Route)
	}
	if err != nil {
		return none, err
	}
	return none, s.Store.Update(ctx, routes.Scopes(id), func(tx relaystore.Tx) error {
		known, err1 := s.routes.Known(tx, id)
		account, _, err2 := accounts.Get(tx, string(id))
		current, _, err3 := states.Get(tx, string(id))
		switch err := protocol.First(err1, err2, err3); {
		case err != nil:
			return err
		case known.Relay != s.ID && known.Revision > offer.Route.Revision:
			return protocol.Errorf(protocol.RouteStale, "the account lives on another relay")
		case !account.Resident:
			return protocol.Errorf(protocol.TargetNotLocal, "this relay is not known to be the account's home")
		}
		if err := offer.Devices.Follows(current); err != nil {
			return err
		}
		if offer.Route.Revision > known.Revision {
			if _, err := s.routes.Apply(tx, route, routes.Trusted); err != nil {
				return err
			}
		}
		if offer.Devices.Revision == current.Revision {
			return nil
		}
		return s.activate(tx, account, offer.Devices)
	})
}

// readmit admits an account that moved in after the backup was made. Its link may be used up.
func (s *Service) readmit(ctx context.Context, call *api.Call, p devicewire.Return) (none protocol.None, _ error) {
	if p.Route.Account != call.Account {
		return none, errNotYours
	}
	if _, err := s.ownRoute(ctx, p.Route); err != nil {
		return none, err
	}
	return none, s.Store.Update(ctx, routes.Scopes(call.Account), func(tx relaystore.Tx) error {
		if known, err := EverLivedHere(tx, call.Account); known || err != nil {
			return err
		}
		return grantAdmission(tx, string(call.Account), admission{}, s.Now().Add(admissionLife))
	})
}
