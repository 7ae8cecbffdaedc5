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
		size += len(r) + 1
		if size > batchBytes-framing || len(all[len(all)-1]) == batchRecords {
			all, size = append(all, nil), len(r)+1
		}
		all[len(all)-1] = append(all[len(all)-1], r)
	}
	return all
}

func (rc *receiver) onSync(tx *profile.Tx, in inbox.Incoming) error {
	var batch protocol.ContactSync
	if err := protocol.DecodeNullable(in.Content, &batch, func(string) bool { return true }); err != nil {
		return err
	}
	for _, doc := range batch.Records {
		var r protocol.ContactRecord
		if protocol.Decode(doc, &r) == nil && rc.concernsUs(r) {
			rc.merge(tx, r)
		}
	}
	if batch.RequestSnapshot {
		rc.book.sendRecords(tx, All(tx))
	}
	return nil
}

func (rc *receiver) concernsUs(r protocol.ContactRecord) bool {
	us := rc.self.Account
	return r.Account != us && rc.self.Network.CheckAccount(r.Account) == nil && r.UpdatedAt < protocol.MaxInteger &&
		(r.GrantFrom.IsZero() || r.GrantFrom.Grantee == us) && (r.GrantTo.IsZero() || r.GrantTo.Grantor == us)
}

// compareRecords orders two versions of a contact. At the same stamp a deletion wins, and then the
// greater alias, so that all devices choose alike.
func compareRecords(a, b protocol.ContactRecord) int {
	return cmp.Or(cmp.Compare(a.UpdatedAt, b.UpdatedAt), cmp.Compare(a.Status, b.Status), cmp.Compare(a.Alias, b.Alias))
}

func (rc *receiver) merge(tx *profile.Tx, r protocol.ContactRecord) {
	p := Get(tx, r.Account)
	// A tombstone that comes again says nothing about a request made since.
	if order := compareRecords(r, record(tx, p)); order < 0 || order == 0 && r.Status == protocol.ContactDeleted {
		return
	}
	p.UpdatedAt = r.UpdatedAt
	if r.Status == protocol.ContactDeleted {
		rc.book.step(tx, p, event{kind: ownRemoved})
		return
	}
	// A later edit on another device has undone a removal, of which they may have been told.
	undone := p.Relation == Stranger && addresses.Has(tx, tx.Blind(string(p.Account)))
	p, _ = rc.book.advance(p, event{kind: ownKept})
	p.Alias, p.FirstName = r.Alias, cmp.Or(p.FirstName, r.Name)

	network, now, c := rc.self.Network, rc.self.Now(), credentialsOf(tx, r.Account)
	if c.GrantFrom.IsZero() && c.Devices.IsZero() {
		c.GrantFrom = r.GrantFrom // their relay judges it when it is first used
	} else if !r.GrantFrom.IsZero() {
		c.GrantFrom, _ = c.GrantFrom.Select(network, r.GrantFrom, c.Devices.Current(network, now), now)
	}
	if !r.GrantTo.IsZero() {
		c.GrantTo, _ = c.GrantTo.Select(network, r.GrantTo, rc.self.Devices(), now)
	}
	rc.book.takeCardJSON(&c, r.Account, r.Card)

	c.save(tx, r.Account)
	if rc.book.endorse(tx, r.Account) {
		rc.book.shareAsOf(tx, p, time.Time{})
	} else {
		rc.book.save(tx, p)
	}
	if undone && !p.Blocked {
		rc.book.say(tx, p, acceptance)
	}
}

func (rc *receiver) onDismissed(tx *profile.Tx, in inbox.Incoming) error {
	var who protocol.AccountParams
	if err := protocol.Decode(in.Content, &who); err != nil {
		return err
	}
	if p := Get(tx, who.Account); p.Relation == Asking {
		rc.book.step(tx, p, event{kind: ownRemoved})
	}
	return nil
}

// sendAll queues every person's record for the account's other devices.
func (b *Book) sendAll(tx *profile.Tx) { b.sendRecords(tx, All(tx)) }
