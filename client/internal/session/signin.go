package session

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// SignInDevice starts a device session, or renews it.
func (c *Conn) SignInDevice(ctx context.Context, device *protocol.Device, cert protocol.Certificate) error {
	return signIn(ctx, c, cert.Account, protocol.AuthDeviceVerify, protocol.DeviceMode, func(nonce string) protocol.DeviceProof {
		return protocol.NewDeviceProof(c.dialer.Network, c.audience, device, cert, nonce, c.dialer.Now())
	})
}

// SignInAccount starts an account session.
func (c *Conn) SignInAccount(ctx context.Context, key *neo.Key) error {
	account := c.dialer.Network.Account(key.Public().ScriptHash())
	return signIn(ctx, c, account, protocol.AuthAccountVerify, protocol.AccountMode, func(nonce string) protocol.AccountProof {
		return protocol.NewAccountProof(c.dialer.Network, c.audience, key, nonce)
	})
}

func signIn[P any](ctx context.Context, c *Conn, account protocol.AccountID, method protocol.Method, mode protocol.Mode, prove func(nonce string) P) error {
	challenge, err := Call[protocol.Challenge](ctx, c, protocol.AuthChallenge, protocol.AccountParams{Account: account})
	if err != nil {
		return err
	}
	proof := prove(challenge.Nonce)
	c.mu.Lock()
	following := c.withSignIn
	if c.token == "" {
		c.provedAt = time.Now()
	}
	c.mu.Unlock()
	c.SendAhead(append([]Request{NewRequest(method, proof)}, following...)...)
	credentials, err := Call[protocol.Credentials](ctx, c, method, proof)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ahead = nil // they were refused too, and go with the next try
		return err
	}
	if err := InvalidAnswer(method, protocol.Require(credentials.Mode == mode, "the session is of another mode")); err != nil {
		return err
	}
	life := time.Duration(min(max(credentials.ExpiresAt-challenge.CreatedAt, 2), 24*60*60)) * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token, c.renewIn, c.withSignIn = credentials.Token, life*3/4, nil
	return nil
}

func (c *Conn) untilRenewal() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.renewIn
}
