package protocol

import (
	"crypto/sha256"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
)

// The type and limits of a [Route].
const (
	typeRoute    = "meshline.account.route"
	MaxRouteLife = 3650 * 24 * time.Hour

	// ClockTolerance is how far ahead of the local clock another party's may be.
	ClockTolerance = 5 * time.Minute
)

// Route names an account's home relay. It is a draft until that relay has countersigned it.
type Route struct {
	RouteBody
	Signed
}

// RouteBody holds the known fields of a [Route].
type RouteBody struct {
	Account          AccountID  `json:"account"`
	AccountKey       PublicKey  `json:"account_public_key"`
	Revision         int64      `json:"revision"`
	RelayID          RelayID    `json:"relay_id"`
	UpdatedAt        int64      `json:"updated_at"`
	ExpiresAt        int64      `json:"expires_at"`
	AccountSignature Signature  `json:"account_signature"`
	RelaySignature   *Signature `json:"relay_signature,omitzero"`
	// Relay lets anyone verify the route without a descriptor. Its endpoint is given only if public.
	Relay *RelayHint `json:"godwit_relay,omitzero"`
}

// Check implements [Checker].
func (r RouteBody) Check() error {
	life := r.ExpiresAt - r.UpdatedAt
	return First(
		Require(r.Revision >= 0, "revision is negative"),
		Require(life > 0 && life <= int64(MaxRouteLife/time.Second), "a route lasts from one second to 3,650 days"),
		Require(r.Relay == nil || r.Relay.Key.RelayID() == r.RelayID, "godwit_relay does not derive relay_id"),
	)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (r *Route) UnmarshalJSON(data []byte) error {
	return ReadSigned(&r.Signed, &r.RouteBody, data, Rules{Type: typeRoute, MaxSize: 4 << 10})
}

// NewRoute signs a draft that names relay as the account's home from now until expires.
func NewRoute(n Network, account *neo.Key, revision int64, relay RelayHint, now, expires time.Time) (Route, error) {
	return SignNew[Route](n, typeRoute, RouteBody{
		Account:    n.Account(account.Public().ScriptHash()),
		AccountKey: PublicKey(account.Public()),
		Revision:   revision,
		RelayID:    relay.Key.RelayID(),
		UpdatedAt:  now.Unix(),
		ExpiresAt:  expires.Unix(),
		Relay:      &relay,
	}, account, "account_signature")
}

// Countersign returns the final route. It fails with request_too_large if that is over 4 KiB.
func (r Route) Countersign(n Network, relay *neo.Key) (Route, error) {
	var final Route
	err := final.UnmarshalJSON(n.Sign(r.doc, relay, "relay_signature"))
	return final, err
}

// VerifyDraft checks the account's signature and the times.
func (r Route) VerifyDraft(n Network, now time.Time) error {
	if err := First(
		n.checkAccountKey(r.Account, r.AccountKey),
		n.verifyAccount(r.doc, r.AccountKey, r.AccountSignature, "account_signature", "relay_signature"),
	); err != nil {
		return err
	}
	if r.UpdatedAt > now.Add(ClockTolerance).Unix() {
		return Errorf(ClockSkew, "the route is dated in the future")
	}
	return Require(now.Unix() < r.ExpiresAt, "the route has expired")
}

// Verify checks a final route against the key of the relay that it names. That key comes from
// the route's own Relay field or from a descriptor.
func (r Route) Verify(n Network, relay PublicKey, now time.Time) error {
	if r.RelaySignature == nil || relay.RelayID() != r.RelayID {
		return Errorf(InvalidSignature, "the route is not signed by its relay")
	}
	return First(r.VerifyDraft(n, now), n.verifyAccount(r.doc, relay, *r.RelaySignature, "relay_signature"))
}

// Content returns the route without its signatures, which is what conflicts are judged by.
func (r Route) Content() Doc { return r.doc.Without("account_signature", "relay_signature") }

// Completes reports whether r is exactly draft plus a relay signature.
func (r Route) Completes(draft Route) bool {
	return r.RelaySignature != nil && r.doc.Without("relay_signature").Equal(draft.doc)
}

// RouteKey returns the DHT key under which an account's route is stored.
func (n Network) RouteKey(account AccountID) Digest {
	return sha256.Sum256(append(n.begin("meshline.dht.resource.account.route").appendText("resource_id", string(account)), '}'))
}
