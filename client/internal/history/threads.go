package history

import (
	"bytes"
	"iter"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// A thread is a message, its root, with all that answers it, directly or not. Replies may come before
// what they answer, so the root is only an ID, and two threads join when the message between them arrives.

// link ties a reply to its thread.
type link struct {
	ID, Parent string
	// Above is an ancestor: the root, or what was the root before that joined another thread.
	Above string
	// Gone marks a deleted reply. Its link stays for as long as it holds others in the thread.
	Gone bool `json:",omitzero"`
}

// tally is how many stored replies a root has.
type tally struct {
	Root    string
	Replies int
}

// The keys start with the chat's number, so a reply cannot reach into another chat.
const (
	links   = profile.Table[link]("thread_links")     // then blinded ID
	answers = profile.Table[string]("thread_answers") // then blinded parent and blinded ID → ID
	tallies = profile.Table[tally]("thread_tallies")  // then blinded root
)

// threads are those of one chat.
type threads struct {
	tx   *profile.Tx
	chat profile.Key
}

func threadsAt(tx *profile.Tx, place profile.Key) threads { return threads{tx, place[:8]} }

func (t threads) key(ids ...string) profile.Key {
	key := slices.Clone(t.chat)
	for _, id := range ids {
		key = append(key, t.tx.Blind(id)...)
	}
	return key
}

// climb returns the root above an ID, and the links that lead there.
func (t threads) climb(id string) (root string, path []link) {
	for {
		l, ok := links.Get(t.tx, t.key(id))
		if !ok {
			return id, path
		}
		id, path = l.Above, append(path, l)
	}
}

// root is climb for a transaction that writes. It shortens the way for the next.
func (t threads) root(id string) string {
	root, path := t.climb(id)
	for _, l := range path {
		if l.Above != root {
			l.Above = root
			links.Put(t.tx, t.key(l.ID), l)
		}
	}
	return root
}

// below yields the links of all that answers an ID, directly or not.
func (t threads) below(id string) iter.Seq[link] {
	return func(yield func(link) bool) {
		for parents := []string{id}; len(parents) > 0; parents = parents[1:] {
			for _, reply := range answers.Scan(t.tx, profile.Range{Prefix: t.key(parents[0])}) {
				l, ok := links.Get(t.tx, t.key(reply))
				if !ok || l.Parent != parents[0] {
					continue
				}
				if !yield(l) {
					return
				}
				parents = append(parents, reply)
			}
		}
	}
}

func (t threads) replies(root string) int {
	count, _ := tallies.Get(t.tx, t.key(root))
	return count.Replies
}

func (t threads) count(root string, more int) {
	if sum := t.replies(root) + more; sum > 0 {
		tallies.Put(t.tx, t.key(root), tally{root, sum})
	} else {
		tallies.Delete(t.tx, t.key(root))
	}
}

// join puts a stored reply, with all that answers it, into its parent's thread, unless it is there.
// It returns the root that has gained by that, or "".
func (t threads) join(m Message) string {
	l, linked := links.Get(t.tx, t.key(m.ID))
	if linked && (l.Gone || l.Parent != m.ReplyTo) {
		t.detach(m.ID)
	} else if linked {
		return ""
	}
	if m.ReplyTo == "" {
		return ""
	}
	root := t.root(m.ReplyTo)
	if root == m.ID { // a sender can make messages answer each other in a circle
		return ""
	}
	links.Put(t.tx, t.key(m.ID), link{ID: m.ID, Parent: m.ReplyTo, Above: root})
	answers.Put(t.tx, t.key(m.ReplyTo, m.ID), m.ID)
	t.count(root, 1+t.replies(m.ID))
	tallies.Delete(t.tx, t.key(m.ID))
	return root
}

// detach makes a reply the root of all that answers it. It returns its former root, or "".
func (t threads) detach(id string) string {
	l, linked := links.Get(t.tx, t.key(id))
	if !linked {
		return ""
	}
	root, taken := t.root(id), 0
	for reply := range t.below(id) {
		reply.Above, taken = id, taken+one(!reply.Gone)
		links.Put(t.tx, t.key(reply.ID), reply)
	}
	t.count(id, taken)
	t.count(root, -taken-one(!l.Gone))
	t.unlink(l)
	return root
}

// leave takes a deleted reply out of its thread. It returns the root that has lost it, or "".
func (t threads) leave(m Message) string {
	if m.ReplyTo == "" {
		return ""
	}
	l, linked := links.Get(t.tx, t.key(m.ID))
	if !linked || l.Gone {
		return ""
	}
	root := t.root(m.ID)
	t.count(root, -1)
	if t.answered(m.ID) {
		l.Above, l.Gone = root, true
		links.Put(t.tx, t.key(m.ID), l)
	} else {
		t.unlink(l)
	}
	return root
}

func (t threads) answered(id string) bool {
	return answers.FirstKey(t.tx, profile.Range{Prefix: t.key(id)}) != nil
}

// unlink removes a link, and those of deleted replies that stayed only for it.
func (t threads) unlink(l link) {
	for {
		links.Delete(t.tx, t.key(l.ID))
		answers.Delete(t.tx, t.key(l.Parent, l.ID))
		l, _ = links.Get(t.tx, t.key(l.Parent))
		if !l.Gone || t.answered(l.ID) {
			return
		}
	}
}

// announce logs that a root's count has changed, if it is stored in this chat.
func (t threads) announce(chat, root string) {
	if root == "" {
		return
	}
	if place, _ := places.Get(t.tx, t.tx.Blind(root)); bytes.HasPrefix(place, t.chat) {
		Log(t.tx, Change{Type: MessageChanged, Chat: chat, Message: root})
	}
}

// announceReply is announce for a message that has just been stored.
func announceReply(tx *profile.Tx, m Message, place profile.Key) {
	if m.ReplyTo != "" {
		t := threadsAt(tx, place)
		t.announce(m.Chat, t.root(m.ID))
	}
}

// Replies counts the replies in the thread of which a message is the root. A reply has none of its own.
func Replies(tx *profile.Tx, m Message) int { return threadsAt(tx, m.Place).replies(m.ID) }

// Thread returns the ID of the root of a message's thread, and the thread: the root, if it is stored,
// and then the replies in the chat's order.
func Thread(tx *profile.Tx, m Message) (root string, thread []Message) {
	t := threadsAt(tx, m.Place)
	root, _ = t.climb(m.ID)
	for l := range t.below(root) {
		if reply, ok := Get(tx, l.ID); ok && reply.Chat == m.Chat {
			thread = append(thread, reply)
		}
	}
	slices.SortFunc(thread, func(a, b Message) int { return bytes.Compare(a.Place, b.Place) })
	if first, ok := Get(tx, root); ok && first.Chat == m.Chat {
		thread = slices.Insert(thread, 0, first)
	}
	return root, thread
}
