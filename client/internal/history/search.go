package history

import (
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/search"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const docs = profile.Table[profile.Key]("message_docs") // number in the search index → place

func atDoc(tx *profile.Tx, doc uint64) (m Message, place profile.Key, ok bool) {
	place, ok = docs.Get(tx, profile.Number(doc))
	if ok {
		m, ok = messages.Get(tx, place)
	}
	return m, place, ok
}

func chatTag(id string) string                 { return search.Tag("in", id) }
func senderTag(from protocol.AccountID) string { return search.Tag("from", string(from)) }

// searchable returns the text and the files' names, a line each.
func (m Message) searchable() string {
	lines := []string{m.Text}
	for _, file := range m.Attachments {
		_, name := file.Media()
		lines = append(lines, name[strings.LastIndexAny(name, `/\`)+1:])
	}
	return strings.Join(lines, "\n")
}

func (m Message) words() []string {
	return append(search.Words(m.searchable()), chatTag(m.Chat), senderTag(m.From))
}

func (m Message) sameWords(other Message) bool {
	return m.Text == other.Text && m.From == other.From &&
		slices.EqualFunc(m.Attachments, other.Attachments, func(a, b protocol.ContentReference) bool { return a.ContentType == b.ContentType })
}

// Index brings the search index up to date, in short transactions. Results never depend on it; their speed does.
func Index(ctx context.Context, store *profile.Store) error {
	for ctx.Err() == nil {
		behind, err := profile.Read(store, search.Behind)
		if !behind || err != nil {
			return err
		}
		err = store.Update(func(tx *profile.Tx) error {
			search.Build(tx, func(doc uint64) []string {
				if m, _, ok := atDoc(tx, doc); ok {
					return m.words()
				}
				return nil
			})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Filter selects messages. Any of Query, Chat and From may be empty, but if all are it selects none.
type Filter struct {
	Query search.Query
	Chat  string
	From  protocol.AccountID
	// Before is the Doc of an earlier result to go on from, or 0.
	Before uint64
}

// Search calls found with each message that matches, in its text and its files' names together, until that
// returns false or ctx ends. The last to be stored comes first.
func Search(ctx context.Context, tx *profile.Tx, f Filter, found func(Message) bool) {
	prefixes := f.Query.Prefixes()
	anyText := len(prefixes) == 0
	if f.Chat != "" {
		prefixes = append(prefixes, chatTag(f.Chat))
	}
	if f.From != "" {
		prefixes = append(prefixes, senderTag(f.From))
	}
	if len(prefixes) == 0 {
		return
	}
	search.Find(tx, prefixes, f.Before, func(doc uint64) bool {
		m, place, ok := atDoc(tx, doc)
		if ok && (f.Chat == "" || m.Chat == f.Chat) && (f.From == "" || m.From == f.From) {
			if anyText || f.Query.Match(m.searchable()) != nil {
				return found(m.at(tx, place))
			}
		}
		return ctx.Err() == nil
	})
}
