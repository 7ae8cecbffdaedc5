package accounts

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	challengeLife = 2 * time.Minute
	// residentSession can be long, since the home relay sees each removal itself.
	residentSession = 12 * time.Hour
	// shortSession is for visitors' devices and for account keys.
	shortSession = time.Hour
)

const sharedChallenges = relaystore.Table[challenge]("challenges") // by nonce

type challenge struct {
	Account   protocol.AccountID `json:"account"`
	ExpiresAt int64              `json:"expires_at"`
}

func (s *Service) keepChallenge(ctx context.Context, nonce string, c challenge) error {
	if !s.cfg.Shared {
		s.challenges.Add(nonce, c)
		return nil
	}
	return s.Store.Update(ctx, nil, func(tx relaystore.Tx) error {
		return sharedChallenges.PutUntil(tx, nonce, c, time.Unix(c.ExpiresAt, 0))
	})
}

// takeChallenge gives the zero challenge to all but the first who names a nonce.
func (s *Service) takeChallenge(ctx context.Context, nonce string) (challenge, error) {
	if !s.cfg.Shared || len(nonce) > relaystore.MaxKey {
		if c, _ := s.challenges.Peek(nonce); s.challenges.Remove(nonce) {
			return c, nil
		}
		return challenge{}, nil
	}
	return module.Update(ctx, s.Store, []string{"nonce " + nonce}, func(tx relaystore.Tx) (challenge, error) {
		c, found, err := sharedChallenges.Get(tx, nonce)
		if !found {
			return c, err
		}
		return c, sharedChallenges.Delete(tx, nonce)
	})
}

func (s *Service) challenge(ctx context.Context, call *api.Call, p protocol.AccountParams) (protocol.Challenge, error) {
	if err := protocol.First(s.Network.CheckAccount(p.Account), call.MayBind(p.Account, "", "")); err != nil {
		return protocol.Challenge{}, err
	}
	now := s.Now()
	c := protocol.Challenge{Nonce: protocol.Random(32).String(), CreatedAt: now.Unix(), ExpiresAt: now.Add(challengeLife).Unix()}
	return c, s.keepChallenge(ctx, c.Nonce, challenge{p.Account, c.ExpiresAt})
}

// proofParams is read before the rest of a proof, since even a malformed
// attempt uses up its nonce.
type proofParams struct {
	Nonce string `json:"nonce"`
}

// redeem uses up a nonce, reads the proof, and returns whom the nonce was for.
func redeem[P any](ctx context.Context, s *Service, call *api.Call, nonce string) (proof P, _ protocol.AccountID, _ error) {
	c, err := s.takeChallenge(ctx, nonce)
	if err == nil {
		proof, err = api.DecodeParams[P](call.Params)
	}
	if err == nil && s.Now().Unix() >= c.ExpiresAt {
		err = protocol.Errorf(protocol.Unauthorized, "the challenge is unknown, used or expired")
	}
	return proof, c.Account, err
}

var errOthersChallenge = protocol.Errorf(protocol.Unauthorized, "the challenge was issued for another account")

func (s *Service) verifyAccount(ctx context.Context, call *api.Call, p proofParams) (none protocol.Credentials, _ error) {
	proof, account, err := redeem[protocol.AccountProof](ctx, s, call, p.Nonce)
	if err != nil {
		return none, err
	}
	if err := call.MayBind(account, protocol.AccountMode, ""); err != nil {
		return none, err
	}
	if s.Network.Account(neo.PublicKey(proof.Key).ScriptHash()) != account {
		return none, errOthersChallenge
	}
	if err := proof.Verify(s.Network, protocol.Audience{RelayID: s.ID, Origin: call.Origin}, account); err != nil {
		return none, err
	}
	return s.signIn(ctx, call, api.Session{Account: account, Mode: protocol.AccountMode, ExpiresAt: s.Now().Add(shortSession).Unix()})
}

func (s *Service) verifyDevice(ctx context.Context, call *api.Call, p proofParams) (none protocol.Credentials, _ error) {
	proof, account, err := redeem[protocol.DeviceProof](ctx, s, call, p.Nonce)
	if err != nil {
		return none, err
	}
	if proof.Signer.Account != account {
		return none, errOthersChallenge
	}
	device := deviceParams{account, proof.Signer.ID(s.Network)}
	if err := protocol.First(call.MayBind(account, protocol.DeviceMode, device.Device), s.CheckClock(proof.Timestamp)); err != nil {
		return none, err
	}
	if err := proof.Verify(s.Network, protocol.Audience{RelayID: s.ID, Origin: call.Origin}); err != nil {
		return none, err
	}

	changes := s.changes.Load()
	status, err := s.confirm(ctx, device)
	if err != nil {
		return none, err
	}
	life := shortSession
	if status.resident {
		life = residentSession
	}
	credentials, err := s.signIn(ctx, call, api.Session{
		Account: account, Mode: protocol.DeviceMode, Device: device.Device, Certificate: proof.Signer,
		Resident: status.resident, ExpiresAt: min(s.Now().Add(life).Unix(), status.ExpiresAt),
	})
	// A removal since the check found no session to end, so look again. At home
	// that costs one read.
	if err == nil && (status.resident || s.changes.Load() != changes) {
		if _, err := s.confirm(ctx, device); protocol.CodeOf(err) == protocol.DeviceUnknown {
			return none, err
		}
	}
	return credentials, err
}
