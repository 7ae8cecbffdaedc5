package accounts

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// stateForm tells a signed device.state.resolve from one by account alone.
func stateForm(params protocol.Doc) protocol.Method {
	if slices.ContainsFunc(protocol.DeviceQueryFields, func(name string) bool { return params.Get(name) != nil }) {
		return protocol.DeviceStateQuery
	}
	return protocol.DeviceStateResolve
}

// readState returns a home account's device state, if allow lets it.
func (s *Service) readState(ctx context.Context, id protocol.AccountID, allow func(Account) error) (protocol.DeviceState, error) {
	return atHome(ctx, s.directory, id, func(r relaystore.Reader, account Account) (state protocol.DeviceState, err error) {
		err = allow(account)
		if err == nil {
			state, _, err = states.Get(r, string(id))
		}
		return state, err
	})
}

func (s *Service) publicState(ctx context.Context, id protocol.AccountID) (protocol.DeviceState, error) {
	return s.readState(ctx, id, func(account Account) error { return s.directory.Authorize(protocol.Authorization{}, "", id, account) })
}

func (s *Service) grantedState(ctx context.Context, q protocol.DeviceQuery) (protocol.DeviceState, error) {
	return s.readState(ctx, q.Account, func(account Account) error {
		return s.directory.Authorize(q.Authorization, q.Signer.Account, q.Account, account)
	})
}

func (s *Service) resolveState(ctx context.Context, call *api.Call, p protocol.AccountParams) (none protocol.DeviceState, _ error) {
	switch {
	case slices.ContainsFunc(protocol.DeviceQueryFields, call.Query.Has):
		return none, protocol.Errorf(protocol.BadRequest, "a signed query is sent with POST")
	case p.Account == call.Account:
		return s.readState(ctx, p.Account, func(Account) error { return nil })
	case call.Mode != protocol.DeviceMode:
		return none, protocol.Errorf(protocol.Forbidden, "another account's devices are read in a device session")
	}
	return AskHome(ctx, s.forwarder, p.Account, protocol.DeviceStateResolve.Name, protocol.MustEncode(p),
		func() (protocol.DeviceState, error) { return s.publicState(ctx, p.Account) },
		func(state protocol.DeviceState) error { return s.checkForeign(p.Account, state) })
}

func (s *Service) queryState(ctx context.Context, call *api.Call, q protocol.DeviceQuery) (none protocol.DeviceState, _ error) {
	if q.Signer.Account != call.Account || q.Signer.ID(s.Network) != call.Device {
		return none, protocol.Errorf(protocol.Forbidden, "the query is not signed by the session's device")
	}
	if err := s.checkQuery(q); err != nil {
		return none, err
	}
	return AskHome(ctx, s.forwarder, q.Account, protocol.DeviceStateResolve.Name, q.JSON(),
		func() (protocol.DeviceState, error) { return s.grantedState(ctx, q) },
		func(state protocol.DeviceState) error {
			if err := s.checkForeign(q.Account, state); err != nil || q.Authorization.Invite.IsZero() {
				return err
			}
			return q.Authorization.Verify(s.Network, call.Account, q.Account, state.Current(s.Network, s.Now()), s.Now())
		})
}

func (s *Service) checkQuery(q protocol.DeviceQuery) error {
	if q.Signer.Account == q.Account {
		return protocol.Errorf(protocol.Forbidden, "an account reads its own devices without a signed query")
	}
	return protocol.First(q.Verify(s.Network), s.CheckClock(q.CreatedAt))
}

// serveState answers another relay, in either form.
func (s *Service) serveState(ctx context.Context, call mesh.Call, p protocol.AccountParams) (none protocol.DeviceState, _ error) {
	if stateForm(call.Params) == protocol.DeviceStateResolve {
		return s.publicState(ctx, p.Account)
	}
	q, err := api.DecodeParams[protocol.DeviceQuery](call.Params)
	if err != nil {
		return none, err
	}
	if err := s.checkQuery(q); err != nil {
		return none, err
	}
	return s.grantedState(ctx, q)
}

type stateMark struct {
	revision int64
	hash     [sha256.Size]byte
}

// checkForeign refuses another relay's answer unless it is the account's, and no
// step back from what was passed on before.
func (s *Service) checkForeign(id protocol.AccountID, state protocol.DeviceState) error {
	if err := protocol.First(protocol.Require(state.Account == id, "it is another account's state"), state.Verify(s.Network)); err != nil {
		return err
	}
	mark := stateMark{state.Revision, sha256.Sum256(state.JSON())}
	s.seenMu.Lock()
	defer s.seenMu.Unlock()
	if last, ok := s.seen.Get(id); ok && mark != last && mark.revision <= last.revision {
		return protocol.Errorf(protocol.StaleState, "it is older than, or conflicts with, a state seen before")
	}
	s.seen.Add(id, mark)
	return nil
}
