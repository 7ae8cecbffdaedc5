package protocol

import (
	"maps"
	"math"
	"time"
)

// TypeGrant is the $type of a [Grant].
const TypeGrant = "meshline.contact.grant"

// Grant lets its grantee read the grantor's devices and send it messages. It lives as long as one
// of the devices that signed it.
type Grant struct {
	GrantBody
	Signed
}

// GrantBody holds the known fields of a [Grant].
type GrantBody struct {
	Grantor    AccountID              `json:"grantor"`
	Grantee    AccountID              `json:"grantee"`
	ExpiresAt  *int64                 `json:"expires_at,omitzero"`
	Signatures map[DeviceID]Signature `json:"signatures"`
}

// Check implements [Checker].
func (g GrantBody) Check() error { return Require(len(g.Signatures) > 0, "a grant needs a signature") }

// UnmarshalJSON checks the structure and keeps the JSON.
func (g *Grant) UnmarshalJSON(data []byte) error {
	return ReadSigned(&g.Signed, &g.GrantBody, data, Rules{Type: TypeGrant})
}

// NewGrant signs a grant that does not expire.
func NewGrant(n Network, device *Device, grantor, grantee AccountID) Grant {
	g := Grant{GrantBody: GrantBody{Grantor: grantor, Grantee: grantee}}
	g.doc = MustEncode(g.GrantBody).With("$type", MustEncode(TypeGrant))
	return g.Endorse(n, device)
}

// Endorse returns the grant with the signature of one of the grantor's devices added.
func (g Grant) Endorse(n Network, device *Device) Grant {
	signatures := map[DeviceID]Signature{}
	maps.Copy(signatures, g.Signatures)
	signatures[device.Identity(g.Grantor).ID(n)] = Signature(device.Sign(n.Input(g.doc, "signatures")))
	return g.withSignatures(signatures)
}

func (g Grant) withSignatures(signatures map[DeviceID]Signature) Grant {
	g.Signatures, g.doc = signatures, g.doc.With("signatures", MustEncode(signatures))
	return g
}

// live returns the signatures that verify and are by one of the grantor's current devices.
func (g Grant) live(n Network, devices Devices) map[DeviceID]Signature {
	live := map[DeviceID]Signature{}
	for id, cert := range devices {
		signature, ok := g.Signatures[id]
		if ok && cert.Account == g.Grantor && n.VerifyDevice(g.doc, cert.SigningKey, signature, "signatures") == nil {
			live[id] = signature
		}
	}
	return live
}

func (g Grant) expiry() int64 {
	if g.ExpiresAt == nil {
		return math.MaxInt64
	}
	return *g.ExpiresAt
}

// Expired reports whether the grant's own period has ended.
func (g Grant) Expired(now time.Time) bool { return now.Unix() >= g.expiry() }

// Verify checks the grant against the grantor's current devices. One that no current device has
// signed is refused as forbidden, for the reason [ReasonDeadGrant].
func (g Grant) Verify(n Network, devices Devices, now time.Time) error {
	if g.Expired(now) {
		return Errorf(Forbidden, "the grant has expired")
	}
	if len(g.live(n, devices)) > 0 {
		return nil
	}
	for id := range devices {
		if _, ok := g.Signatures[id]; ok {
			return Errorf(InvalidSignature, "the grant's signature is not valid")
		}
	}
	return Errorf(Forbidden, "no current device has signed the grant").Because(ReasonDeadGrant)
}

// Select returns the grant to keep when offered arrives and g, which may be zero, is stored. The
// same body merges the signatures of current devices; another replaces g only if it lasts longer.
// If offered is not valid, or is between other accounts, it returns g and the cause.
func (g Grant) Select(n Network, offered Grant, devices Devices, now time.Time) (Grant, error) {
	if !g.IsZero() && (offered.Grantor != g.Grantor || offered.Grantee != g.Grantee) {
		return g, Errorf(BadRequest, "the grant is between other accounts")
	}
	if err := offered.Verify(n, devices, now); err != nil {
		return g, err
	}
	if g.IsZero() || offered.expiry() > g.expiry() {
		return offered, nil
	}
	if !offered.doc.Without("signatures").Equal(g.doc.Without("signatures")) {
		return g, nil
	}
	merged := offered.live(n, devices)
	maps.Copy(merged, g.live(n, devices))
	return g.withSignatures(merged), nil
}

// Prune returns the grant without the signatures of former devices, unless it has no others.
func (g Grant) Prune(n Network, devices Devices) Grant {
	if live := g.live(n, devices); len(live) > 0 {
		return g.withSignatures(live)
	}
	return g
}
