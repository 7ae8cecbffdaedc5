package contacts

import (
	"cmp"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Person is what is known of another account, apart from its credentials.
type Person struct {
	Account protocol.AccountID
	Pair
	// FirstName is the name first seen, and the only one of theirs that is shown and matched: so
	// nobody can take another contact's name later. Nickname is their latest.
	FirstName string `json:",omitzero"`
	Nickname  string `json:",omitzero"`
	Alias     string `json:",omitzero"`
	Verified  bool   `json:",omitzero"`
	Via       Via    `json:",omitzero"`
	// Reconnect is how formats 1 and 2 mark a contact who has asked anew, and has had no answer.
	Reconnect bool `json:",omitzero"`
	// AcceptedAt and RepeatedAt are when an unconfirmed acceptance was first and last queued.
	AcceptedAt, RepeatedAt int64 `json:",omitzero"`
	// Sent is the outbox entry of our latest consent.
	Sent string `json:",omitzero"`
	// UpdatedAt stamps the record that our devices share. With a relation other than Active, it
	// makes the record a tombstone.
	UpdatedAt int64 `json:",omitzero"`
}

// Name returns what the person is called here.
func (p Person) Name() string { return cmp.Or(p.Alias, p.FirstName, p.Account.Short()) }

// sawName notes a name that the person gave themselves.
func (p *Person) sawName(name string) {
	// A link holds only the start of a long name.
	longer := p.Nickname == "" && len(p.FirstName) > 44 && strings.HasPrefix(name, p.FirstName)
	if p.Via.Claimed == 0 && (p.FirstName == "" || longer) { // a member's name comes from the group
		p.FirstName = name
	}
	p.Nickname = cmp.Or(name, p.Nickname)
}

func (p Person) look() history.Look {
	look := history.Look{Name: p.Name(), Verified: p.Verified}
	if p.Alias != "" {
		look.Alias, look.FirstName = true, p.FirstName
	}
	switch {
	case p.Blocked:
		look.Note, look.ReadOnly = "You have blocked "+p.Name(), true
	case p.waiting():
		look.Note = p.Name() + " has not accepted yet; what you write goes out when they do"
	case p.Relation != Active && !p.early():
		look.Note, look.ReadOnly = p.Name()+" is no longer a contact", true
	}
	return look
}

// credentials is what it takes to reach a person. It is stored apart, as it is slow to read.
type credentials struct {
	GrantFrom protocol.Grant  `json:",omitzero"`
	GrantTo   protocol.Grant  `json:",omitzero"`
	Invite    protocol.Invite `json:",omitzero"`

	// Relay is from their invite link. A card supersedes it.
	Relay *protocol.RelayHint `json:",omitzero"`
	Card  protocol.Card       `json:",omitzero"`
	// Next is where they said that they were going, until a card says where they are.
	Next *protocol.RelayHint `json:",omitzero"`
	// IntroducedAt is the home relay of ours that has pinned theirs.
	IntroducedAt protocol.RelayID `json:",omitzero"`

	Devices   protocol.DeviceState `json:",omitzero"`
	CheckedAt time.Time            `json:",omitzero"`
	// Hinted is the highest revision of Devices that they have announced.
	Hinted int64 `json:",omitzero"`
	// RefusedAt is when their relay last refused what was sealed to Devices or under GrantFrom.
	RefusedAt time.Time `json:",omitzero"`
}

// Clone lets the store remember a decoded record. Its parts are only ever replaced whole.
func (c credentials) Clone() credentials { return c }

const (
	people  = profile.Table[Person]("people")           // by blinded account
	keyring = profile.Table[credentials]("credentials") // likewise
)

// Get returns what is known of an account, which may be nothing but its ID.
func Get(tx *profile.Tx, account protocol.AccountID) Person {
	p, _ := people.Get(tx, tx.Blind(string(account)))
	p.Account = account
	return p
}

// All lists everybody of whom something is stored.
func All(tx *profile.Tx) []Person {
	var list []Person
	for _, p := range people.Scan(tx, profile.Range{}) {
		list = append(list, p)
	}
	return list
}

// NameOf returns the user's name for an account if there is one, else fallback, else its short ID.
func NameOf(tx *profile.Tx, account protocol.AccountID, fallback string) string {
	p := Get(tx, account)
	return cmp.Or(p.Alias, p.FirstName, fallback, account.Short())
}

// KnownDevices returns an account's last verified device state, which may be zero or out of date.
func KnownDevices(tx *profile.Tx, account protocol.AccountID) protocol.DeviceState {
	return credentialsOf(tx, account).Devices
}

func credentialsOf(tx *profile.Tx, account protocol.AccountID) credentials {
	c, _ := keyring.Get(tx, tx.Blind(string(account)))
	return c
}

func (c credentials) save(tx *profile.Tx, account protocol.AccountID) {
	keyring.Put(tx, tx.Blind(string(account)), c)
}

// takeCard keeps a verified card if it is newer than the stored one.
func (c *credentials) takeCard(card protocol.Card) {
	old := c.Card
	switch {
	case old.IsZero() || card.Route.Revision > old.Route.Revision:
		c.Card, c.Relay, c.IntroducedAt = card, nil, ""
		if c.Next != nil && c.Next.Key.RelayID() == card.Route.RelayID && card.Descriptor.RelayID == card.Route.RelayID {
			c.Next = nil
		}
	case card.Route.RelayID == old.Route.RelayID && card.Descriptor.ExpiresAt > old.Descriptor.ExpiresAt:
		c.Card.Descriptor = card.Descriptor
	}
}

// introduction returns what tells our relay where the account lives, if that is known.
func (c credentials) introduction(account protocol.AccountID, now time.Time) (protocol.IntroduceParams, protocol.RelayID) {
	hint := c.Relay
	switch {
	case hint != nil:
	case c.Card.IsZero():
		return protocol.IntroduceParams{}, ""
	case c.Card.Route.ExpiresAt > now.Unix():
		return protocol.IntroduceParams{Card: c.Card}, c.Card.Route.RelayID
	default:
		hint = new(c.Card.Descriptor.Hint())
	}
	return protocol.IntroduceParams{Relay: hint, Account: account}, hint.Key.RelayID()
}
