package accounts

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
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

// authenticator turns answered challenges into sessions.
type authenticator struct {
	core.Env
	devices    *DeviceChecker
	shared     bool
	challenges *lru.Cache[string, challenge]
}

// ServeSignIn registers the sign-in methods. shared keeps challenges in the store, for the other
// processes that serve the relay.
func ServeSignIn(env core.Env, devices *DeviceChecker, shared bool) {
	a := &authenticator{Env: env, devices: devices, shared: shared, challenges: newCache[string, challenge]()}
	api.Handle(env.API, protocol.AuthChallenge, api.Public, a.challenge)
	api.Handle(env.API, protocol.AuthDeviceVerify, api.Public, a.verifyDevice)
	api.Handle(env.API, protocol.AuthAccountVerify, api.Public, a.verifyAccount)
}

func (a *authenticator) keepChallenge(ctx context.Context, nonce string, c challenge) error {
	if !a.shared {
		a.challenges.Add(nonce, c)
		return nil
	}
	return a.Store.Update(ctx, nil, func(tx relaystore.Tx) error {
		return sharedChallenges.PutUntil(tx, nonce, c, time.Unix(c.ExpiresAt, 0))
	})
}

// takeChallenge gives the zero challenge to all but the first who names a nonce.
func (a *authenticator) takeChallenge(ctx context.Context, nonce string) (challenge, error) {
	if !a.shared || len(nonce) > relaystore.MaxKey {
		c, _ := a.challenges.Peek(nonce)
		first := a.challenges.Remove(nonce)
		if first {
			return c, nil
		}
		return challenge{}, nil
	}
	return core.Update(ctx, a.Store, []string{"nonce " + nonce}, func(tx relaystore.Tx) (challenge, error) {
		c, found, err := sharedChallenges.Get(tx, nonce)
		if !found {
			return c, err
		}
		return c, sharedChallenges.Delete(tx, nonce)
	})
}

func (a *authenticator) challenge(ctx context.Context, call *api.Call, p protocol.AccountParams) (protocol.Challenge, error) {
	if err := protocol.First(a.Network.CheckAccount(p.Account), call.MayBind(p.Account, "", "")); err != nil {
		return protocol.Challenge{}, err
	}
	now := a.Now()
	c := protocol.Challenge{Nonce: protocol.Random(32).String(), CreatedAt: now.Unix(), ExpiresAt: now.Add(challengeLife).Unix()}
	return c, a.keepChallenge(ctx, c.Nonce, challenge{p.Account, c.ExpiresAt})
}

// proofParams is read before the rest of a proof, since even a malformed
// attempt uses up its nonce.
type proofParams struct {
	Nonce string `json:"nonce"`
}

// redeem uses up a nonce, reads the proof, and returns whom the nonce was for.
func redeem[P any](ctx context.Context, a *authenticator, call *api.Call, nonce string) (proof P, _ protocol.AccountID, _ error) {
	c, err := a.takeChallenge(ctx, nonce)
	if err == nil {
		proof, err = api.DecodeParams[P](call.Params)
	}
	if err == nil && a.Now().Unix() >= c.ExpiresAt {
		err = protocol.Errorf(protocol.Unauthorized, "the challenge is unknown, used or expired")
	}
	return proof, c.Account, err
}

var errOthersChallenge = protocol.Errorf(protocol.Unauthorized, "the challenge was issued for another account")

func (a *authenticator) verifyAccount(ctx context.Context, call *api.Call, p proofParams) (none protocol.Credentials, _ error) {
	proof, account, err := redeem[protocol.AccountProof](ctx, a, call, p.Nonce)
	if err != nil {
		return none, err
	}
	if err := call.MayBind(account, protocol.AccountMode, ""); err != nil {
		return none, err
	}
	if a.Network.Account(neo.PublicKey(proof.Key).ScriptHash()) != account {
		return none, errOthersChallenge
	}
	if err := proof.Verify(a.Network, protocol.Audience{RelayID: a.ID, Origin: call.Origin}, account); err != nil {
		return none, err
	}
	return a.signIn(ctx, call, api.Session{Account: account, Mode: protocol.AccountMode, ExpiresAt: a.Now().Add(shortSession).Unix()})
}

func (a *authenticator) verifyDevice(ctx context.Context, call *api.Call, p proofParams) (none protocol.Credentials, _ error) {
	proof, account, err := redeem[protocol.DeviceProof](ctx, a, call, p.Nonce)
	if err != nil {
		return none, err
	}
	if proof.Signer.Account != account {
		return none, errOthersChallenge
	}
	device := deviceParams{account, proof.Signer.ID(a.Network)}
	if err := protocol.First(call.MayBind(account, protocol.DeviceMode, device.Device), a.CheckClock(proof.Timestamp)); err != nil {
		return none, err
	}
	if err := proof.Verify(a.Network, protocol.Audience{RelayID: a.ID, Origin: call.Origin}); err != nil {
		return none, err
	}

	changes := a.devices.changes.Load()
	status, err := a.devices.confirm(ctx, device)
	if err != nil {
		return none, err
	}
	life := shortSession
	if status.resident {
		life = residentSession
	}
	credentials, err := a.signIn(ctx, call, api.Session{
		Account: account, Mode: protocol.DeviceMode, Device: device.Device, Certificate: proof.Signer,
		Resident: status.resident, ExpiresAt: min(a.Now().Add(life).Unix(), status.ExpiresAt),
	})
	// A removal since the check found no session to end, so look again. At home
	// that costs one read.
	if err == nil && (status.resident || a.devices.changes.Load() != changes) {
		if _, err := a.devices.confirm(ctx, device); protocol.CodeOf(err) == protocol.DeviceUnknown {
			return none, err
		}
	}
	return credentials, err
}

// signIn starts a session unless the account is suspended. It looks afterwards
// too, as a suspension in between found no session to end.
func (a *authenticator) signIn(ctx context.Context, call *api.Call, identity api.Session) (credentials protocol.Credentials, err error) {
	check := func() error {
		return a.Store.View(ctx, func(r relaystore.Reader) error {
			if suspended, err := Suspended(r, identity.Account); !suspended {
				return err
			}
			return errSuspended
		})
	}
	err = check()
	if err == nil {
		credentials, err = call.SignIn(identity)
	}
	if err != nil {
		return credentials, err
	}
	err = check()
	if err != nil {
		call.SignOut()
	}
	return credentials, err
}
