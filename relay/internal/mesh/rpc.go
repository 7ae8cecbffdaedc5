package mesh

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/peer"
)

// ReachTimeout is how long a client is kept waiting for another relay.
const ReachTimeout = 10 * time.Second

// Lag returns what a slow connection to a relay adds to a call. Only the elected process knows.
func (m *Mesh) Lag(id protocol.RelayID) time.Duration { return m.Transport().Lag(string(id)) }

// Call is a request or notification from another relay.
type Call struct {
	From protocol.RelayID
	// Params is the whole parameter object, unknown fields included.
	Params protocol.Doc

	caller peer.Caller
}

// Count holds one more item of a call against its sender's rate, as if it were a request.
func (m *Mesh) Count(call Call) error { return m.limit(call.caller) }

type handler func(context.Context, Call) (jsontext.Value, error)

// Handle registers a relay RPC method. Parameters and errors are treated as by [api.Handle].
func Handle[P, R any](m *Mesh, method string, fn func(context.Context, Call, P) (R, error)) {
	m.methods[method] = adapt(fn)
}

// Listen registers a relay RPC notification.
func Listen[P any](m *Mesh, method string, fn func(context.Context, Call, P) error) {
	m.notifications[method] = adapt(func(ctx context.Context, call Call, params P) (protocol.None, error) {
		return protocol.None{}, fn(ctx, call, params)
	})
}

func adapt[P, R any](fn func(context.Context, Call, P) (R, error)) handler {
	return func(ctx context.Context, call Call) (jsontext.Value, error) {
		params, err := api.DecodeParams[P](call.Params)
		if err != nil {
			return nil, err
		}
		result, err := fn(ctx, call, params)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
}

// Serve implements [peer.Host].
func (m *Mesh) Serve(ctx context.Context, from peer.Caller, method string, params jsontext.Value) (jsontext.Value, error) {
	return m.dispatch(ctx, m.methods[method], from, params)
}

// Notified implements [peer.Host].
func (m *Mesh) Notified(ctx context.Context, from peer.Caller, method string, params jsontext.Value) {
	if _, err := m.dispatch(ctx, m.notifications[method], from, params); err != nil {
		m.env.Log.Debug("a relay's notification was ignored", "relay", from.ID, "error", err)
	}
}

func (m *Mesh) dispatch(ctx context.Context, h handler, from peer.Caller, params jsontext.Value) (jsontext.Value, error) {
	if err := m.limit(from); err != nil {
		return nil, err
	}
	if h == nil {
		return nil, protocol.Errorf(protocol.MethodNotFound, "this relay has no such method")
	}
	doc, err := protocol.Canonical(params)
	if err != nil {
		return nil, err
	}
	return h(ctx, Call{protocol.RelayID(from.ID), doc, from})
}

func (m *Mesh) limit(from peer.Caller) error {
	// A relay that was denied since it connected is dropped only at the next check.
	if m.Allowed(protocol.RelayID(from.ID)) != nil {
		return protocol.Errorf(protocol.TemporarilyUnavailable, "this relay does not deal with yours")
	}
	if from.Pinned {
		return m.pinRate.Take(from.ID)
	}
	return m.otherRate.Take(from.Subnet)
}

// Reach makes sure of a connection to a relay. Its error is fit for a client.
func (m *Mesh) Reach(ctx context.Context, id protocol.RelayID) error {
	if err := m.Allowed(id); err != nil || id == m.env.ID || m.Transport().IsConnected(string(id)) {
		return err
	}
	c, pinned := m.lookup(id)
	if m.cfg.PinnedOnly && !pinned {
		return Unreachable(errNoAddress)
	}
	ctx, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	if err := m.Transport().Connect(ctx, relayOf(id, c.Descriptor, m.trusts(pinned))); err != nil && !m.Transport().IsConnected(string(id)) {
		m.env.Log.Debug("a relay cannot be reached", "relay", id, "error", err)
		return Unreachable(err)
	}
	return nil
}

// CallBack connects to the relay of a verified descriptor, even if it is not pinned. Anyone may ask
// for that, so a stranger is dialled at no private address.
func (m *Mesh) CallBack(ctx context.Context, d protocol.Descriptor) error {
	if err := m.Allowed(d.RelayID); err != nil || d.RelayID == m.env.ID {
		return err
	}
	m.Remember(d.RelayID, Contact{Descriptor: d})
	_, pinned := m.lookup(d.RelayID)
	ctx, cancel := context.WithTimeout(ctx, 2*ReachTimeout)
	defer cancel()
	if err := m.Transport().Connect(ctx, relayOf(d.RelayID, d, pinned)); err != nil {
		return Unreachable(err)
	}
	return nil
}

// Unreachable is what a client is told of a failure to reach another relay. It
// leaves out the details, which would let a client map this relay's network.
func Unreachable(cause error) *protocol.Error {
	if _, refused := errors.AsType[*addrguard.RefusedError](cause); refused || errors.Is(cause, addrguard.ErrNeedsTor) {
		return protocol.Errorf(protocol.TemporarilyUnavailable,
			"the other relay has only addresses that this one may not dial, so it must connect first").Because(protocol.ReasonDenied)
	}
	if errors.Is(cause, relaytls.ErrWrongRelay) {
		return protocol.Errorf(protocol.TemporarilyUnavailable, "another server answers at the other relay's address")
	}
	return protocol.Errorf(protocol.TemporarilyUnavailable, "the other relay cannot be reached")
}

// Refusal returns the answer in an error from [peer.Transport.Call], cut to a
// size fit to store and pass on, or nil if there was no answer.
func Refusal(err error) *protocol.Error {
	answer, ok := errors.AsType[*protocol.Error](err)
	if !ok || errors.Is(err, peer.ErrNotSent) || errors.Is(err, peer.ErrOutcomeUnknown) {
		return nil
	}
	clip := func(s string, n int) string { return strings.ToValidUTF8(s[:min(len(s), n)], "") }
	return &protocol.Error{Code: answer.Code, Message: clip(answer.Message, 256), Data: protocol.ErrorData{
		RetryAfter: answer.Data.RetryAfter,
		Reason:     protocol.Reason(clip(string(answer.Data.Reason), 64)),
	}}
}
