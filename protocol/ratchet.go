package protocol

import (
	"slices"
	"time"
)

// The names of Godwit's forward secrecy.
const (
	// FeatureRatchet, in a certificate, says that the device speaks it.
	FeatureRatchet = "godwit.ratchet.v1"
	// FeaturePostQuantum says that it adds X-Wing to that, and FeatureGroupRatchet that it reads forward-secret groups.
	FeaturePostQuantum  = "godwit.ratchet.pq.v1"
	FeatureGroupRatchet = "godwit.group.ratchet.v1"
	// CapKeyPackages: [KeysPublish] and [KeysClaim].
	CapKeyPackages = "godwit.keys.v1"

	TypeKeyPackage = "godwit.keys.package"
	TypeKeyClaim   = "godwit.keys.claim"

	// MaxKeyPackages is how many one-time packages a relay holds for a device.
	MaxKeyPackages = 100
	// MaxKeyPackageLife is the longest that a package may last.
	MaxKeyPackageLife = 400 * 24 * time.Hour
)

// The methods for key packages.
var (
	// KeysPublish changes the calling device's packages. Device session of a home account;
	// [PublishKeys] → [KeyStock]. With nothing to change, it only reads.
	KeysPublish = Method{"godwit.keys.publish", "POST"}
	// KeysClaim takes a device's package. Device session; [KeyClaim] → [KeyPackage]. It is passed on
	// to the device's home relay as the relay-to-relay method of the same name.
	KeysClaim = Method{"godwit.keys.claim", "POST"}
)

// ReasonNoKeyPackage marks the not_found of a device that has no package.
const ReasonNoKeyPackage Reason = "no_key_package"

// HasRatchet reports whether the certificate declares [FeatureRatchet].
func (c CertificateBody) HasRatchet() bool { return slices.Contains(c.Features, FeatureRatchet) }

// Declares reports whether the certificate declares a feature.
func (c CertificateBody) Declares(feature string) bool { return slices.Contains(c.Features, feature) }

// KeyPackage is a device's signed X25519 key, with which another starts a ratchet session.
type KeyPackage struct {
	KeyPackageBody
	Signed
}

// KeyPackageBody holds the known fields of a [KeyPackage].
type KeyPackageBody struct {
	Account AccountID `json:"account"`
	Device  DeviceID  `json:"device_id"`
	Key     Key32     `json:"key"`
	// LastResort marks the package that is handed out, again and again, when no other is left.
	LastResort bool      `json:"last_resort,omitzero"`
	ExpiresAt  int64     `json:"expires_at"`
	Signature  Signature `json:"device_signature"`
	// A device's shared X-Wing key is whole in one package, and in pieces in its one-time ones.
	KEMKey   Bytes    `json:"kem_key,omitzero"`
	KEMPiece KEMPiece `json:"kem_piece,omitzero"`
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (p *KeyPackage) UnmarshalJSON(data []byte) error {
	if err := ReadSigned(&p.Signed, &p.KeyPackageBody, data, Rules{Type: TypeKeyPackage, MaxSize: 4 << 10}); err != nil {
		return err
	}
	if p.Whole() {
		return Require(p.LastResort && len(p.KEMKey) == KEMKeySize, "kem_key has 1,216 bytes, and only in a last-resort package")
	}
	return Require(len(p.doc) <= 1<<10, "a key package without kem_key is at most 1 KiB")
}

// Verify checks that the package is owner's, a certificate already verified, and has not expired.
func (p KeyPackage) Verify(n Network, owner CertificateBody, now time.Time) error {
	return First(
		Require(p.Account == owner.Account && p.Device == owner.ID(n), "the key package is another device's"),
		Require(now.Unix() < p.ExpiresAt, "the key package has expired"),
		Require(p.ExpiresAt <= now.Add(MaxKeyPackageLife).Unix(), "a key package lasts at most 400 days"),
		n.VerifyDevice(p.doc, owner.SigningKey, p.Signature, "device_signature"),
	)
}

// PublishKeys holds the parameters of [KeysPublish]. Drop is applied first.
type PublishKeys struct {
	Drop     []Key32      `json:"drop,omitzero"`
	Packages []KeyPackage `json:"packages,omitzero"`
}

// Check implements [Checker].
func (p PublishKeys) Check() error {
	return Require(len(p.Drop) <= MaxKeyPackages+1 && len(p.Packages) <= MaxKeyPackages+1, "at most 101 packages are dropped or published at once")
}

// KeyStock lists the keys of the packages that a relay holds for a device.
type KeyStock struct {
	OneTime    []Key32 `json:"one_time"`
	LastResort *Key32  `json:"last_resort,omitzero"`
	Whole      *Key32  `json:"whole,omitzero"`
}

// KeyClaim asks for one device's package, under the right to message its account.
type KeyClaim struct {
	KeyClaimBody
	Signed
}

// KeyClaimBody holds the known fields of a [KeyClaim].
type KeyClaimBody struct {
	Account AccountID `json:"account"`
	Device  DeviceID  `json:"device_id"`
	// Authorization is omitted for a device of the signer's own account.
	Authorization Authorization `json:"authorization,omitzero"`
	// Whole asks for the package with a whole X-Wing key, if there is one.
	Whole     bool        `json:"whole,omitzero"`
	Signer    Certificate `json:"signer_certificate"`
	CreatedAt int64       `json:"created_at"`
	Signature Signature   `json:"device_signature"`
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (c *KeyClaim) UnmarshalJSON(data []byte) error {
	return ReadSigned(&c.Signed, &c.KeyClaimBody, data, Rules{Type: TypeKeyClaim, MaxSize: 16 << 10})
}

// Verify checks the signer's certificate and the claim's signature, but not its authorization.
func (c KeyClaim) Verify(n Network) error {
	return First(c.Signer.Verify(n), n.VerifyDevice(c.doc, c.Signer.SigningKey, c.Signature, "device_signature"))
}
