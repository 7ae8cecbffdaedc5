package accounts

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (s *Service) publishRoute(ctx context.Context, call *api.Call, draft protocol.Route) (jsontext.Value, error) {
	if draft.Account != call.Account {
		return nil, errNotYours
	}
	if err := protocol.First(
		protocol.Require(draft.RelayID == s.ID, "the route names another relay"),
		protocol.Require(draft.RelaySignature == nil, "relay_signature must be left out"),
		draft.VerifyDraft(s.Network, s.Now()),
	); err != nil {
		return nil, err
	}
	if !s.mesh.Open() {
		// Nobody introduces the former home there, so it is learnt from the DHT.
		_, _ = s.routes.Resolve(ctx, call.Account, routes.Stranger)
	}
	final, err := draft.Countersign(s.Network, s.Key)
	if err != nil {
		return nil, err
	}
	verified, err := s.routes.Verify(ctx, final)
	if err != nil {
		return nil, err
	}
	err = s.Store.Update(ctx, routes.Scopes(call.Account), func(tx relaystore.Tx) error {
		known, err := s.routes.Known(tx, call.Account)
		if err := protocol.First(err, known.Refusal(final)); err != nil {
			return err
		}
		if err := s.moveIn(tx, call.Account); err != nil {
			return err
		}
		_, err = s.routes.Apply(tx, verified, routes.Trusted)
		return err
	})
	if err != nil {
		return nil, err
	}
	if s.mesh.NeedsReplica(ctx) && !s.routes.Replicate(ctx, call.Account, final.JSON()) {
		return nil, protocol.Errorf(protocol.TemporarilyUnavailable, "the route is stored, but no other relay holds it yet")
	}
	return jsontext.Value(final.JSON()), nil
}

// moveIn makes sure that the account lives here, with the state that it staged.
func (s *Service) moveIn(tx relaystore.Tx, id protocol.AccountID) error {
	account, _, err1 := accounts.Get(tx, string(id))
	waiting, isStaged, err2 := staged.Get(tx, string(id))
	switch err := errors.Join(err1, err2); {
	case err != nil:
		return err
	case account.Resident && (!isStaged || waiting.State.Revision <= account.Revision):
		return nil
	case !isStaged:
		return protocol.Errorf(protocol.StateConflict, "publish the account's device state here first")
	case !account.Resident:
		if err := s.mayMoveIn(tx, id); err != nil {
			return err
		}
		if err := errors.Join(addResidents(tx, 1), endAdmission(tx, string(id)), endInvitesOf(tx, id)); err != nil {
			return err
		}
	}
	return s.activate(tx, account, waiting.State)
}

// routeChanged notices that an account has left. Its timeline and delivery
// results stay for their retention, and its last device state as a floor.
func (s *Service) routeChanged(tx relaystore.Tx, c routes.Change) error {
	if c.New.Relay == s.ID || c.New.Relay == c.Old.Relay {
		return nil
	}
	key := string(c.Account)
	if c.Old.Relay != "" {
		tx.Wake(relaystore.Wakeup{Topic: wakeMoved + key})
	}
	account, _, err := accounts.Get(tx, key)
	if !account.Resident {
		return err
	}
	account.Resident, account.Discoverable = false, false
	return errors.Join(accounts.Put(tx, key, account), profiles.Delete(tx, key), addResidents(tx, -1), endInvitesOf(tx, c.Account))
}

func (s *Service) resolveRoute(ctx context.Context, _ *api.Call, p protocol.AccountParams) (jsontext.Value, error) {
	known, err := core.View(ctx, s.Store, func(r relaystore.Reader) (routes.Known, error) {
		if _, err := s.directory.Home(r, p.Account); err != nil {
			return routes.Known{}, err
		}
		return s.routes.Known(r, p.Account)
	})
	if protocol.CodeOf(err) != "" {
		known, err = s.routes.Refresh(ctx, p.Account, routes.Stranger)
	}
	if err == nil {
		err = s.mesh.Member(ctx, known.Relay)
	}
	if code := protocol.CodeOf(err); code == protocol.RouteNotFound || code == protocol.Forbidden {
		err = protocol.Errorf(protocol.NotFound, "the account has no route")
	}
	return known.JSON, err
}
