package accounts

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/routes"
)

// AskHome is [module.Host.AskHome].
func (s *Service) AskHome(ctx context.Context, account protocol.AccountID, method string, params protocol.Doc, local func() (protocol.Doc, error)) (protocol.Doc, error) {
	return askHome(ctx, s, account, method, params, local, nil)
}

// askHome gets an answer from an account's home: from local if that is this
// relay, else by relay RPC, and then it must pass check. If the home is silent
// or disowns the account, it looks for a newer route and asks there.
func askHome[R any](ctx context.Context, s *Service, account protocol.AccountID, method string, params protocol.Doc,
	local func() (R, error), check func(R) error,
) (answer R, err error) {
	ask := func(route routes.Known) (R, error) {
		if route.Relay == s.ID {
			return local()
		}
		return callHome(ctx, s, homeCall{route.Relay, route.Endpoint, method, jsontext.Value(params)}, check)
	}
	known, err := s.routes.Resolve(ctx, account, routes.Stranger)
	if err != nil {
		return answer, err
	}
	answer, err = ask(known)
	if code := protocol.CodeOf(err); code.Routing() || code == protocol.TemporarilyUnavailable || code == protocol.InvalidState {
		if newer, unusable := s.routes.Refresh(ctx, account, routes.Stranger); unusable == nil && newer.Revision > known.Revision {
			return ask(newer)
		}
	}
	return answer, err
}

// homeCall is a request to the relay that a route names.
type homeCall struct {
	Home     protocol.RelayID
	Endpoint string
	Method   string
	Params   jsontext.Value
}

// callRelay runs in the elected process.
func (s *Service) callRelay(ctx context.Context, c homeCall) (jsontext.Value, error) {
	if err := s.mesh.Allowed(c.Home); err != nil {
		return nil, err
	}
	s.routes.Suggest(routes.Known{Relay: c.Home, Endpoint: c.Endpoint})
	ctx, cancel := context.WithTimeout(ctx, mesh.ReachTimeout+s.mesh.Lag(c.Home))
	defer cancel()
	result, err := s.mesh.Transport().Call(ctx, string(c.Home), peer.Request{Method: c.Method, Params: c.Params})
	switch refusal := mesh.Refusal(err); {
	case err == nil:
		return result, nil
	case refusal == nil:
		return nil, mesh.Unreachable(err)
	// The client would take these two to be about its own relay and session.
	case refusal.Code == protocol.MethodNotFound:
		return nil, protocol.Errorf(protocol.BadGateway, "the account's relay has no such method").Because(module.ReasonUnsupported)
	case refusal.Code == protocol.Unauthorized:
		return nil, protocol.Errorf(protocol.BadGateway, "the account's relay answered %s", refusal.Code)
	default:
		return nil, refusal
	}
}

func callHome[R any](ctx context.Context, s *Service, c homeCall, check func(R) error) (none R, _ error) {
	result, err := s.call(ctx, c)
	if err != nil {
		return none, err
	}
	var answer R
	if doc, unread := any(&answer).(*protocol.Doc); unread {
		*doc = protocol.Doc(result)
	} else if err = protocol.Decode(result, &answer); err == nil {
		err = check(answer)
	}
	if err != nil {
		return none, protocol.Errorf(protocol.BadGateway, "the account's relay gave an invalid answer: %v", err)
	}
	return answer, nil
}
