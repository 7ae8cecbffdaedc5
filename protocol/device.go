package protocol

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
)

// Types and limits of device certificates and device state.
const (
	TypeCertificate = "meshline.device.certificate"
	typeDeviceState = "meshline.account.device.state"

	MaxDevices         = 8
	MaxCertificateLife = 720 * 24 * time.Hour
)

// Device holds a device's private keys.
type Device struct {
	// Features is what the device declares in its certificates, such as [FeatureRatchet].
	Features []string

	signing    ed25519.PrivateKey
	encryption *ecdh.PrivateKey
}

// NewDevice builds a device from an Ed25519 seed and an X25519 private key.
func NewDevice(signingSeed, encryptionKey Key32) *Device {
	encryption, _ := ecdh.X25519().NewPrivateKey(encryptionKey[:]) // fails only for other lengths
	return &Device{signing: ed25519.NewKeyFromSeed(signingSeed[:]), encryption: encryption}
}

// Sign implements [Signer].
func (d *Device) Sign(message []byte) []byte { return ed25519.Sign(d.signing, message) }

// EncryptionKey returns the key that opens boxes sealed to the device.
func (d *Device) EncryptionKey() *ecdh.PrivateKey { return d.encryption }

// Identity returns the fields from which the device's ID is derived.
func (d *Device) Identity(account AccountID) DeviceIdentity {
	return DeviceIdentity{account, Key32(d.signing[32:]), Key32(d.encryption.PublicKey().Bytes())}
}

// DeviceIdentity is the part of a certificate that a renewal leaves alone.
type DeviceIdentity struct {
	Account       AccountID `json:"account"`
	SigningKey    Key32     `json:"signing_public_key"`
	EncryptionKey Key32     `json:"encryption_public_key"`
}

// ID derives the device ID.
func (i DeviceIdentity) ID(n Network) DeviceID {
	hash := sha256.Sum256(append(n.begin("meshline.device.identity").appendText("account", string(i.Account)).
		appendBytes("encryption_public_key", i.EncryptionKey[:]).appendBytes("signing_public_key", i.SigningKey[:]), '}'))
	return DeviceID("dev_" + Bytes(hash[:16]).String())
}

// Certificate is an account's statement, countersigned by the device, that a device is its own.
type Certificate struct {
	CertificateBody
	Signed
}

// CertificateBody holds the known fields of a [Certificate].
type CertificateBody struct {
	DeviceIdentity
	AccountKey       PublicKey `json:"account_public_key"`
	NotBefore        int64     `json:"not_before"`
	ExpiresAt        int64     `json:"expires_at"`
	DeviceSignature  Signature `json:"device_signature"`
	AccountSignature Signature `json:"account_signature"`
	Features         []string  `json:"godwit_features,omitzero"`
}

// Check implements [Checker].
func (c CertificateBody) Check() error {
	life := c.ExpiresAt - c.NotBefore
	return Require(life > 0 && life <= int64(MaxCertificateLife/time.Second), "a certificate lasts from one second to 720 days")
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (c *Certificate) UnmarshalJSON(data []byte) error {
	return ReadSigned(&c.Signed, &c.CertificateBody, data, Rules{Type: TypeCertificate, MaxSize: 4 << 10})
}

// NewCertificate signs a certificate with both keys.
func NewCertificate(n Network, account *neo.Key, device *Device, notBefore, expires time.Time) (Certificate, error) {
	doc, err := Typed(TypeCertificate, CertificateBody{
		DeviceIdentity: device.Identity(n.Account(account.Public().ScriptHash())),
		AccountKey:     PublicKey(account.Public()),
		NotBefore:      notBefore.Unix(),
		ExpiresAt:      expires.Unix(),
		Features:       device.Features,
	})
	if err != nil {
		return Certificate{}, err
	}
	var c Certificate
	doc = n.Sign(doc, device, "device_signature", "account_signature")
	err = c.UnmarshalJSON(n.Sign(doc, account, "account_signature"))
	return c, err
}

// Verify checks both signatures and the account's key, but not the time.
func (c Certificate) Verify(n Network) error {
	return First(
		n.checkAccountKey(c.Account, c.AccountKey),
		n.VerifyDevice(c.doc, c.SigningKey, c.DeviceSignature, "device_signature", "account_signature"),
		n.verifyAccount(c.doc, c.AccountKey, c.AccountSignature, "account_signature"),
	)
}

// ValidAt reports whether now is within the certificate's period.
func (c Certificate) ValidAt(now time.Time) bool {
	return c.NotBefore <= now.Unix() && now.Unix() < c.ExpiresAt
}

// DeviceState is the complete, signed list of an account's devices.
type DeviceState struct {
	DeviceStateBody
	Signed
}

// DeviceStateBody holds the known fields of a [DeviceState].
type DeviceStateBody struct {
	Account          AccountID     `json:"account"`
	AccountKey       PublicKey     `json:"account_public_key"`
	Revision         int64         `json:"revision"`
	Certificates     []Certificate `json:"certificates"`
	AccountSignature Signature     `json:"account_signature"`
}

// Check implements [Checker].
func (s DeviceStateBody) Check() error {
	return First(
		Require(s.Revision >= 0, "revision is negative"),
		Require(len(s.Certificates) <= MaxDevices, "an account has at most 8 devices"),
		Require(!slices.ContainsFunc(s.Certificates, func(c Certificate) bool { return c.Account != s.Account }),
			"a certificate belongs to another account"),
		Require(Distinct(s.Certificates, func(c Certificate) DeviceIdentity { return c.DeviceIdentity }),
			"a device is listed twice"),
	)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (s *DeviceState) UnmarshalJSON(data []byte) error {
	return ReadSigned(&s.Signed, &s.DeviceStateBody, data, Rules{Type: typeDeviceState, MaxSize: 128 << 10})
}

// NewDeviceState signs a device state.
func NewDeviceState(n Network, account *neo.Key, revision int64, certificates []Certificate) (DeviceState, error) {
	return SignNew[DeviceState](n, typeDeviceState, DeviceStateBody{
		Account:      n.Account(account.Public().ScriptHash()),
		AccountKey:   PublicKey(account.Public()),
		Revision:     revision,
		Certificates: certificates,
	}, account, "account_signature")
}

// Verify checks the account's signature and every certificate.
func (s DeviceState) Verify(n Network) error {
	err := First(
		n.checkAccountKey(s.Account, s.AccountKey),
		n.verifyAccount(s.doc, s.AccountKey, s.AccountSignature, "account_signature"),
	)
	for _, c := range s.Certificates {
		if err == nil {
			err = c.Verify(n)
		}
	}
	return err
}

// Devices maps the IDs of an account's currently valid devices to their certificates.
type Devices map[DeviceID]Certificate

// Current returns the devices that are valid at now.
func (s DeviceState) Current(n Network, now time.Time) Devices {
	devices := make(Devices, len(s.Certificates))
	for _, c := range s.Certificates {
		if c.ValidAt(now) {
			devices[c.ID(n)] = c
		}
	}
	return devices
}

// Follows refuses s as the successor of known, which may be zero: stale_state if it is older,
// state_conflict if it has the same revision and other content.
func (s DeviceState) Follows(known DeviceState) error {
	switch {
	case known.IsZero() || s.Revision > known.Revision:
	case s.Revision < known.Revision:
		return Errorf(StaleState, "a newer device state is known")
	case !s.doc.Equal(known.doc):
		return Errorf(StateConflict, "another device state has this revision")
	}
	return nil
}

// NextRevision returns the revision that follows known: at least the time in milliseconds.
func NextRevision(known int64, now time.Time) (int64, error) {
	if known >= MaxInteger {
		return 0, Errorf(StateConflict, "no higher revision is possible")
	}
	return max(known+1, now.UnixMilli()), nil
}
