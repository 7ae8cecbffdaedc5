package accounts

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
)

const (
	challengeLife = 2 * time.Minute
	// residentSession can be long, since the home relay sees each removal itself.
	residentSession = 12 * time.Hour
	// shortSession is for visitors' devices and for account keys.
	shortSession = time.Hour
)

type challenge struct {
	account   protocol.AccountID
	expiresAt int64
}

func (s *Service) challenge(_ context.Context, call *api.Call, p protocol.AccountParams) (protocol.Challenge, error) {
	if err := protocol.First(s.Network.CheckAccount(p.Account), call.MayBind(p.Account, "", "")); err != nil {
		return protocol.Challenge{}, err
	}
	now := s.Now()
	c := protocol.Challenge{Nonce: protocol.Random(32).String(), CreatedAt: now.Unix(), ExpiresAt: now.Add(challengeLife).Unix()}
	s.challenges.Add(c.Nonce, challenge{p.Account, c.ExpiresAt})
	return c, nil
}

// proofParams is read before the rest of a proof, since even a malformed
// attempt uses up its nonce.
type proofParams struct {
	Nonce string `json:"nonce"`
}

// redeem uses up a nonce, reads the proof, and returns whom the nonce was for.
func redeem[P any](s *Service, call *api.Call, nonce string) (proof P, _ protocol.AccountID, _ error) {
	c, _ := s.challenges.Peek(nonce)
	fresh := s.challenges.Remove(nonce) && s.Now().Unix() < c.expiresAt
	proof, err := api.DecodeParams[P](call.Params)
	if err == nil && !fresh {
		err = protocol.Errorf(protocol.Unauthorized, "the challenge is unknown, used or expired")
	}
	return proof, c.account, err
}

var errOthersChallenge = protocol.Errorf(protocol.Unauthorized, "the challenge was issued for another account")

func (s *Service) verifyAccount(_ context.Context, call *api.Call, p proofParams) (none protocol.Credentials, _ error) {
	proof, account, err := redeem[protocol.AccountProof](s, call, p.Nonce)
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
	return call.SignIn(api.Session{Account: account, Mode: protocol.AccountMode, ExpiresAt: s.Now().Add(shortSession).Unix()})
}

func (s *Service) verifyDevice(ctx context.Context, call *api.Call, p proofParams) (none protocol.Credentials, _ error) {
	proof, account, err := redeem[protocol.DeviceProof](s, call, p.Nonce)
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
	credentials, err := call.SignIn(api.Session{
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
