// Package history stores conversations: their messages in order, exact unread counts, open
// requests, and the change log. Every function works inside the caller's transaction, and costs
// the size of its answer, whatever the size of the profile.
package history

import (
	"iter"
	"time"

	"github.com/godwit-im/godwit/client/internal/search"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

// Kind is the kind of a chat.
type Kind string

// The kinds of chat. Groups and channels are hosted: their host gives their messages an order.
const (
	Direct  Kind = "direct"
	Group   Kind = "group"
	Channel Kind = "channel"
)

// Chat is a conversation's summary.
type Chat struct {
	ID   string
	Kind Kind
	Look
	// Number starts the keys of the chat's messages.
	Number uint64
	// Activity is the chat's key in the list, where the highest is first.
	Activity uint64
	ActiveAt time.Time
	Unread   int `json:",omitzero"`
	Mentions int `json:",omitzero"`
	// Sent is the last godwit_seq that this device used here.
	Sent  int64 `json:",omitzero"`
	Prefs Prefs `json:",omitzero"`
	Timer Timer `json:",omitzero"`
	// Agreed is the timer that a group's other members have, while Timer is the user's change on its way.
	Agreed *Timer `json:",omitzero"`
	// TimerSince is the sequence at which a group's timeline gave the agreed timer, if it has.
	TimerSince int64 `json:",omitzero"`
}

// Look is the part of a chat's summary that its feature decides.
type Look struct {
	Name string
	// FirstName is the name first seen, if Name is an alias or has changed since.
	FirstName string `json:",omitzero"`
	// Alias is set if Name is the user's own choice.
	Alias    bool   `json:",omitzero"`
	Note     string `json:",omitzero"`
	ReadOnly bool   `json:",omitzero"`
	Verified bool   `json:",omitzero"`
	// Rights are the user's.
	Rights
	// Team is the chat of the team that this is a room of.
	Team   string `json:",omitzero"`
	IsTeam bool   `json:",omitzero"`
}

// Draft is an unsent message.
type Draft struct{ Text, ReplyTo string }

// Totals are the counts over the whole profile.
type Totals struct{ Unread, UnreadChats, Requests int }

const (
	chats    = profile.Table[Chat]("chats")        // by blinded ID
	activity = profile.Table[string]("chat_order") // activity → chat ID
	drafts   = profile.Table[Draft]("drafts")      // by blinded chat ID
	totals   = profile.Cell[Totals]("totals")
)

// GetChat returns a chat by its ID.
func GetChat(tx *profile.Tx, id string) (Chat, bool) { return chats.Get(tx, tx.Blind(id)) }

// Chats yields the chats, most recently active first.
func Chats(tx *profile.Tx) iter.Seq[Chat] {
	return func(yield func(Chat) bool) {
		for _, id := range activity.Scan(tx, profile.Range{Reverse: true}) {
			if chat, ok := GetChat(tx, id); ok && !yield(chat) {
				return
			}
		}
	}
}

// PutChat creates a chat at the top of the list, or changes its look. A hosted chat that is renamed
// keeps answering to its first name, and not to the new one.
func PutChat(tx *profile.Tx, id string, kind Kind, look Look, now time.Time) {
	chat, ok := GetChat(tx, id)
	if ok && kind != Direct && look.FirstName == "" {
		look.FirstName = chat.FirstName
		if look.FirstName == "" && chat.Name != look.Name {
			look.FirstName = chat.Name
		}
	}
	if ok && chat.Look == look {
		return
	}
	if !ok {
		chat = Chat{ID: id, Kind: kind, Number: chats.Next(tx)}
		chat.raise(tx, now)
		if chat.Number == 1 { // so no message is older than the lists
			listed.Put(tx, listing{Done: true})
		}
	}
	chat.Look = look
	chat.save(tx)
	Log(tx, Change{Type: ChatChanged, Chat: id})
	if !ok {
		takeEarlyTimer(tx, id, now)
	}
}

func (c *Chat) save(tx *profile.Tx) { chats.Put(tx, tx.Blind(c.ID), *c) }

// raise moves the chat to the top of the list.
func (c *Chat) raise(tx *profile.Tx, now time.Time) {
	c.ActiveAt = now
	if c.Activity == 0 || c.Activity != activity.Counter(tx) {
		activity.Delete(tx, profile.Number(c.Activity))
		c.Activity = activity.Next(tx)
		activity.Put(tx, profile.Number(c.Activity), c.ID)
	}
}

// seqFloor is the least godwit_seq that this device uses, once it may have forgotten some that it has.
const seqFloor = profile.Cell[int64]("seq_floor")

// SkipSeqs has every chat's numbering go on above all that a later state of this profile can have used.
func SkipSeqs(tx *profile.Tx, now time.Time) {
	seqFloor.Edit(tx, func(floor *int64) { *floor = max(*floor, now.UnixMilli()) })
}

// NextSeq returns the godwit_seq of this device's next message to a chat.
func NextSeq(tx *profile.Tx, id string) int64 {
	chat, ok := GetChat(tx, id)
	floor, _ := seqFloor.Get(tx)
	chat.Sent = max(chat.Sent+1, floor)
	if ok {
		chat.save(tx)
	}
	return chat.Sent
}

// DeleteChat removes a chat with all of its messages.
func DeleteChat(tx *profile.Tx, id string) {
	chat, ok := GetChat(tx, id)
	if !ok {
		return
	}
	prefix := profile.Number(chat.Number)
	for _, m := range messages.Scan(tx, profile.Range{Prefix: prefix}) {
		if m.Doc > 0 {
			search.Drop(tx, m.Doc)
			docs.Delete(tx, profile.Number(m.Doc)) // so its words are not taken out one by one too
		}
		unindex(tx, m)
		dropFiles(tx, m, erasedHere)
		tx.NoteErased()
	}
	held.Clear(tx, prefix)
	pins.Clear(tx, prefix)
	clearLists(tx, prefix)
	pinned.Delete(tx, prefix)
	messages.Clear(tx, prefix)
	unread.Clear(tx, prefix)
	sequences.Clear(tx, prefix)
	chat.count(tx, -chat.Unread, 0)
	activity.Delete(tx, profile.Number(chat.Activity))
	drafts.Delete(tx, tx.Blind(id))
	chats.Delete(tx, tx.Blind(id))
	Log(tx, Change{Type: ChatChanged, Chat: id})
}

// GetDraft returns a chat's draft. It answers no message that has been erased.
func GetDraft(tx *profile.Tx, chat string) Draft {
	draft, _ := drafts.Get(tx, tx.Blind(chat))
	if draft.ReplyTo != "" && gone(tx, Message{ID: draft.ReplyTo}) {
		draft.ReplyTo = ""
	}
	return draft
}

// PutDraft stores a chat's draft, or removes it if it is empty.
func PutDraft(tx *profile.Tx, chat string, draft Draft) {
	if draft == (Draft{}) {
		drafts.Delete(tx, tx.Blind(chat))
	} else if draft != GetDraft(tx, chat) {
		drafts.Put(tx, tx.Blind(chat), draft)
	}
}

// CheckWritable refuses a chat to which nothing can be sent.
func (c Chat) CheckWritable() error {
	if c.ReadOnly {
		return fault.New(fault.NotAllowed, "nothing can be sent to %s: %s", c.Name, c.Note)
	}
	return nil
}

// The refusals of an ID that is not stored.
var (
	ErrNoChat    = fault.New(fault.NotFound, "there is no such chat")
	ErrNoMessage = fault.New(fault.NotFound, "there is no message with that ID")
)
