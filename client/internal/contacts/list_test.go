package contacts

import (
	"bytes"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

func TestOnlyTheAccountKeyOpensAPartOfTheList(t *testing.T) {
	key, who := neo.GenerateKey(), protocol.OpenNetwork.Account(neo.GenerateKey().Public().ScriptHash())
	b := newBook(t, key, time.Now)
	var part protocol.ContactListPart
	if err := b.self.Store.Update(func(tx *profile.Tx) error {
		listedAt.Put(tx, listHome{Relay: protocol.RelayIDOf(key.Public())})
		b.share(tx, Person{Account: who, Pair: Pair{Relation: Active}})
		err := b.SetAlias(tx, who, "plumber")
		queued := outbox.Unsent(tx, uploadKind)
		if len(queued) != 1 {
			t.Errorf("two changes have queued %d uploads", len(queued))
			return err
		}
		err = protocol.First(err, protocol.Decode(queued[0].Content, &part))
		part = b.parts.sealPart(tx, part.Number)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if got := newBook(t, key, time.Now).parts.openPart(part); len(got) != 1 || got[0].Person.Alias != "plumber" || bytes.Contains(part.Sealed, []byte(who)) {
		t.Errorf("got %+v", got)
	}
	moved, short := protocol.ContactListPart{Number: part.Number ^ 1, Sealed: part.Sealed}, protocol.ContactListPart{Sealed: part.Sealed[:5]}
	if len(newBook(t, neo.GenerateKey(), time.Now).parts.openPart(part))+len(b.parts.openPart(moved))+len(b.parts.openPart(short)) != 0 {
		t.Error("another key, another number or a cut-off part was opened")
	}
}
