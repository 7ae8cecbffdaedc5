package contacts

import (
	"bytes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The device that has the account key keeps a sealed list of the contacts on the home relay, so that
// the phrase alone brings them back. The list is in parts, and a change uploads one.

// listing is a person's place in the list, with a digest of what was last queued for it.
type listing struct {
	Account protocol.AccountID
	Digest  []byte
}

// listHome is the relay that holds the list, and when all of it was last queued.
type listHome struct {
	Relay protocol.RelayID `json:",omitzero"`
	At    time.Time
}

const (
	listings = profile.Table[listing]("contact_listings") // by part and blinded account
	listedAt = profile.Cell[listHome]("contact_list_home")

	listRenewal = 100 * 24 * time.Hour
	// partRoom leaves space for the nonce, the tag and the brackets.
	partRoom = protocol.MaxContactListPart - 64
)

// listParts makes and opens the parts of the list.
type listParts struct {
	self   *account.Self
	outbox *outbox.Outbox
}

func (lp *listParts) listKey(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, lp.self.HeldKey().Bytes(), nil, protocol.CapContactList+" "+purpose, chacha20poly1305.KeySize) // fails only for other sizes
	return key
}

func (lp *listParts) listCipher() cipher.AEAD {
	aead, _ := chacha20poly1305.NewX(lp.listKey("seal")) // fails only for other sizes
	return aead
}

// listed returns what the list holds of a person, or nil. A request is not worth keeping.
func listed(tx *profile.Tx, p Person) []byte {
	if p.UpdatedAt == 0 && !p.Blocked && p.Relation != Active {
		return nil
	}
	kept := Exported{Person: Person{Account: p.Account, Pair: Pair{Blocked: p.Blocked}, FirstName: p.FirstName, UpdatedAt: p.UpdatedAt}}
	if p.Relation == Active {
		c := credentialsOf(tx, p.Account)
		kept.Person.Relation, kept.Person.Alias, kept.Person.Verified = Active, p.Alias, p.Verified
		kept.Credentials = credentials{GrantFrom: c.GrantFrom, GrantTo: c.GrantTo}
		kept.Credentials.Relay, _ = Mailbox(tx, p.Account)
	}
	data, _ := json.Marshal(kept) // what is stored can be encoded
	return data
}

// relist queues a person's part of the list if what it holds of them has changed, or if always.
func (lp *listParts) relist(tx *profile.Tx, p Person, always bool) {
	if home, _ := listedAt.Get(tx); lp.self.HeldKey() == nil || home.Relay == "" {
		return
	}
	part := uint64(sha256.Sum256(append(lp.listKey("part"), p.Account...))[0]) % protocol.ContactListParts
	key, data := slices.Concat(profile.Number(part), tx.Blind(string(p.Account))), listed(tx, p)
	digest := sha256.Sum256(data)
	switch old, was := listings.Get(tx, key); {
	case data == nil && !was, bytes.Equal(old.Digest, digest[:]) && !always:
		return
	case data == nil:
		listings.Delete(tx, key)
	default:
		listings.Put(tx, key, listing{p.Account, digest[:]})
	}
	lp.queuePart(tx, int64(part))
}

// queuePart makes sure that a part is still to be sealed. One upload of it may be under way meanwhile.
func (lp *listParts) queuePart(tx *profile.Tx, part int64) {
	var free string
	for _, id := range []string{fmt.Sprint("contact list ", part, "a"), fmt.Sprint("contact list ", part, "b")} {
		if e, taken := outbox.Get(tx, id); !taken {
			free = id
		} else if e.State == outbox.Queued {
			return
		}
	}
	lp.outbox.Add(tx, outbox.Entry{
		ID: free, Chat: uploadKind, Kind: uploadKind, Purpose: "contact list", Quiet: true,
		Content: protocol.MustEncode(protocol.ContactListPart{Number: part}),
	})
}

// sealPart returns a part as it now is. Where there is no room for everybody, contacts come first.
func (lp *listParts) sealPart(tx *profile.Tx, number int64) protocol.ContactListPart {
	var contacts, others [][]byte
	for _, l := range listings.Scan(tx, profile.Range{Prefix: profile.Number(uint64(number))}) {
		if p := Get(tx, l.Account); p.Relation == Active {
			contacts = append(contacts, listed(tx, p))
		} else if data := listed(tx, p); data != nil {
			others = append(others, data)
		}
	}
	size := 0
	all := slices.DeleteFunc(append(contacts, others...), func(data []byte) bool {
		size += len(data) + 1
		return size > partRoom
	})
	part := protocol.ContactListPart{Number: number}
	if len(all) > 0 {
		nonce, plain := protocol.Random(chacha20poly1305.NonceSizeX), slices.Concat([]byte("["), bytes.Join(all, []byte(",")), []byte("]"))
		part.Sealed = lp.listCipher().Seal(slices.Clone(nonce), nonce, plain, []byte{byte(number)})
	}
	return part
}

// openPart returns nobody from a part that was not sealed with this account's key.
func (lp *listParts) openPart(part protocol.ContactListPart) (list []Exported) {
	const n = chacha20poly1305.NonceSizeX
	if len(part.Sealed) < n {
		return nil
	}
	plain, err := lp.listCipher().Open(nil, part.Sealed[:n], part.Sealed[n:], []byte{byte(part.Number)})
	if err != nil || json.Unmarshal(plain, &list) != nil {
		return nil
	}
	return list
}
