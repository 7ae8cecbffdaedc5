package contacts

import (
	"cmp"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Via is the group that an open request rests on, in place of an invite that was handed over.
type Via struct {
	Group string
	// Team is set on the user's request to a member of a team. What is written follows it at once.
	Team bool `json:",omitzero"`

	// Claimed is when an incoming request came, in Unix seconds, until its claim has been checked.
	Claimed int64 `json:",omitzero"`
	// GroupName is set once the sender has been found in the group.
	GroupName string `json:",omitzero"`
	// Invited is set if they had asked with an invite before, so that the request stands without the group.
	Invited bool `json:",omitzero"`
}

// Hidden reports whether nothing is known of the person but a claim, so that the user is not shown them.
func (p Person) Hidden() bool {
	return p.Relation == Asking && p.Via.Claimed != 0 && p.Via.GroupName == "" && !p.Via.Invited
}

// early reports whether the user writes under the invite of a person who has yet to answer.
func (p Person) early() bool { return p.Relation == Asked && p.Via.Team }

func (p Person) waiting() bool { return p.Pair.waiting() && !p.early() }

const (
	// claims lists those whose [Via.Claimed] is set, by blinded account.
	claims = profile.Table[protocol.AccountID]("contact_claims")
	// dismissed is set for someone whose request the user has turned down, which leaves no tombstone.
	dismissed = synced.Kind[bool]("dismissed") // by account
)

// settleVia forgets the group once the request is over, and keeps the list of claims.
func (b *Book) settleVia(tx *profile.Tx, p *Person) {
	if p.Relation == Stranger || p.Agreed() && p.Via.Claimed == 0 {
		p.Via = Via{}
	}
	if key := tx.Blind(string(p.Account)); p.Via.Claimed == 0 {
		claims.Delete(tx, key)
	} else if !claims.Has(tx, key) {
		claims.Put(tx, key, p.Account)
		tx.OnCommit(b.claimed.Fire)
	}
}

// takeClaim notes what a consent from someone who is not a contact rests on.
func (p *Person) takeClaim(via *protocol.Via, now time.Time) {
	switch {
	case p.Relation.granted():
	case via == nil:
		p.Via = Via{}
	default:
		p.Via.Invited = p.Via.Invited || p.Relation == Asking && p.Via.Group == ""
		p.Via.Group, p.Via.Claimed = via.Group, cmp.Or(p.Via.Claimed, now.Unix())
	}
}

// Introductions is for requests that rest on a group. Whoever knows the groups checks their claims.
type Introductions struct{ book *Book }

// Claims lists the people whose claim has yet to be checked.
func Claims(tx *profile.Tx) (list []Person) {
	for _, account := range claims.Scan(tx, profile.Range{}) {
		list = append(list, Get(tx, account))
	}
	return list
}

// Claimed fires when there is a new claim.
func (in *Introductions) Claimed() *wake.Signal { return &in.book.claimed }

// Standing is what a group's chain says of someone who has asked in its name.
type Standing struct {
	// Name is what they are to be called here, if they have no name yet.
	Name, GroupName string
	Team            bool
	// Stale is set if the chain could not be read to its end.
	Stale bool
}

// Confirm shows the request of someone who is in the group that they named. In a team it accepts
// them, unless the user has removed or dismissed them before.
func (in *Introductions) Confirm(tx *profile.Tx, p Person, s Standing) {
	b, wasHidden := in.book, p.Hidden()
	p.FirstName, p.Via.GroupName = cmp.Or(p.FirstName, s.Name), s.GroupName
	if !s.Stale {
		p.Via.Claimed = 0
	}
	if p.Relation == Asking && s.Team && !s.Stale && p.UpdatedAt == 0 && !dismissed.Get(tx, string(p.Account)) {
		if _, _, err := b.accept(tx, p); err == nil {
			return
		}
	}
	b.save(tx, p)
	if wasHidden {
		b.inbox.Arrived(tx)
	}
}

// Refuse turns away someone whose claim does not hold, and returns what they have written.
func (in *Introductions) Refuse(tx *profile.Tx, p Person) {
	if p.Relation == Asking && !p.Via.Invited {
		in.book.part(tx, p.Account, weDismiss)
		return
	}
	p.Via = Via{}
	in.book.save(tx, p)
}

// Renew has the user's open request through a group use a newer invite.
func (in *Introductions) Renew(tx *profile.Tx, group string, invite link.Invite) {
	p := Get(tx, invite.Invite.Inviter)
	if p.Relation != Asked || p.Via.Group != group {
		return
	}
	c := credentialsOf(tx, p.Account)
	c.Invite, c.Relay, c.IntroducedAt, c.RefusedAt = invite.Invite, &invite.Relay.RelayHint, "", time.Time{}
	c.save(tx, p.Account)
	in.book.outbox.WakeChat(tx, string(p.Account))
}

// Abandon ends the user's open request through a group, if there is one, and fails what waits for
// it. why follows the person's name.
func (in *Introductions) Abandon(tx *profile.Tx, group string, account protocol.AccountID, why string) {
	b, p := in.book, Get(tx, account)
	if p.Relation != Asked || p.Via.Group != group {
		return
	}
	why = p.Name() + " " + why
	for _, e := range outbox.Unsent(tx, string(account)) {
		if e.State == outbox.Queued && e.Purpose == "" {
			b.outbox.Apply(tx, e, outbox.Event{Kind: outbox.Refused, Reason: why})
		}
	}
	history.AddNotice(tx, string(account), history.NoticeEvent, why+".", b.self.Now())
	b.step(tx, p, event{kind: ownRemoved}) // every device reads the group, and does the same
}
