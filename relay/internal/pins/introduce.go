package pins

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// maxWaiting bounds the accounts remembered as waiting for one relay.
const maxWaiting = 256

// handle registers a method that runs in the elected process, which has the connections.
func handle[P, R any](s *Service, method protocol.Method, fn func(context.Context, protocol.AccountID, P) (R, error)) {
	type request struct {
		Caller protocol.AccountID
		Params P
	}
	run := mesh.OnLeader(s.mesh, method.Name, func(ctx context.Context, r request) (R, error) { return fn(ctx, r.Caller, r.Params) })
	api.Handle(s.API, method, api.DeviceSession, func(ctx context.Context, call *api.Call, params P) (R, error) {
		return run(ctx, request{call.Account, params})
	})
}

func (s *Service) introduce(ctx context.Context, caller protocol.AccountID, params protocol.IntroduceParams) (none protocol.Introduction, _ error) {
	p, contact, err := s.readIntroduction(caller, params)
	if err != nil {
		return none, err
	}
	if err := s.Store.View(ctx, func(r relaystore.Reader) error { return s.mayIntroduce(r, p) }); err != nil {
		return none, err
	}
	if err := s.mesh.Member(ctx, p.Relay); err != nil {
		return none, err
	}
	if card := params.Card; !card.IsZero() {
		s.mesh.Remember(p.Relay, contact)
		// A card whose route has expired still says where to ask for a newer one.
		if s.Now().Unix() < card.Route.ExpiresAt {
			if _, err := s.routes.Offer(ctx, card.Route, routes.Trusted); err != nil && !protocol.CodeOf(err).Temporary() {
				return none, err
			}
		}
	}
	if err := s.pin(ctx, p, contact, params.Card); err != nil {
		return none, err
	}

	// A card that is known to be out of date is not worth waiting for.
	known, err := s.routes.Stored(ctx, p.Subject)
	if err != nil {
		return none, err
	}
	if home, _ := known.Home(s.Now()); home != "" && !params.Card.IsZero() {
		p.Relay = home
	}
	failure := s.exchange(ctx, p)
	if p.Subject == "" {
		return protocol.Introduction{Descriptor: s.mesh.Contact(p.Relay).Descriptor}, failure
	}
	return s.findSubject(ctx, p, failure)
}

func (s *Service) readIntroduction(owner protocol.AccountID, params protocol.IntroduceParams) (p pin, contact mesh.Contact, err error) {
	if card := params.Card; card.IsZero() {
		p, contact = pin{owner, params.Relay.Key.RelayID(), params.Account}, mesh.Linked(*params.Relay)
	} else {
		p, contact.Descriptor = pin{owner, card.Route.RelayID, card.Route.Account}, card.Descriptor
		err = protocol.First(
			protocol.Require(params.Account == "" || params.Account == p.Subject, "the card is another account's"),
			protocol.Require(card.Descriptor.RelayID == p.Relay, "the card's descriptor is of another relay than its route names"),
			card.Descriptor.VerifySignature(s.Network),
		)
	}
	if err == nil && p.Subject != "" {
		err = s.Network.CheckAccount(p.Subject)
	}
	return p, contact, protocol.First(err, s.mesh.Allowed(p.Relay))
}

// mayIntroduce also lets an account that has left say where it went, since that
// call is what tells its old relay, and may be repeated.
func (s *Service) mayIntroduce(r relaystore.Reader, p pin) error {
	if p.Subject == p.Owner {
		if lived, err := accounts.EverLivedHere(r, p.Owner); lived || err != nil {
			return err
		}
	}
	return s.accounts.RequireHome(r, p.Owner)
}

func (s *Service) pin(ctx context.Context, p pin, contact mesh.Contact, card protocol.Card) error {
	err := s.Store.Update(ctx, routes.Scopes(p.Owner), func(tx relaystore.Tx) error {
		known, err := s.routes.Known(tx, p.Subject)
		if err != nil {
			return err
		}
		before, _, err := counts.Get(tx, string(p.Owner))
		if err != nil {
			return err
		}
		if !card.IsZero() && known.Revision > card.Route.Revision && known.Relay != p.Relay && !known.Conflict {
			err = s.follow(tx, p, known)
		} else {
			err = s.add(tx, p, contact)
		}
		if after, _, _ := counts.Get(tx, string(p.Owner)); err == nil && after > max(before, s.cfg.MaxPins) {
			return protocol.Errorf(protocol.RateLimited, "an account introduces at most %d contacts and hosts", s.cfg.MaxPins)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.sync(ctx, p.Relay)
}

// exchange connects to the pin's relay, gives it the owner's route and asks it
// for the subject's.
func (s *Service) exchange(ctx context.Context, p pin) error {
	if p.Relay == s.ID {
		return nil
	}
	if err := protocol.First(s.sync(ctx, p.Relay), s.mesh.Reach(ctx, p.Relay)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, mesh.ReachTimeout+2*s.mesh.Lag(p.Relay))
	defer cancel()
	var both errgroup.Group
	both.Go(func() error { return s.sendRoute(ctx, p.Relay, p.Owner) })
	if p.Subject != "" {
		both.Go(func() error { return s.routes.Fetch(ctx, p.Relay, p.Subject) })
	}
	if err := both.Wait(); err != nil {
		return mesh.Unreachable(err)
	}
	return nil
}

// findSubject completes an introduction whose subject may live elsewhere by now.
// failure is what came of asking the relay that was named.
func (s *Service) findSubject(ctx context.Context, p pin, failure error) (none protocol.Introduction, _ error) {
	find := s.routes.Resolve
	if failure != nil {
		find = s.routes.Refresh
	}
	known, err := find(ctx, p.Subject, routes.Trusted)
	switch {
	case err != nil && protocol.CodeOf(err) == "":
		return none, err
	case err != nil:
		return protocol.Introduction{Descriptor: s.mesh.Contact(p.Relay).Descriptor}, failure
	case known.Relay != p.Relay:
		err := s.Store.Update(ctx, routes.Scopes(p.Owner), func(tx relaystore.Tx) error {
			if failure == nil {
				return s.follow(tx, p, known)
			}
			// The silent relay may be the newer home, so it stays pinned as well.
			return s.addHome(tx, p, known)
		})
		if err != nil {
			return none, err
		}
		if elsewhere := s.exchange(ctx, pin{p.Owner, known.Relay, p.Subject}); failure != nil && elsewhere != nil {
			return none, failure
		}
	case failure != nil:
		return none, failure
	}
	known, err = s.routes.Stored(ctx, p.Subject)
	if err != nil {
		return none, err
	}
	intro := protocol.Introduction{Descriptor: s.mesh.Contact(known.Relay).Descriptor}
	if intro.Descriptor.IsZero() {
		intro.Descriptor = s.mesh.Contact(p.Relay).Descriptor
	}
	intro.Route, err = known.Route()
	return intro, err
}

func (s *Service) reach(ctx context.Context, caller protocol.AccountID, p protocol.AccountParams) (none protocol.None, _ error) {
	if err := s.Store.View(ctx, func(r relaystore.Reader) error { return s.accounts.RequireHome(r, caller) }); err != nil {
		return none, err
	}
	known, err := s.routes.Resolve(ctx, p.Account, routes.Trusted)
	if err != nil {
		return none, err
	}
	err = s.mesh.Reach(ctx, known.Relay)
	if protocol.CodeOf(err) != protocol.TemporarilyUnavailable {
		return none, err
	}
	s.wait(caller, known.Relay)
	if newer, unusable := s.routes.Refresh(ctx, p.Account, routes.Trusted); unusable == nil && (newer.Relay != known.Relay || s.mesh.IsConnected(newer.Relay)) {
		err = protocol.First(s.sync(ctx, newer.Relay), s.mesh.Reach(ctx, newer.Relay))
		if err != nil {
			s.wait(caller, newer.Relay)
		}
	}
	return none, err
}

// wait has the account told when the relay connects.
func (s *Service) wait(account protocol.AccountID, relay protocol.RelayID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiting, _ := s.waiting.Get(relay); !slices.Contains(waiting, account) {
		s.waiting.Add(relay, append(waiting[max(0, len(waiting)-maxWaiting+1):], account))
	}
}
