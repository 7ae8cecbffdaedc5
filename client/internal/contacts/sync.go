package contacts

import (
	"cmp"
	"time"

	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The limits of one batch of records.
const (
	batchRecords = 128
	batchBytes   = 128 << 10
)

// share stamps a change to a contact, saves it, and queues it for our other devices.
func (b *Book) share(tx *profile.Tx, p Person) Person { return b.shareAsOf(tx, p, b.self.Now()) }

func record(tx *profile.Tx, p Person) protocol.ContactRecord {
	r := protocol.ContactRecord{Account: p.Account, Status: protocol.ContactDeleted, UpdatedAt: p.UpdatedAt}
	if p.Relation == Active {
		c := credentialsOf(tx, p.Account)
		r.Status, r.Alias, r.Name, r.GrantFrom, r.GrantTo = protocol.ContactActive, p.Alias, p.FirstName, c.GrantFrom, c.GrantTo
		if !c.Card.IsZero() {
			r.Card = protocol.MustEncode(c.Card)
		}
	}
	return r
}

func (b *Book) sendRecords(tx *profile.Tx, list []Person) {
	var records []protocol.Doc
	for _, p := range list {
		if p.UpdatedAt != 0 {
			records = append(records, protocol.MustEncode(record(tx, p)))
		}
	}
	for _, batch := range batches(records) {
		sendQuietly(tx, b, b.self.Account, protocol.TypeContactSync, protocol.ContactSync{Records: batch})
	}
}

func batches(records []protocol.Doc) [][]protocol.Doc {
	const framing = 100 // the object around the records
	var all [][]protocol.Doc
	size := batchBytes
	for _, r := range records {
		if size += len(r) + 1; size > batchBytes-framing || len(all[len(all)-1]) == batchRecords {
			all, size = append(all, nil), len(r)+1
		}
		all[len(all)-1] = append(all[len(all)-1], r)
	}
	return all
}

func (b *Book) onSync(tx *profile.Tx, in inbox.Incoming) error {
	var batch protocol.ContactSync
	if err := protocol.DecodeNullable(in.Content, &batch, func(string) bool { return true }); err != nil {
		return err
	}
	for _, doc := range batch.Records {
		var r protocol.ContactRecord
		if protocol.Decode(doc, &r) == nil && b.concernsUs(r) {
			b.merge(tx, r)
		}
	}
	if batch.RequestSnapshot {
		b.sendRecords(tx, All(tx))
	}
	return nil
}

func (b *Book) concernsUs(r protocol.ContactRecord) bool {
	us := b.self.Account
	return r.Account != us && b.self.Network.CheckAccount(r.Account) == nil && r.UpdatedAt < protocol.MaxInteger &&
		(r.GrantFrom.IsZero() || r.GrantFrom.Grantee == us) && (r.GrantTo.IsZero() || r.GrantTo.Grantor == us)
}

// compareRecords orders two versions of a contact. At the same stamp a deletion wins, and then the
// greater alias, so that all devices choose alike.
func compareRecords(a, b protocol.ContactRecord) int {
	return cmp.Or(cmp.Compare(a.UpdatedAt, b.UpdatedAt), cmp.Compare(a.Status, b.Status), cmp.Compare(a.Alias, b.Alias))
}

func (b *Book) merge(tx *profile.Tx, r protocol.ContactRecord) {
	p := Get(tx, r.Account)
	// A tombstone that comes again says nothing about a request made since.
	if order := compareRecords(r, record(tx, p)); order < 0 || order == 0 && r.Status == protocol.ContactDeleted {
		return
	}
	if p.UpdatedAt = r.UpdatedAt; r.Status == protocol.ContactDeleted {
		b.step(tx, p, event{kind: ownRemoved})
		return
	}
	// A later edit on another device has undone a removal, of which they may have been told.
	undone := p.Relation == Stranger && addresses.Has(tx, tx.Blind(string(p.Account)))
	p, _ = b.advance(p, event{kind: ownKept})
	p.Alias, p.FirstName = r.Alias, cmp.Or(p.FirstName, r.Name)

	network, now, c := b.self.Network, b.self.Now(), credentialsOf(tx, r.Account)
	if c.GrantFrom.IsZero() && c.Devices.IsZero() {
		c.GrantFrom = r.GrantFrom // their relay judges it when it is first used
	} else if !r.GrantFrom.IsZero() {
		c.GrantFrom, _ = c.GrantFrom.Select(network, r.GrantFrom, c.Devices.Current(network, now), now)
	}
	if !r.GrantTo.IsZero() {
		c.GrantTo, _ = c.GrantTo.Select(network, r.GrantTo, b.self.Devices(), now)
	}
	b.takeCardJSON(&c, r.Account, r.Card)

	c.save(tx, r.Account)
	if b.endorse(tx, r.Account) {
		b.shareAsOf(tx, p, time.Time{})
	} else {
		b.save(tx, p)
	}
	if undone && !p.Blocked {
		b.say(tx, p, acceptance)
	}
}

func (b *Book) onDismissed(tx *profile.Tx, in inbox.Incoming) error {
	var who protocol.AccountParams
	if err := protocol.Decode(in.Content, &who); err != nil {
		return err
	}
	if p := Get(tx, who.Account); p.Relation == Asking {
		b.step(tx, p, event{kind: ownRemoved})
	}
	return nil
}
