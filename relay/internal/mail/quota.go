package mail

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Quotas are in bytes. A message past one is refused; none is ever evicted.
type Quotas struct {
	// Mailbox bounds what others have put in one account's timeline, and Contact
	// what one holder of a grant has.
	Mailbox, Contact int64
	// Strangers bounds what all senders without a grant have put there, and
	// Stranger what one has.
	Strangers, Stranger int64
	// Own bounds an account's sent copies and messages to itself.
	Own int64
	// Outgoing bounds an account's messages that wait for another relay.
	Outgoing int64
}

// reasonMailboxFull marks a rate_limited that lasts until older messages expire.
const reasonMailboxFull protocol.Reason = "mailbox_full"

// usage holds the bytes in each pool, by account and pool name.
const usage = relaystore.Table[int64]("usage")

// pool is a share of an account's storage.
type pool struct {
	name  string
	limit int64
}

const outgoingPool = "outgoing"

func (q Quotas) own() []pool { return []pool{{"own", q.Own}} }

func (q Quotas) incoming(p protocol.DeliverParams) []pool {
	from := string(p.Envelope.From)
	switch {
	case p.Envelope.From == p.Envelope.To:
		return q.own()
	case p.Authorization.Grant.IsZero():
		return []pool{{"stranger " + from, q.Stranger}, {"strangers", q.Strangers}, {"mailbox", q.Mailbox}}
	}
	return []pool{{"contact " + from, q.Contact}, {"mailbox", q.Mailbox}}
}

func charge(tx relaystore.Tx, account protocol.AccountID, p pool, size int) error {
	key := string(account) + "/" + p.name
	used, _, err := usage.Get(tx, key)
	if err != nil {
		return err
	}
	used += int64(size)
	if used > p.limit {
		return protocol.Errorf(protocol.RateLimited, "the relay has no room for this message until older ones expire or are delivered").
			Because(reasonMailboxFull)
	}
	return usage.Put(tx, key, used)
}

func refund(tx relaystore.Tx, account protocol.AccountID, pool string, size int) error {
	key := string(account) + "/" + pool
	used, _, err := usage.Get(tx, key)
	if err != nil {
		return err
	}
	used -= int64(size)
	if used <= 0 {
		return usage.Delete(tx, key)
	}
	return usage.Put(tx, key, used)
}
