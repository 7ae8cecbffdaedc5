package accounts

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (s *Service) publishProfile(ctx context.Context, call *api.Call, profile protocol.Profile) (none protocol.None, _ error) {
	if err := profile.Verify(s.Network, call.Certificate); err != nil {
		return none, err
	}
	if profile.UpdatedAt > s.Now().Add(protocol.ClockTolerance).Unix() {
		return none, protocol.Errorf(protocol.ClockSkew, "the profile is dated in the future")
	}
	result, err := protocol.Encode(protocol.ProfileResult{Profile: profile, Signer: call.Certificate})
	if err != nil {
		return none, err
	}
	key := string(call.Account)
	return none, s.Store.Update(ctx, []string{key}, func(tx relaystore.Tx) error {
		account, err := s.directory.Sender(tx, call.Session)
		if err != nil {
			return err
		}
		old, found, err := profiles.Get(tx, key)
		if err != nil {
			return err
		}
		if found && profile.UpdatedAt < old.UpdatedAt {
			return protocol.Errorf(protocol.StaleState, "a newer profile is stored")
		}
		account.Discoverable = profile.PublicDiscovery
		return errors.Join(accounts.Put(tx, key, account), profiles.Put(tx, key, storedProfile{profile.UpdatedAt, jsontext.Value(result)}))
	})
}

func (s *Service) resolveProfile(ctx context.Context, _ *api.Call, p protocol.AccountParams) (protocol.ProfileResult, error) {
	return AskHome(ctx, s.forwarder, p.Account, protocol.ProfileResolve.Name, protocol.MustEncode(p),
		func() (protocol.ProfileResult, error) { return s.serveProfile(ctx, mesh.Call{}, p) },
		func(result protocol.ProfileResult) error { return result.Verify(s.Network, p.Account) })
}

func (s *Service) serveProfile(ctx context.Context, _ mesh.Call, p protocol.AccountParams) (protocol.ProfileResult, error) {
	return atHome(ctx, s.directory, p.Account, func(r relaystore.Reader, _ Account) (result protocol.ProfileResult, _ error) {
		stored, found, err := profiles.Get(r, string(p.Account))
		if !found {
			return result, protocol.First(err, protocol.Errorf(protocol.NotFound, "the account has no profile"))
		}
		err = protocol.Decode(stored.Result, &result)
		return result, err
	})
}
