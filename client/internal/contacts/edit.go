package contacts

import (
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Dismiss drops a person's request, or withdraws ours.
func (b *Book) Dismiss(tx *profile.Tx, account protocol.AccountID) { b.decline(tx, account, weDismiss) }

// Remove ends a contact. For a request it is [Book.Dismiss].
func (b *Book) Remove(tx *profile.Tx, account protocol.AccountID) { b.decline(tx, account, weRemove) }

// decline is [Book.part] as the user's own decision, which no team overrides.
func (b *Book) decline(tx *profile.Tx, account protocol.AccountID, how eventKind) {
	if Get(tx, account).Relation == Asking && !dismissed.Get(tx, string(account)) {
		dismissed.Put(tx, b.values, string(account), true)
	}
	b.part(tx, account, how)
}

// part leaves a tombstone for anybody who may write to the user, and nothing for a mere request.
func (b *Book) part(tx *profile.Tx, account protocol.AccountID, how eventKind) {
	was := Get(tx, account)
	p, say := b.advance(was, event{kind: how})
	switch {
	case p == was:
		return
	case p.Relation == Active: // only a request to them is withdrawn
		b.save(tx, p)
		if e, ok := outbox.Get(tx, p.Sent); ok {
			b.outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn, Reason: "you withdrew it"})
		}
		return
	case was.Relation.granted() || was.Expectant:
		p = b.share(tx, p)
	case b.self.HasOtherDevices():
		sendQuietly(tx, b, b.self.Account, protocol.TypeRequestDismissed, protocol.AccountParams{Account: account})
	}
	b.say(tx, b.end(tx, p), say)
}

// SetBlocked blocks or unblocks an account. Blocking also drops any request.
func (b *Book) SetBlocked(tx *profile.Tx, account protocol.AccountID, blocked bool) error {
	if account == b.self.Account {
		return fault.New(fault.BadInput, "you cannot block yourself")
	}
	p := Get(tx, account)
	if p.Blocked == blocked { // the stamp is new, and another device may have told the relay otherwise
		b.noteBlock(tx, account)
	}
	if !blocked {
		b.step(tx, p, event{kind: weUnblock})
		return nil
	}
	// Every device does this when it hears of the block, so the tombstone takes no time of its own.
	if p.Relation == Asked || p.Expectant {
		p.UpdatedAt = max(p.UpdatedAt, 1)
	}
	b.step(tx, p, event{kind: weBlock})
	b.outbox.End(tx, string(account), "you blocked them")
	return nil
}

func notAContact(p Person) error { return fault.New(fault.NotAllowed, "%s is not a contact", p.Name()) }

// SetAlias names a contact, or someone whom the user has asked.
func (b *Book) SetAlias(tx *profile.Tx, account protocol.AccountID, alias string) error {
	p := Get(tx, account)
	p.Alias = alias
	switch p.Relation {
	case Active:
		b.share(tx, p)
	case Stranger:
		return notAContact(Get(tx, account))
	default:
		b.save(tx, p)
	}
	return nil
}

// SetVerified records whether the user has compared safety numbers with a contact.
func (b *Book) SetVerified(tx *profile.Tx, account protocol.AccountID, verified bool) error {
	p := Get(tx, account)
	if p.Relation != Active {
		return notAContact(p)
	}
	p.Verified = verified
	b.save(tx, p)
	return nil
}

// SafetyNumber returns twelve groups of five digits, the same from both sides. Each half stands for
// one account, whose ID is a hash of the key that vouches for all of its devices.
func SafetyNumber(a, b protocol.AccountID) string {
	var groups []string
	for _, account := range []protocol.AccountID{min(a, b), max(a, b)} {
		sum := sha512.Sum512([]byte("godwit.safety-number.v1\x00" + account))
		for i := range 6 {
			groups = append(groups, fmt.Sprintf("%05d", binary.BigEndian.Uint64(sum[8*i:])%100000))
		}
	}
	return strings.Join(groups, " ")
}

// Announce queues the user's present card and name for everybody who holds a grant.
func (b *Book) Announce(tx *profile.Tx) {
	for _, p := range All(tx) {
		queued := slices.ContainsFunc(outbox.Unsent(tx, string(p.Account)), func(e outbox.Entry) bool {
			return e.State == outbox.Queued && IsCard(e)
		})
		if p.MayWrite() && !queued {
			sendQuietly(tx, b, p.Account, protocol.TypeContactCard, protocol.ContactCard{})
		}
	}
}

// AnnounceNext tells the same people where the user is about to move. If one of them moves at the
// same time, neither's card can reach the other.
func (b *Book) AnnounceNext(tx *profile.Tx, relay protocol.RelayHint) {
	for _, p := range All(tx) {
		if p.Agreed() && !p.Blocked {
			sendQuietly(tx, b, p.Account, protocol.TypeContactCard, protocol.ContactCard{Next: &relay})
		}
	}
}

// IsCard reports whether an outbox entry is one that [Book.Announce] queued.
func IsCard(e outbox.Entry) bool {
	typ, _ := e.Content.Type()
	return e.Kind == history.Direct && typ == protocol.TypeContactCard
}

// Abilities returns what the user can do to the person.
func (p Person) Abilities() (can ability.Set) {
	can.Add(ability.SetAlias, p.Relation != Stranger)
	can.Add(ability.Verify, p.Relation == Active)
	can.Add(ability.RemoveContact, p.Relation != Stranger)
	can.Add(ability.Block, !p.Blocked)
	can.Add(ability.Unblock, p.Blocked)
	return can
}
