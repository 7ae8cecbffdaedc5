package pins

import (
	"context"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/mesh"
)

// callbackRate bounds the dials that callers can cause, all of them together.
var callbackRate = limiter.Rate{PerSecond: 1, Burst: 30}

// serveCallbacks lets the user of a relay that cannot dial this one have it dial theirs. That relay
// has pinned this one, so it sends the caller's route as soon as they are connected.
func (s *Service) serveCallbacks() {
	dials := limiter.New(callbackRate)
	run := mesh.OnLeader(s.mesh, protocol.RelayCallback.Name, func(ctx context.Context, card protocol.Card) (none protocol.None, _ error) {
		if s.mesh.IsConnected(card.Descriptor.RelayID) {
			return none, nil
		}
		if err := dials.Take(""); err != nil {
			return none, err
		}
		return none, s.mesh.CallBack(ctx, card.Descriptor)
	})
	api.Handle(s.API, protocol.RelayCallback, api.Public, func(ctx context.Context, _ *api.Call, p protocol.CallbackParams) (protocol.None, error) {
		if err := p.Card.Verify(s.Network, p.Card.Route.Account, s.Now()); err != nil {
			return protocol.None{}, err
		}
		return run(ctx, p.Card)
	})
}

func (s *Service) home(ctx context.Context, caller protocol.AccountID, _ protocol.None) (protocol.Descriptor, error) {
	known, err := s.routes.Stored(ctx, caller)
	d := s.mesh.Contact(known.Relay).Descriptor
	if err == nil && d.IsZero() {
		err = protocol.Errorf(protocol.NotFound, "this relay does not know where yours is")
	}
	return d, err
}
