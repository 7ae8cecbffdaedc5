package history

import (
	"bytes"
	"slices"

	"github.com/godwit-im/godwit/client/internal/search"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Trace is what remains of a message that was erased, so that it never comes back.
type Trace struct {
	Chat string
	// State and MayHaveArrived are the last known of a message sent from this device.
	State          SendState `json:",omitzero"`
	MayHaveArrived bool      `json:",omitzero"`
	// Retracted is set if it was deleted for everybody.
	Retracted bool `json:",omitzero"`
}

const traces = profile.Table[Trace]("message_traces") // by blinded ID

// Erased returns the trace of a message, or nil if it was never erased.
func Erased(tx *profile.Tx, id string) *Trace {
	if trace, ok := traces.Get(tx, tx.Blind(id)); ok {
		return &trace
	}
	return nil
}

func gone(tx *profile.Tx, m Message) bool { return traces.Has(tx, tx.Blind(m.ID)) }

// put stores a new message with all of its indexes. The caller saves the chat.
func (c *Chat) put(tx *profile.Tx, m Message, place profile.Key) Message {
	c.takeHeld(tx, &m)
	m.settleMention(tx)
	m.Doc = 0
	if m.Notice == "" {
		m.Doc = search.Add(tx)
		docs.Put(tx, profile.Number(m.Doc), place)
	}
	if !m.ExpiresAt.IsZero() {
		expiries.Put(tx, m.expiryKey(tx), m.ID)
	}
	indexPin(tx, m, place)
	enlist(tx, m, place)
	messages.Put(tx, place, m)
	places.Put(tx, tx.Blind(m.ID), place)
	c.recount(tx, place, m.counts(), m.Mention)
	return m
}

func (c *Chat) add(tx *profile.Tx, m Message, place profile.Key, change ChangeType) {
	m = c.put(tx, m, place)
	c.save(tx)
	if change == ChatChanged {
		m.ID = ""
	} else {
		enterMessage(tx, nil, m)
	}
	Log(tx, Change{Type: change, Chat: c.ID, Message: m.ID, News: m.counts()})
	if change != ChatChanged {
		announceReply(tx, m, place)
	}
}

// replace stores m, at m.Place, instead of the same message as it was.
func (c *Chat) replace(tx *profile.Tx, old, m Message) {
	recounted := false
	m.Doc = old.Doc
	m.settleMention(tx)
	if !bytes.Equal(old.Place, m.Place) {
		recounted = c.recount(tx, old.Place, false, false)
		messages.Delete(tx, old.Place)
		places.Put(tx, tx.Blind(m.ID), m.Place)
		if m.Doc > 0 {
			docs.Put(tx, profile.Number(m.Doc), m.Place)
		}
	}
	if m.Text != old.Text && old.Text != "" && old.Notice == "" {
		tx.NoteErased()
	}
	if removed := old; len(old.Attachments) > 0 { // by an edit of a post
		removed.Attachments = slices.DeleteFunc(slices.Clone(old.Attachments), func(was protocol.ContentReference) bool {
			return slices.ContainsFunc(m.Attachments, func(is protocol.ContentReference) bool { return is.Hash == was.Hash })
		})
		dropFiles(tx, removed, erasedHere)
		if len(removed.Attachments) > 0 {
			tx.NoteErased()
		}
	}
	if m.Doc > 0 && !m.sameWords(old) {
		search.Replace(tx, m.Doc, old.words(), m.words())
	}
	if !m.ExpiresAt.Equal(old.ExpiresAt) {
		expiries.Delete(tx, old.expiryKey(tx))
		if !m.ExpiresAt.IsZero() {
			expiries.Put(tx, m.expiryKey(tx), m.ID)
		}
	}
	if m.Pin != old.Pin {
		unindexPin(tx, old)
		indexPin(tx, m, m.Place)
	}
	if c.recount(tx, m.Place, m.counts(), m.Mention) || recounted {
		c.save(tx)
	}
	messages.Put(tx, m.Place, m)
	enterMessage(tx, &old, m)
	news := m.counts() && m.Mention && !old.Mention && c.Prefs.Level() == NotifyMentions // its arrival was not told
	Log(tx, Change{Type: MessageChanged, Chat: m.Chat, Message: m.ID, News: news})
	relist(tx, old, m)
}

// unindex takes a message out of the indexes that are not kept by chat.
func unindex(tx *profile.Tx, m Message) {
	places.Delete(tx, tx.Blind(m.ID))
	if m.Mention {
		mentionList.Delete(tx, m.mentionKey(tx))
	}
	if docs.Delete(tx, profile.Number(m.Doc)) {
		search.Replace(tx, m.Doc, m.words(), nil)
	}
	if !m.ExpiresAt.IsZero() {
		expiries.Delete(tx, m.expiryKey(tx))
	}
}

// Update stores a message that was read in this transaction and then changed.
func Update(tx *profile.Tx, m Message) {
	chat, known := GetChat(tx, m.Chat)
	if old, stored := messages.Get(tx, m.Place); known && stored {
		old.Place = m.Place
		chat.replace(tx, old, m)
		if bytes.HasPrefix(m.Place, chat.tail()) {
			settleTail(tx, m.Chat)
		}
	}
}

// Delete removes a message, if it is stored. It may be added again.
func Delete(tx *profile.Tx, id string) {
	m, ok := Get(tx, id)
	if !ok {
		return
	}
	if chat, ok := GetChat(tx, m.Chat); ok && chat.recount(tx, m.Place, false, false) {
		chat.save(tx)
	}
	messages.Delete(tx, m.Place)
	unindexPin(tx, m)
	unindex(tx, m)
	Log(tx, Change{Type: MessageDeleted, Chat: m.Chat, Message: id})
	unlist(tx, m)
	settleTail(tx, m.Chat)
}

// Erase removes a message for good, and keeps it out if it has yet to arrive.
func Erase(tx *profile.Tx, chat, id string) { erase(tx, chat, id, erasedHere) }

func erase(tx *profile.Tx, chat, id string, why cause) {
	m, stored := Get(tx, id)
	if stored && m.Chat != chat || !stored && gone(tx, Message{ID: id}) {
		return
	}
	if c, ok := GetChat(tx, chat); ok {
		held.Delete(tx, c.heldKey(tx, id))
	}
	dropFiles(tx, m, why)
	tx.NoteErased()
	Delete(tx, id)
	traces.Put(tx, tx.Blind(id), Trace{Chat: chat, State: m.State, MayHaveArrived: m.MayHaveArrived})
}

// Trail records how the sending of an erased message has ended.
func Trail(tx *profile.Tx, id string, state SendState, mayHaveArrived bool) {
	if trace := Erased(tx, id); trace != nil {
		traces.Put(tx, tx.Blind(id), Trace{trace.Chat, state, mayHaveArrived, trace.Retracted})
	}
}
