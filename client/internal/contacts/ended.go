package contacts

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// addresses holds, by blinded account, what it takes to tell a former contact that they are one. It
// is no part of a relationship, and is used for nothing else.
const addresses = profile.Table[credentials]("contact_addresses")

// keepAddress moves what is needed of a new stranger's credentials to the addresses.
func keepAddress(tx *profile.Tx, p Person, c credentials) {
	if p.UpdatedAt != 0 && !c.GrantFrom.IsZero() {
		c.GrantTo, c.Invite = protocol.Grant{}, protocol.Invite{}
		addresses.Put(tx, tx.Blind(string(p.Account)), c)
	}
}

// table returns where the means to reach a person are.
func (p Person) table() profile.Table[credentials] {
	if p.Relation == Stranger {
		return addresses
	}
	return keyring
}

func (p Person) reach(tx *profile.Tx) (credentials, bool) {
	return p.table().Get(tx, tx.Blind(string(p.Account)))
}

func (p Person) saveReach(tx *profile.Tx, c credentials) {
	p.table().Put(tx, tx.Blind(string(p.Account)), c)
}

// PurposeResend marks an entry that repeats what its reader could not read.
const PurposeResend = "resend"

// outlastsContact reports whether an entry goes to a former contact too: an ending, or what is shown
// as delivered already.
func outlastsContact(e outbox.Entry) bool {
	return e.Content.Is(protocol.TypeContactEnded) || e.Purpose == PurposeResend
}

// sayEnded tells a person that they are not a contact, and which of their messages were not shown.
// It joins an ending that is still queued, so that a flood of messages does not cause one of answers.
func (b *Book) sayEnded(tx *profile.Tx, p Person, returned []string) {
	if _, ok := p.reach(tx); !ok {
		return
	}
	for _, e := range outbox.Unsent(tx, string(p.Account)) {
		var queued protocol.ContactEnded
		if e.State == outbox.Queued && e.Content.Is(protocol.TypeContactEnded) && protocol.Decode(e.Content, &queued) == nil &&
			len(queued.Returned)+len(returned) <= protocol.MaxReturned {
			returned = append(queued.Returned, returned...)
			b.outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn})
		}
	}
	sendQuietly(tx, b, p.Account, protocol.TypeContactEnded, protocol.ContactEnded{Stamp: p.UpdatedAt, Returned: returned, Several: len(returned) > 0 && b.self.HasOtherDevices()})
}

func notTheirContact(p Person) string {
	return p.Name() + " does not have you as a contact; ask them for a new invite"
}

// onEnded shows nothing by itself: the user learns of it by writing.
func (rc *receiver) onEnded(tx *profile.Tx, in inbox.Incoming) error {
	var ended protocol.ContactEnded
	if err := protocol.Decode(in.Content, &ended); err != nil || in.Own {
		return err
	}
	p, ev := Get(tx, in.Envelope.From), event{kind: theyEnd, stamp: ended.Stamp}
	if next, _ := p.next(ev); next != p.Pair {
		p = rc.book.step(tx, p, ev)
	}
	if p.early() && len(ended.Returned) > 0 { // they have said no, and all that follows would come back too
		p = rc.book.step(tx, p, event{kind: ownRemoved})
	}
	failed := false
	for _, id := range ended.Returned {
		failed = rc.takeBack(tx, p, id, ended.Several) || failed
	}
	if failed {
		history.AddNotice(tx, string(p.Account), history.NoticeEvent,
			"What is marked as failed was turned away by "+p.Name()+", who did not have you as a contact.", rc.self.Now())
	}
	return nil
}

// turnedAway is set for a message that was delivered and turned away, and says whether it may have been shown.
const turnedAway = synced.Kind[bool]("returned") // by message

// takeBack marks one of the user's messages to a person as failed, and reports whether it was not yet.
func (rc *receiver) takeBack(tx *profile.Tx, p Person, id string, mayHaveShown bool) bool {
	m, ok := history.Get(tx, id)
	if !ok || !m.Mine || m.Chat != string(p.Account) || m.State == outbox.Failed || m.State == outbox.Canceled {
		return false
	}
	if e, sending := outbox.Get(tx, id); sending {
		ev := outbox.Event{Kind: outbox.Refused, Reason: notTheirContact(p)}
		if mayHaveShown {
			ev.Kind = outbox.Lost
		}
		rc.outbox.Apply(tx, e, ev)
	} else {
		m.State, m.Reason, m.MayHaveArrived = outbox.Failed, notTheirContact(p), mayHaveShown
		history.Update(tx, m)
		if m.Device == rc.self.DeviceID && rc.self.HasOtherDevices() {
			turnedAway.Put(tx, rc.values, id, mayHaveShown)
		}
	}
	return true
}

// onTurnedAway marks a message that another of the user's devices has had turned away. It reports false
// if that has yet to come.
func (rc *receiver) onTurnedAway(tx *profile.Tx, id string, mayHaveShown bool) bool {
	m, ok := history.Get(tx, id)
	rc.takeBack(tx, Get(tx, protocol.AccountID(m.Chat)), id, mayHaveShown)
	return ok || history.Erased(tx, id) != nil
}
