package protocol

import (
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
)

// SessionHeader carries the session token in HTTP requests.
const SessionHeader = "X-Meshline-Session"

// Mode is what a session proves: a device, or only the holder of the account key.
type Mode string

// The session modes.
const (
	DeviceMode  Mode = "device"
	AccountMode Mode = "account"
)

// Challenge is the result of auth.challenge.
type Challenge struct {
	Nonce     string `json:"nonce"`
	CreatedAt int64  `json:"created_at"`
	ExpiresAt int64  `json:"expires_at"`
}

// Check implements [Checker].
func (c Challenge) Check() error {
	return First(checkToken("nonce", c.Nonce), Require(c.ExpiresAt > c.CreatedAt, "the challenge expires before it was made"))
}

// Credentials is the result of both verify methods.
type Credentials struct {
	Token     string `json:"token"`
	Mode      Mode   `json:"mode"`
	ExpiresAt int64  `json:"expires_at"`
}

// Check implements [Checker].
func (c Credentials) Check() error { return checkToken("token", c.Token) }

// Audience is the relay and origin for which a proof is made. Each side builds it from what it
// trusts, never from the request.
type Audience struct {
	RelayID RelayID `json:"relay_id"`
	Origin  string  `json:"origin"`
}

// DeviceProof holds the parameters of auth.device.verify.
type DeviceProof struct {
	Nonce     string      `json:"nonce"`
	Timestamp int64       `json:"timestamp"`
	Signer    Certificate `json:"signer_certificate"`
	Signature Signature   `json:"device_signature"`
}

// NewDeviceProof answers a challenge.
func NewDeviceProof(n Network, to Audience, device *Device, cert Certificate, nonce string, now time.Time) DeviceProof {
	p := DeviceProof{Nonce: nonce, Timestamp: now.Unix(), Signer: cert}
	p.Signature = Signature(device.Sign(n.Input(p.payload(n, to))))
	return p
}

func (p DeviceProof) payload(n Network, to Audience) Doc {
	return MustEncode(struct {
		Audience
		Type      string    `json:"$type"`
		Account   AccountID `json:"account"`
		Device    DeviceID  `json:"device_id"`
		Nonce     string    `json:"nonce"`
		Timestamp int64     `json:"timestamp"`
	}{to, "meshline.relay.auth", p.Signer.Account, p.Signer.ID(n), p.Nonce, p.Timestamp})
}

// Verify checks the certificate and the proof. The nonce, its account, the clock and whether the
// device is current are the relay's to check.
func (p DeviceProof) Verify(n Network, to Audience) error {
	return First(p.Signer.Verify(n), n.VerifyDevice(p.payload(n, to), p.Signer.SigningKey, p.Signature))
}

// AccountProof holds the parameters of auth.account.verify.
type AccountProof struct {
	Nonce     string    `json:"nonce"`
	Key       PublicKey `json:"account_public_key"`
	Signature Signature `json:"account_signature"`
}

// NewAccountProof answers a challenge.
func NewAccountProof(n Network, to Audience, account *neo.Key, nonce string) AccountProof {
	p := AccountProof{Nonce: nonce, Key: PublicKey(account.Public())}
	p.Signature = Signature(account.Sign(n.Input(p.payload(to, n.Account(account.Public().ScriptHash())))))
	return p
}

func (p AccountProof) payload(to Audience, account AccountID) Doc {
	return MustEncode(struct {
		Audience
		Type    string    `json:"$type"`
		Account AccountID `json:"account"`
		Key     PublicKey `json:"account_public_key"`
		Nonce   string    `json:"nonce"`
	}{to, "meshline.relay.account_auth", account, p.Key, p.Nonce})
}

// Verify checks that the proof is by account, the one that the challenge was issued for.
func (p AccountProof) Verify(n Network, to Audience, account AccountID) error {
	return First(n.checkAccountKey(account, p.Key), n.verifyAccount(p.payload(to, account), p.Key, p.Signature))
}
