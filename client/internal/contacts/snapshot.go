package contacts

import (
	"cmp"
	"iter"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Exported is a person on the way to another profile of the same account.
type Exported struct {
	Person      Person
	Credentials credentials      `json:",omitzero"`
	Request     *history.Request `json:",omitzero"`
}

// Export yields the people after a key, tombstones included, without what holds only on this device.
func Export(tx *profile.Tx, after profile.Key) iter.Seq2[profile.Key, Exported] {
	return func(yield func(profile.Key, Exported) bool) {
		for key, p := range people.Scan(tx, profile.Range{Beyond: after}) {
			c, _ := p.reach(tx)
			p.Sent, c.IntroducedAt, c.CheckedAt, c.RefusedAt = "", "", time.Time{}, time.Time{}
			exported := Exported{Person: p, Credentials: c}
			if request, ok := history.GetRequest(tx, string(p.Account)); ok {
				request.Sent, exported.Request = "", &request
			}
			if !yield(key, exported) {
				return
			}
		}
	}
}

// Adopt merges in a person from another profile. The later record wins, so a removal stands, and
// nobody is unblocked. If this device has not signed the person's grant, it does, and tells them.
func (b *Book) Adopt(tx *profile.Tx, theirs Exported) {
	account := theirs.Person.Account
	ours, c := Get(tx, account), credentialsOf(tx, account)
	p := theirs.Person
	switch known := people.Has(tx, tx.Blind(string(account))); {
	case account == b.self.Account:
		return
	case !known:
	case p.Relation == Stranger && (ours.Relation == Asking || ours.Relation == Asked):
		return // a request carries no stamp, and came after the removal
	case p.UpdatedAt > ours.UpdatedAt:
		p.Blocked, p.Sent, p.FirstName = p.Blocked || ours.Blocked, ours.Sent, cmp.Or(p.FirstName, ours.FirstName)
	case ours.Relation == Stranger:
		return
	default:
		p = ours
		if c.Devices.IsZero() { // known only from a shared record, which has no more than the alias
			p.Blocked, p.Verified = p.Blocked || theirs.Person.Blocked, p.Verified || theirs.Person.Verified
		}
	}
	if p.Relation == Stranger {
		keepAddress(tx, p, theirs.Credentials)
		b.end(tx, p)
		return
	}
	c.fill(theirs.Credentials)
	c.save(tx, account)
	if _, listed := history.GetRequest(tx, string(account)); !listed && theirs.Request != nil && p.Relation == theirs.Person.Relation {
		history.MergeRequest(tx, *theirs.Request)
	}
	b.save(tx, p)
	if _, signed := c.GrantTo.Signatures[b.self.DeviceID]; !signed && !c.GrantTo.IsZero() && p.Relation.granted() {
		b.revive(tx, p, c)
	}
}

// fill adds what is missing or older here.
func (c *credentials) fill(theirs credentials) {
	if c.GrantFrom.IsZero() {
		c.GrantFrom = theirs.GrantFrom
	}
	if c.GrantTo.IsZero() {
		c.GrantTo = theirs.GrantTo
	}
	if c.Invite.IsZero() {
		c.Invite = theirs.Invite
	}
	if theirs.Devices.Revision > c.Devices.Revision {
		c.Devices = theirs.Devices
	}
	if !theirs.Card.IsZero() {
		c.takeCard(theirs.Card)
	}
	if c.Card.IsZero() && c.Relay == nil {
		c.Relay = theirs.Relay
	}
}

// revive signs a person's grant with this device and sends it to them, which their grant to us allows
// even when ours is dead. It is dead after a recovery, and then the home may be another one too.
func (b *Book) revive(tx *profile.Tx, p Person, c credentials) {
	network, devices := b.self.Network, b.self.Devices()
	dead := c.GrantTo.Verify(network, devices, b.self.Now()) != nil
	c.GrantTo = c.GrantTo.Endorse(network, b.self.Device).Prune(network, devices)
	if _, signed := c.GrantTo.Signatures[b.self.DeviceID]; !signed { // the device state does not have this device yet
		c.GrantTo = c.GrantTo.Endorse(network, b.self.Device)
	}
	c.save(tx, p.Account)
	if p.Relation == Asked {
		if dead { // they could not answer the first one
			b.askAgain(tx, p)
		}
		return
	}
	if b.self.HasOtherDevices() {
		b.sendRecords(tx, []Person{p})
	}
	b.queue(tx, outbox.Entry{Chat: string(p.Account), Content: c.GrantTo.JSON()})
	if dead && !p.Blocked {
		sendQuietly(tx, b, p.Account, protocol.TypeContactCard, protocol.ContactCard{})
	}
}

// Refresh brings a direct chat that came from another profile into line with its person here.
func (b *Book) Refresh(tx *profile.Tx, account protocol.AccountID) {
	if account != b.self.Account {
		b.save(tx, Get(tx, account))
	}
}
