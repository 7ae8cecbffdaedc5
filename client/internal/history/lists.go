package history

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/storage/profile"
)

// The lists are the threads, the user's mentions, and what each chat has shared: its files and links.
// A message that is on none of them costs one look-up here, and no write.

const (
	mentionList = profile.Table[listedMention]("message_mentions") // by blinded ID, as a key is stored in the clear
	shared      = profile.Table[string]("message_shared")          // place → ID
	// listed says how far the messages that were stored without the lists have been entered.
	listed = profile.Cell[listing]("messages_listed")
)

type listedMention struct {
	ID     string
	SentAt int64
	Doc    uint64
}

type listing struct {
	Through profile.Key `json:",omitzero"`
	Done    bool        `json:",omitzero"`
}

func (l listing) covers(place profile.Key) bool {
	return l.Done || bytes.Compare(place, l.Through) <= 0
}

var webAddress = regexp.MustCompile(`(?i)\bhttps?://[^\s<>"\x60\pC\pZ。、，]+`)

// Links returns the web addresses in a text, each once, without the punctuation that follows them.
func Links(text string) (addresses []string) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, address := range webAddress.FindAllString(strings.ReplaceAll(text, "](", " "), -1) {
		address = strings.TrimRight(address, `.,;:!?'*]`)
		for extra := strings.Count(address, ")") - strings.Count(address, "("); extra > 0 && strings.HasSuffix(address, ")"); extra-- {
			address = strings.TrimRight(address[:len(address)-1], ".,")
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (m Message) shares() bool {
	return m.Notice == "" && (len(m.Attachments) > 0 || strings.Contains(m.Text, "://") && webAddress.MatchString(m.Text))
}

func (m Message) mentionKey(tx *profile.Tx) profile.Key { return tx.Blind(m.ID) }

// enlist enters a stored message, if it is not there yet. It returns the root that has gained a reply, or "".
func enlist(tx *profile.Tx, m Message, place profile.Key) string {
	if m.Mention && !mentionList.Has(tx, m.mentionKey(tx)) {
		mentionList.Put(tx, m.mentionKey(tx), listedMention{m.ID, m.SentAt.Unix(), m.Doc})
	}
	if m.shares() && !shared.Has(tx, place) {
		shared.Put(tx, place, m.ID)
	}
	return threadsAt(tx, place).join(m)
}

// relist follows a change to a message.
func relist(tx *profile.Tx, old, m Message) {
	if old.Mention && (!m.Mention || !m.SentAt.Equal(old.SentAt)) {
		mentionList.Delete(tx, old.mentionKey(tx))
	}
	if old.shares() && (!m.shares() || !bytes.Equal(m.Place, old.Place)) {
		shared.Delete(tx, old.Place)
	}
	t := threadsAt(tx, m.Place)
	if m.ReplyTo != old.ReplyTo {
		t.announce(m.Chat, t.detach(m.ID))
	}
	t.announce(m.Chat, enlist(tx, m, m.Place))
}

// unlist follows the deletion of a message. Its mention goes with [unindex].
func unlist(tx *profile.Tx, m Message) {
	if m.shares() {
		shared.Delete(tx, m.Place)
	}
	t := threadsAt(tx, m.Place)
	t.announce(m.Chat, t.leave(m))
}

// clearLists empties the lists that are kept by chat, for one chat or, with no prefix, for all.
func clearLists(tx *profile.Tx, prefix profile.Key) {
	shared.Clear(tx, prefix)
	links.Clear(tx, prefix)
	answers.Clear(tx, prefix)
	tallies.Clear(tx, prefix)
}

// Mentions yields the messages that mention or answer the user, in all chats, newest first.
func Mentions(tx *profile.Tx) iter.Seq[Message] {
	var all []listedMention
	for _, entry := range mentionList.Scan(tx, profile.Range{}) {
		all = append(all, entry)
	}
	slices.SortFunc(all, func(a, b listedMention) int {
		return cmp.Or(cmp.Compare(b.SentAt, a.SentAt), cmp.Compare(b.Doc, a.Doc))
	})
	return func(yield func(Message) bool) {
		for _, entry := range all {
			if m, ok := Get(tx, entry.ID); ok && !yield(m) {
				return
			}
		}
	}
}

// Shared yields a chat's messages that have files or links, newest first.
func Shared(tx *profile.Tx, chat Chat) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for _, id := range shared.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Reverse: true}) {
			if m, ok := Get(tx, id); ok && !yield(m) {
				return
			}
		}
	}
}

// CompleteLists enters the messages that were stored without the lists, in short transactions. It
// goes on from where it was cut short.
func CompleteLists(ctx context.Context, store *profile.Store) error {
	for ctx.Err() == nil {
		done, err := profile.Read(store, func(tx *profile.Tx) bool {
			progress, _ := listed.Get(tx)
			return progress.Done
		})
		if done || err != nil {
			return err
		}
		if err := store.Update(func(tx *profile.Tx) error { listMore(tx, listBatch); return nil }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

const listBatch = 1000

func listMore(tx *profile.Tx, batch int) {
	progress, _ := listed.Get(tx)
	if progress.Done {
		return
	}
	next, told := listing{Done: true}, ""
	for place, m := range messages.Scan(tx, profile.Range{Beyond: progress.Through}) {
		if enlist(tx, m, place) != "" && m.Chat != told {
			told = m.Chat
			Log(tx, Change{Type: ChatChanged, Chat: m.Chat, Merged: true})
		}
		batch--
		if batch == 0 {
			next = listing{Through: place}
			break
		}
	}
	listed.Put(tx, next)
}
