package contacts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mtibben/confusables"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// byShape lists the people under each shape of their name: the blinded shape, then the blinded account.
	byShape = profile.Table[protocol.AccountID]("people_by_shape")
	// tagged holds, by blinded account, those who share a shape with somebody else.
	tagged = profile.Table[bool]("people_tagged")
)

// Tag returns what tells a person from others whose names look the same, or "" if there are none.
func Tag(tx *profile.Tx, account protocol.AccountID) string {
	if tagged.Has(tx, tx.Blind(string(account))) {
		return account.Short()
	}
	return ""
}

// shapes reduces a name to what a reader takes in. Names look alike if they share a shape. There are
// two, as letter case hides some likenesses (Greek Η and Latin H) and shows others.
func shapes(name string) []string {
	name = norm.NFKD.String(name)
	fold := cases.Fold()
	list := []string{shape(fold.String(name)), shape(fold.String(confusables.Skeleton(name)))}
	return slices.Compact(list)
}

func shape(folded string) string {
	return strings.Map(func(r rune) rune {
		const brailleBlank = '\u2800'
		switch accent := r >= 0x300 && r <= 0x36f; {
		case r == 'i': // which folding has made of I, and that looks like l
			return 'l'
		case accent, r == brailleBlank, unicode.IsSpace(r),
			unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		}
		return unicode.ToLower(r)
	}, confusables.Skeleton(folded))
}

// shapeKeys returns the prefixes that a person is listed under. A stranger's name is shown nowhere,
// unless they were a contact once or are blocked.
func (p Person) shapeKeys(tx *profile.Tx) (keys []profile.Key) {
	if p.Relation != Stranger || p.UpdatedAt != 0 || p.Blocked {
		for _, shape := range shapes(p.Name()) {
			keys = append(keys, tx.Blind("shape", shape))
		}
	}
	return keys
}

// indexName keeps the tags right for a person who is about to be stored.
func indexName(tx *profile.Tx, old, p Person) {
	was, now := old.shapeKeys(tx), p.shapeKeys(tx)
	if slices.EqualFunc(was, now, slices.Equal) {
		return
	}
	for _, key := range was {
		byShape.Delete(tx, slices.Concat(key, tx.Blind(string(p.Account))))
	}
	p.listUnder(tx, now)
	retag(tx, p)
	for _, key := range slices.Concat(was, now) {
		// Among three or more, one more or fewer changes nothing for the others.
		for _, other := range namesakes(tx, key, p.Account, 2) {
			retag(tx, Get(tx, other))
		}
	}
}

func (p Person) listUnder(tx *profile.Tx, keys []profile.Key) {
	for _, key := range keys {
		byShape.Put(tx, slices.Concat(key, tx.Blind(string(p.Account))), p.Account)
	}
}

// namesakes returns up to limit people under a shape, other than account.
func namesakes(tx *profile.Tx, key profile.Key, account protocol.AccountID, limit int) (list []protocol.AccountID) {
	for _, other := range byShape.Scan(tx, profile.Range{Prefix: key}) {
		if other != account {
			list = append(list, other)
			if len(list) == limit {
				break
			}
		}
	}
	return list
}

func (p Person) hasNamesake(tx *profile.Tx) bool {
	return slices.ContainsFunc(p.shapeKeys(tx), func(shape profile.Key) bool { return namesakes(tx, shape, p.Account, 1) != nil })
}

func retag(tx *profile.Tx, p Person) {
	id, key := string(p.Account), tx.Blind(string(p.Account))
	switch shared := p.hasNamesake(tx); {
	case shared == tagged.Has(tx, key):
		return
	case shared:
		tagged.Put(tx, key, true)
	default:
		tagged.Delete(tx, key)
	}
	history.Log(tx, history.Change{Type: history.ContactChanged, Chat: id})
	if _, ok := history.GetChat(tx, id); ok {
		history.Log(tx, history.Change{Type: history.ChatChanged, Chat: id})
	}
}
