package contacts

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

func newBook(t *testing.T, key *neo.Key, now func() time.Time) *Book {
	log := slog.New(slog.DiscardHandler)
	store := testprofile.Open(t, func(tx *profile.Tx) { account.Seed{Network: protocol.OpenNetwork, Key: key}.Save(tx, now()) })
	c, err := core.New(store, now, log, nil)
	if err != nil {
		t.Fatal(err)
	}
	return New(c, synced.New(c.Self, c.Outbox, c.Inbox, log)).Book
}

var errRolledBack = errors.New("rolled back")

// inAll runs fn in a transaction on each book, and commits none.
func inAll(books []*Book, open []*profile.Tx, fn func([]*profile.Tx)) error {
	if len(open) == len(books) {
		fn(open)
		return errRolledBack
	}
	return books[len(open)].self.Store.Update(func(tx *profile.Tx) error { return inAll(books, append(open, tx), fn) })
}

func TestEditsConvergeInAnyOrderAndByAnyClock(t *testing.T) {
	key, who := neo.GenerateKey(), protocol.OpenNetwork.Account(neo.GenerateKey().Public().ScriptHash())
	now := time.Unix(1_800_000_000, 0)
	var books []*Book
	for range 3 {
		books = append(books, newBook(t, key, func() time.Time { return now }))
	}
	play := func(t *rapid.T, txs []*profile.Tx) {
		var sent []protocol.ContactRecord
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			now = time.Unix(1_800_000_000+rapid.Int64Range(0, 5).Draw(t, "clock"), 0)
			at := rapid.IntRange(0, len(books)-1).Draw(t, "device")
			b, tx := books[at], txs[at]
			switch p, action := Get(tx, who), rapid.IntRange(0, 2).Draw(t, "action"); {
			case action == 0 && len(sent) > 0:
				receiverOf(b).merge(tx, rapid.SampledFrom(sent).Draw(t, "record"))
				continue
			case p.Relation != Active:
				p.Relation = Active
				b.share(tx, p)
			case action == 1:
				b.Remove(tx, who)
			default:
				if err := b.SetAlias(tx, who, rapid.SampledFrom([]string{"", "Bob", "Rob"}).Draw(t, "alias")); err != nil {
					t.Fatal(err)
				}
			}
			sent = append(sent, record(tx, Get(tx, who)))
		}
		want := slices.MaxFunc(sent, compareRecords)
		for at, b := range books {
			for _, r := range rapid.Permutation(sent).Draw(t, "order") {
				receiverOf(b).merge(txs[at], r)
			}
			if got := record(txs[at], Get(txs[at], who)); got.Status != want.Status || got.Alias != want.Alias || got.UpdatedAt != want.UpdatedAt {
				t.Fatalf("device %d ends with %+v, want %+v", at, got, want)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if err := inAll(books, nil, func(txs []*profile.Tx) { play(t, txs) }); !errors.Is(err, errRolledBack) {
			t.Fatal(err)
		}
	})
}

func receiverOf(b *Book) *receiver {
	return &receiver{self: b.self, outbox: b.outbox, inbox: b.inbox, book: b}
}
