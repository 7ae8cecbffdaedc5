package protocol

import (
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
)

// The capabilities that announce Godwit's extensions.
const (
	// CapAdmission: [AccountAdmit], [AccountInvite], the fields of [InfoExtension] and [NotifyRetiring].
	CapAdmission = "godwit.admission.v1"
	// CapIntroduce: [RelayIntroduce], [AccountReach] and [NotifyPeer].
	CapIntroduce = "godwit.introduce.v1"
	// CapCallback: [RelayCallback] and [RelayHome].
	CapCallback = "godwit.callback.v1"
	// CapTunnel: the relay takes other relays' connections inside a WebSocket at [TunnelPath].
	CapTunnel = "godwit.tunnel.v1"
	// CapUnlisted: the relay is on somebody's own computer, so its addresses are not to enter the DHT.
	CapUnlisted = "godwit.unlisted.v1"
	// CapDelivery: messages from one account to another are delivered in the order in which they
	// were accepted, and final results are pushed as [NotifyDelivery].
	CapDelivery = "godwit.delivery.v1"
)

// TunnelPath follows an HTTPS endpoint of a relay that has [CapTunnel].
const TunnelPath = "/godwit/peer"

// Godwit's client methods.
var (
	// AccountAdmit redeems a relay link's token, so that the account may stage its device state.
	// Account session; [AdmitParams] → nothing. It succeeds without a token if registration is open
	// or the account has been admitted before. It refuses with forbidden and a [Reason].
	AccountAdmit = Method{"godwit.account.admit", "POST"}
	// AccountInvite gets a token that admits one newcomer, to put in a contact invite. Device
	// session of a home account; [TokenParams] → [AdmitParams], with no token if none is needed.
	AccountInvite = Method{"godwit.account.invite", "POST"}
	// RelayIntroduce makes the caller's home relay pin another relay, connect to it, send it the
	// caller's route and fetch an account's. Device session of a home account; [IntroduceParams] →
	// [Introduction]. If that relay cannot be reached now it answers temporarily_unavailable, but
	// keeps the pin and the card's route, and goes on trying. It may be repeated, and may name the
	// home relay itself.
	RelayIntroduce = Method{"godwit.relay.introduce", "POST"}
	// RelayCallback asks a relay that the caller's home cannot dial to connect to that home instead.
	// No session; [CallbackParams] → nothing. It returns once they are connected, and else answers
	// temporarily_unavailable. It pins nothing, so it is repeated whenever it is needed.
	RelayCallback = Method{"godwit.relay.callback", "POST"}
	// RelayHome returns the latest descriptor known of the caller's home relay, for a client that has
	// lost it to a new address. Device session; nothing → [Descriptor].
	RelayHome = Method{"godwit.relay.home", "GET"}
	// AccountReach succeeds if an account's home is this relay or one that it is connected to, after
	// dialling if it can; else it answers temporarily_unavailable or route_not_found. Device session
	// of a home account; [AccountParams] → nothing.
	AccountReach = Method{"godwit.account.reach", "GET"}
)

// Godwit's notifications. They go to the device sessions of the accounts concerned.
const (
	NotifyDelivery = "godwit.delivery.changed" // a [DeliveryChanged], to the sender, also after a move away
	NotifyPeer     = "godwit.peer.connected"   // a [PeerParams], to accounts that pinned or waited for that relay
	NotifyRetiring = "godwit.relay.retiring"   // a [Retirement], to home accounts
	NotifyClosing  = "godwit.relay.closing"    // empty, to all: [InfoExtension.Closing] has changed
)

// Reason tells apart refusals that share a [Code]. Modules define more.
type Reason string

// The reasons of the base module.
const (
	ReasonNeedsLink Reason = "needs_link" // an account needs a token, and none was given
	ReasonBadToken  Reason = "bad_token"  // the token is unknown, used up, revoked or expired
	ReasonClosed    Reason = "closed"     // the relay takes no new accounts
	ReasonFull      Reason = "full"       // the relay has as many accounts as it allows
	ReasonRetiring  Reason = "retiring"   // the relay is closing down
	ReasonDenied    Reason = "denied"     // the operator's lists or the address policy forbid that relay
	ReasonNotHome   Reason = "not_home"   // only accounts that live on the relay may do this
	ReasonDeadGrant Reason = "dead_grant" // no current device of the grantor has signed the grant
	// ReasonUnknownCode marks the bad_gateway that stands for a code which the specification does not define.
	ReasonUnknownCode Reason = "unknown_code"
	// ReasonUndelivered marks a failed delivery that certainly never reached any relay.
	ReasonUndelivered Reason = "undelivered"
)

// The values of [InfoExtension.Registration].
const (
	RegistrationOpen   = "open"
	RegistrationLink   = "link"
	RegistrationClosed = "closed"
)

// InfoExtension holds Godwit's fields of relay.info.
type InfoExtension struct {
	Registration string `json:"godwit_registration,omitzero"`
	// Full is set when the relay has as many accounts as it allows.
	Full bool `json:"godwit_full,omitzero"`
	// Embedded is set when the relay runs only while its owner's client does.
	Embedded bool `json:"godwit_embedded,omitzero"`
	// Retirement is given only to the sessions of home accounts, as its link admits them.
	Retirement Retirement `json:"godwit_retirement,omitzero"`
	// Closing is the same notice without a link, for everyone who is signed in.
	Closing Retirement `json:"godwit_closing,omitzero"`
}

// AdmitParams carries a registration token of at most 64 bytes.
type AdmitParams struct {
	Token Bytes `json:"token,omitzero"`
}

// Check implements [Checker].
func (p AdmitParams) Check() error { return Require(len(p.Token) <= 64, "token is too long") }

// TokenParams holds the parameters of [AccountInvite].
type TokenParams struct {
	ExpiresAt int64 `json:"expires_at"`
}

// Card says where an account lives: its route and its relay's latest descriptor.
type Card struct {
	Route      Route      `json:"route"`
	Descriptor Descriptor `json:"descriptor"`
}

// IsZero reports whether there is no card.
func (c Card) IsZero() bool { return c.Route.IsZero() }

// Verify checks that the card is account's. Its descriptor may have expired: it is then only a hint.
func (c Card) Verify(n Network, account AccountID, now time.Time) error {
	return First(
		Require(c.Route.Account == account, "the card is another account's"),
		c.Descriptor.VerifySignature(n),
		c.Route.Verify(n, c.Descriptor.Key, now),
	)
}

// The $type values of Godwit's encrypted objects about contacts.
const (
	// TypeContactCard is a [ContactCard].
	TypeContactCard = "godwit.contact.card"
	// TypeContactEnded is a [ContactEnded].
	TypeContactEnded = "godwit.contact.ended"
	// TypeRequestDismissed is an [AccountParams], sent to one's own devices.
	TypeRequestDismissed = "godwit.request.dismissed"
)

// ContactCard tells a contact that the sender has moved or taken another name.
type ContactCard struct {
	// Next is the relay that the sender is about to move to, if no route will give its address.
	Next *RelayHint `json:"next_relay,omitzero"`
	Card Card       `json:"card,omitzero"`
	Name string     `json:"name,omitzero"`
	// Confirms says that the sender has read an acceptance, which need not be repeated.
	Confirms bool `json:"confirms,omitzero"`
}

// Check implements [Checker].
func (c ContactCard) Check() error { return CheckOptionalText("name", c.Name, MaxNameSize) }

// MaxReturned is how many messages one [ContactEnded] may name.
const MaxReturned = 256

// ContactEnded tells someone who may write to the sender that they are not the sender's contact.
type ContactEnded struct {
	// Stamp is when that was decided. A consent with a greater one overrules it.
	Stamp int64 `json:"stamp"`
	// Returned lists, by godwit_id, the reader's messages that were not shown.
	Returned []string `json:"returned,omitzero"`
	// Several is set if its sender has other devices, which may have shown them first.
	Several bool `json:"several,omitzero"`
}

// Check implements [Checker].
func (e ContactEnded) Check() error {
	return Require(len(e.Returned) <= MaxReturned, "too many messages are returned")
}

// IntroduceParams holds the parameters of [RelayIntroduce]: a relay from a link, or a card.
type IntroduceParams struct {
	Relay *RelayHint `json:"relay,omitzero"`
	Card  Card       `json:"card,omitzero"`
	// Account is whose route to fetch from Relay. With a card it is the card's account.
	Account AccountID `json:"account,omitzero"`
}

// Check implements [Checker].
func (p IntroduceParams) Check() error {
	return Require((p.Relay == nil) != p.Card.IsZero(), "give either a relay or a card")
}

// Introduction is the result of [RelayIntroduce]. If an account was named and has a route, Route
// is its newest, and Descriptor is that of the relay which the route names, if that is known.
// Otherwise Descriptor is that of the relay introduced.
type Introduction struct {
	Descriptor Descriptor `json:"descriptor"`
	Route      Route      `json:"route,omitzero"`
}

// CallbackParams holds the parameters of [RelayCallback]: the caller's own card.
type CallbackParams struct {
	Card Card `json:"card"`
}

// DeliveryChanged holds the parameters of [NotifyDelivery].
type DeliveryChanged struct {
	MessageID MessageID      `json:"message_id"`
	Delivery  DeliveryStatus `json:"delivery"`
}

// PeerParams holds the parameters of [NotifyPeer].
type PeerParams struct {
	RelayID RelayID `json:"relay_id"`
}

// typeRetirement is the $type of a [Retirement].
const typeRetirement = "godwit.relay.retirement"

// Retirement is a relay's signed request that its users move elsewhere.
type Retirement struct {
	RetirementBody
	Signed
}

// RetirementBody holds the known fields of a [Retirement].
type RetirementBody struct {
	RelayID   RelayID   `json:"relay_id"`
	To        string    `json:"to"` // a relay link, or empty
	CreatedAt int64     `json:"created_at"`
	Signature Signature `json:"relay_signature"`
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (r *Retirement) UnmarshalJSON(data []byte) error {
	return ReadSigned(&r.Signed, &r.RetirementBody, data, Rules{Type: typeRetirement, MaxSize: 4 << 10})
}

// NewRetirement signs a notice that sends the relay's users to the link to.
func NewRetirement(n Network, relay *neo.Key, to string, now time.Time) (Retirement, error) {
	body := RetirementBody{RelayID: RelayIDOf(relay.Public()), To: to, CreatedAt: now.Unix()}
	return SignNew[Retirement](n, typeRetirement, body, relay, "relay_signature")
}

// Verify checks that the notice is from the relay with this key.
func (r Retirement) Verify(n Network, relay PublicKey) error {
	return First(
		Require(r.RelayID == relay.RelayID(), "the notice is about another relay"),
		n.verifyAccount(r.doc, relay, r.Signature, "relay_signature"),
	)
}

// Identity is what Godwit adds inside a chat message, so that it shows once and in order however
// often it is sealed. Both count only within the sender's account and that chat.
type Identity struct {
	// LocalID is the same in every attempt at one message.
	LocalID string `json:"godwit_id,omitzero"`
	// Seq counts the sending device's messages to the chat, from 1.
	Seq int64 `json:"godwit_seq,omitzero"`
	// Depth counts the replies by programs that led to this message, which is the last of them.
	Depth int64 `json:"godwit_depth,omitzero"`
	// TTL is how many seconds the message is to be kept, under the chat's timer of that revision.
	TTL         int64 `json:"godwit_ttl,omitzero"`
	TTLRevision int64 `json:"godwit_ttl_revision,omitzero"`
}

// Check implements [Checker].
func (i Identity) Check() error {
	return Require(len(i.LocalID) <= 64 && i.Seq >= 0, "godwit_id is too long, or godwit_seq is negative")
}
