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
	ask := func(home protocol.RelayID) (R, error) {
		if home == s.ID {
			return local()
		}
		return callHome(ctx, s.mesh, home, method, params, check)
	}
	known, err := s.routes.Resolve(ctx, account, routes.Stranger)
	if err != nil {
		return answer, err
	}
	answer, err = ask(known.Relay)
	if code := protocol.CodeOf(err); code.Routing() || code == protocol.TemporarilyUnavailable || code == protocol.InvalidState {
		if newer, unusable := s.routes.Refresh(ctx, account, routes.Stranger); unusable == nil && newer.Revision > known.Revision {
			return ask(newer.Relay)
		}
	}
	return answer, err
}

func callHome[R any](ctx context.Context, m *mesh.Mesh, home protocol.RelayID, method string, params protocol.Doc, check func(R) error) (none R, _ error) {
	if err := m.Allowed(home); err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, mesh.ReachTimeout)
	defer cancel()
	result, err := m.Transport.Call(ctx, string(home), peer.Request{Method: method, Params: jsontext.Value(params)})
	if err != nil {
		refusal := mesh.Refusal(err)
		switch {
		case refusal == nil:
			return none, mesh.Unreachable(err)
		// The client would take these two to be about its own relay and session.
		case refusal.Code == protocol.MethodNotFound:
			return none, protocol.Errorf(protocol.BadGateway, "the account's relay has no such method").Because(module.ReasonUnsupported)
		case refusal.Code == protocol.Unauthorized:
			return none, protocol.Errorf(protocol.BadGateway, "the account's relay answered %s", refusal.Code)
		}
		return none, refusal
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
