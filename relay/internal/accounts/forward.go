package accounts

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/routes"
)

// reasonUnsupported marks the bad_gateway of a relay that lacks the method asked for.
const reasonUnsupported protocol.Reason = "unsupported"

// Forwarder passes questions about an account to its home. See [AskHome].
type Forwarder struct {
	self   protocol.RelayID
	mesh   *mesh.Mesh
	routes *routes.Table
	call   func(context.Context, homeCall) (jsontext.Value, error)
}

// NewForwarder returns a forwarder that is safe for concurrent use.
func NewForwarder(env core.Env, m *mesh.Mesh, table *routes.Table) *Forwarder {
	f := &Forwarder{self: env.ID, mesh: m, routes: table}
	f.call = mesh.OnLeader(m, "home.call", f.callRelay)
	return f
}

// AskHome gets an answer from an account's home: from local if that is this
// relay, else by relay RPC, and then it must pass check. If the home is silent
// or disowns the account, it looks for a newer route and asks there. The
// request may arrive twice.
func AskHome[R any](ctx context.Context, f *Forwarder, account protocol.AccountID, method string, params protocol.Doc,
	local func() (R, error), check func(R) error,
) (answer R, err error) {
	ask := func(route routes.Known) (R, error) {
		if route.Relay == f.self {
			return local()
		}
		return callHome(ctx, f, homeCall{route.Relay, route.Endpoint, method, jsontext.Value(params)}, check)
	}
	known, err := f.routes.Resolve(ctx, account, routes.Stranger)
	if err != nil {
		return answer, err
	}
	answer, err = ask(known)
	if code := protocol.CodeOf(err); code.Routing() || code == protocol.TemporarilyUnavailable || code == protocol.InvalidState {
		if newer, unusable := f.routes.Refresh(ctx, account, routes.Stranger); unusable == nil && newer.Revision > known.Revision {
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
func (f *Forwarder) callRelay(ctx context.Context, c homeCall) (jsontext.Value, error) {
	if err := f.mesh.Allowed(c.Home); err != nil {
		return nil, err
	}
	f.routes.Suggest(routes.Known{Relay: c.Home, Endpoint: c.Endpoint})
	ctx, cancel := context.WithTimeout(ctx, mesh.ReachTimeout+f.mesh.Lag(c.Home))
	defer cancel()
	result, err := f.mesh.Transport().Call(ctx, string(c.Home), peer.Request{Method: c.Method, Params: c.Params, Repeatable: true})
	switch refusal := mesh.Refusal(err); {
	case err == nil:
		return result, nil
	case refusal == nil:
		return nil, mesh.Unreachable(err)
	// The client would take these two to be about its own relay and session.
	case refusal.Code == protocol.MethodNotFound:
		return nil, protocol.Errorf(protocol.BadGateway, "the account's relay has no such method").Because(reasonUnsupported)
	case refusal.Code == protocol.Unauthorized:
		return nil, protocol.Errorf(protocol.BadGateway, "the account's relay answered %s", refusal.Code)
	default:
		return nil, refusal
	}
}

func callHome[R any](ctx context.Context, f *Forwarder, c homeCall, check func(R) error) (none R, _ error) {
	result, err := f.call(ctx, c)
	if err != nil {
		return none, err
	}
	var answer R
	err = protocol.Decode(result, &answer)
	if err == nil {
		err = check(answer)
	}
	if err != nil {
		return none, protocol.Errorf(protocol.BadGateway, "the account's relay gave an invalid answer: %v", err)
	}
	return answer, nil
}
