package contacts

import (
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Dismiss drops a person's request, or withdraws ours. They are not told.
func (b *Book) Dismiss(tx *profile.Tx, account protocol.AccountID) {
	switch p := Get(tx, account); {
	case p.Relation == Asking:
		if b.self.HasOtherDevices() {
			sendQuietly(tx, b, b.self.Account, protocol.TypeRequestDismissed, protocol.AccountParams{Account: account})
		}
		b.end(tx, p)
	case p.Relation == Asked:
		b.end(tx, p)
	case p.Reconnect:
		p.Reconnect = false
		b.save(tx, p)
	}
}

// Remove ends a contact and leaves a tombstone. For a request it is [Book.Dismiss].
func (b *Book) Remove(tx *profile.Tx, account protocol.AccountID) {
	if p := Get(tx, account); p.Relation == Active {
		p.Relation = Stranger
		b.end(tx, b.share(tx, p))
	} else {
		b.Dismiss(tx, account)
	}
}

// end makes a person a stranger, and withdraws all that is queued for them.
func (b *Book) end(tx *profile.Tx, p Person) {
	if consent, ok := outbox.Get(tx, p.Sent); ok {
		outbox.Forget(tx, consent)
	}
	p.Relation, p.Reconnect, p.Sent = Stranger, false, ""
	b.save(tx, p)
	b.outbox.End(tx, string(p.Account), "they are not a contact")
}

// SetBlocked blocks or unblocks an account. Blocking also drops any request.
func (b *Book) SetBlocked(tx *profile.Tx, account protocol.AccountID, blocked bool) error {
	if account == b.self.Account {
		return fault.New(fault.BadInput, "you cannot block yourself")
	}
	p := Get(tx, account)
	p.Blocked = blocked
	b.save(tx, p)
	if blocked {
		b.Dismiss(tx, account)
		b.outbox.End(tx, string(account), "you blocked them")
	}
	return nil
}

func notAContact(p Person) error { return fault.New(fault.NotAllowed, "%s is not a contact", p.Name()) }

// SetAlias names a contact, or someone whom the user has asked.
func (b *Book) SetAlias(tx *profile.Tx, account protocol.AccountID, alias string) error {
	p := Get(tx, account)
	switch p.Alias = alias; p.Relation {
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

// IsCard reports whether an outbox entry is one that [Book.Announce] queued.
func IsCard(e outbox.Entry) bool {
	typ, _ := e.Content.Type()
	return e.Kind == history.Direct && typ == protocol.TypeContactCard
}
