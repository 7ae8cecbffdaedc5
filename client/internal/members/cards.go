package members

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	typeCard    = "godwit.member.card"
	purposeCard = "member card"

	// A card is renewed once half of its life is over.
	cardLife = 90 * 24 * time.Hour
	// addressPause keeps a computer that roams from posting each address that it has.
	addressPause = 10 * time.Minute
	maxCardSize  = 3 << 10

	takesNoRequests = "takes no requests from members of groups"
)

// card is what a member tells a group. Without an invite, it says that they take no requests.
type card struct {
	Account protocol.AccountID `json:"account"`
	// Invite is read only when it is used, as most cards are merely passed on.
	Invite protocol.Doc        `json:"invite,omitzero"`
	Relay  *protocol.RelayHint `json:"relay,omitzero"`
	// Follows says that the member's client follows a pointer that comes to the account.
	Follows bool `json:"follows,omitzero"`
	// ForOwner is how the group's owner reaches a member who takes no requests.
	ForOwner *sealedCard `json:"for_owner,omitzero"`
}

// Check implements [protocol.Checker].
func (c card) Check() error {
	return protocol.Require((c.Invite == nil) == (c.Relay == nil), "a card has an invite and a relay, or neither")
}

func (c card) closed() bool { return c.Invite == nil }

// open returns the card's invite, if it has one that has not expired. Its signature is checked on use.
func (c card) open(now time.Time) (link.Invite, bool) {
	var invite protocol.Invite
	if c.closed() || invite.UnmarshalJSON(c.Invite) != nil || invite.Inviter != c.Account || !invite.Member || invite.ExpiresAt <= now.Unix() {
		return link.Invite{}, false
	}
	return link.Invite{Invite: invite, Relay: link.Relay{RelayHint: *c.Relay}}, true
}

// kept is a member's latest card.
type kept struct {
	Group group.ID
	Card  card
	// At is when its owner posted it. It is zero for one that was passed on.
	At time.Time `json:",omitzero"`
	// In is the successor in which it was read or posted, if the group had moved by then.
	In group.ID `json:",omitzero"`
	// Basis is the [Members.sealBasis] of the user's own card without an invite.
	Basis string `json:",omitzero"`
}

// ledger is what is owed in a group. Every group that has cards has one.
type ledger struct {
	Group group.ID
	// AskedAt is when the user last asked for the cards.
	AskedAt time.Time `json:",omitzero"`
	// Wanting lists who has asked for them and has had no answer, and Heard when each lately did.
	Wanting []protocol.AccountID             `json:",omitzero"`
	Heard   map[protocol.AccountID]time.Time `json:",omitzero"`
}

const (
	cards   = profile.Table[kept]("member_cards")     // by blinded group, then blinded account
	ledgers = profile.Table[ledger]("member_ledgers") // by blinded group
)

func cardKey(tx *profile.Tx, id group.ID, account protocol.AccountID) profile.Key {
	return slices.Concat(tx.Blind(string(id)), tx.Blind(string(account)))
}

func cardOf(tx *profile.Tx, id group.ID, account protocol.AccountID) (kept, bool) {
	return cards.Get(tx, cardKey(tx, id, account))
}

func (k kept) save(tx *profile.Tx) {
	cards.Put(tx, cardKey(tx, k.Group, k.Card.Account), k)
	if !ledgers.Has(tx, tx.Blind(string(k.Group))) {
		ledger{Group: k.Group}.save(tx)
	}
}

func ledgerOf(tx *profile.Tx, id group.ID) ledger {
	l, _ := ledgers.Get(tx, tx.Blind(string(id)))
	l.Group = id
	return l
}

func (l ledger) save(tx *profile.Tx) { ledgers.Put(tx, tx.Blind(string(l.Group)), l) }

// forgetEnded drops the cards of the groups that the user is out of.
func forgetEnded(tx *profile.Tx) error {
	for key, l := range ledgers.Scan(tx, profile.Range{}) {
		if membership := groups.Peek(tx, l.Group).Membership; membership != groups.Joined && membership != groups.Pending {
			cards.Clear(tx, key)
			ledgers.Delete(tx, key)
		}
	}
	return nil
}

func isRoom(g groups.Group) bool { return g.Chain.Settings.RoomOf != "" }

func (m *Members) onCard(tx *profile.Tx, o groups.Object) error {
	var c card
	if err := protocol.First(
		protocol.Require(len(o.Content) <= maxCardSize, "the card is too large"),
		protocol.Decode(o.Content, &c),
	); err != nil || c.Account != o.Account {
		return protocol.First(err, protocol.Require(false, "the card is another account's"))
	}
	// This device keeps its own when it queues them, and a later one may be on its way.
	if o.Device == m.DeviceID || isRoom(*o.Group) {
		return nil
	}
	kept{Group: o.Group.ID, Card: c, At: o.SentAt, In: o.Group.Successor}.save(tx)
	named := contacts.Get(tx, c.Account).Via.Group
	if groups.ChatOf(tx, group.ID(named)) != o.Group.ID {
		return nil
	}
	if invite, ok := c.open(m.Now()); ok {
		m.people.Introductions.Renew(tx, named, invite)
	} else if c.closed() {
		m.people.Introductions.Abandon(tx, named, c.Account, takesNoRequests)
	}
	return nil
}

// takesRequests reports whether the members of a group may ask the user. It fails while the settings
// file has a mistake, as the default would give away what the user may have chosen to keep.
func (m *Members) takesRequests(g groups.Group) (bool, error) {
	if g.Chain.Settings.Team {
		return true, nil
	}
	chosen, err := m.Preferences.Get()
	return chosen.MemberRequests, err
}

// cardDue reports whether the user's card in a group is to be posted, and whether with an invite.
// Only the first device corrects one that works, so that two with different settings do not take turns.
func (m *Members) cardDue(tx *profile.Tx, g groups.Group) (due, open bool) {
	open, err := m.takesRequests(g)
	home, now := m.State().Home, m.Now()
	if err != nil || home.ID == "" || len(g.Chain.Members)+len(g.Chain.Awaited) < 2 {
		return false, false
	}
	last, posted := cardOf(tx, g.ID, m.Account)
	switch {
	case !posted || m.First() && (!last.Card.Follows || last.Card.closed() == open):
		return true, open
	case last.Card.closed() || !open:
		return m.First() && m.sealDue(g, last), open
	}
	invite, ok := last.Card.open(now)
	if _, current := m.Devices()[invite.Invite.Signer]; !ok || !current {
		return m.First() || !ok, true
	}
	moved := invite.Relay.Key != home.Hint().Key || !invite.Relay.Equal(home.Hint()) && now.Sub(last.At) > addressPause
	return m.First() && (moved || time.Unix(invite.Invite.ExpiresAt, 0).Sub(now) < cardLife/2), true
}

func (m *Members) postCard(tx *profile.Tx, g groups.Group) error {
	due, open := m.cardDue(tx, g)
	if !due {
		return nil
	}
	invite, err := protocol.NewMemberInvite(m.Network, m.Device, m.Account, m.Now().Add(cardLife))
	if err != nil {
		return err
	}
	full := card{Account: m.Account, Invite: invite.JSON(), Relay: new(m.State().Home.Hint()), Follows: true}
	k := kept{Group: g.ID, Card: full, At: m.Now(), In: g.Successor}
	if !open {
		k.Card, k.Basis = card{Account: m.Account, Follows: true}, m.sealBasis(g)
	}
	if k.Basis != "" {
		k.Card.ForOwner, _ = m.sealForOwner(g, full) // an owner's unusable key must not keep the card back
	}
	k.save(tx)
	return say(tx, m, g.ID, purposeCard, typeCard, k.Card)
}

// postDue queues what the user owes a group. It runs after every message, and mostly only reads.
func (m *Members) postDue(g groups.Group) error {
	if isRoom(g) || g.Shown() != groups.Joined || g.Following != nil {
		return nil
	}
	due, err := profile.Read(m.Store, func(tx *profile.Tx) bool {
		due, _ := m.cardDue(tx, g)
		return due || len(ledgerOf(tx, g.ID).Wanting) > 0
	})
	if err != nil || !due {
		return err
	}
	return m.Store.Update(func(tx *profile.Tx) error {
		return protocol.First(m.postCard(tx, g), m.answerWanting(tx, g))
	})
}

// keepCards is [Members.postDue] for the groups in which nothing is said.
func (m *Members) keepCards() error {
	if m.silent {
		return nil
	}
	list, err := profile.Read(m.Store, joined)
	for _, g := range list {
		err = protocol.First(err, m.postDue(g))
	}
	return err
}

func say[T any](tx *profile.Tx, m *Members, id group.ID, purpose, typ string, object T) error {
	entry, err := groups.Say(tx, m.Outbox, id, purpose, typ, object)
	m.said.Store(entry, true)
	return err
}

// onOutbox has a card that did not get through posted again.
func (m *Members) onOutbox(tx *profile.Tx, e outbox.Entry) {
	if e.Kind != history.Group || !e.State.Final() {
		return
	}
	m.said.Delete(e.ID)
	if e.Purpose == purposeCard && e.State != outbox.TargetAccepted {
		cards.Delete(tx, cardKey(tx, group.ID(e.Chat), m.Account))
	}
}
