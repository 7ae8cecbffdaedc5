package history

import (
	"cmp"
	"iter"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// Prefs is how the user wants a chat shown.
type Prefs struct {
	Muted, Pinned, Archived bool `json:",omitzero"`
	// MentionsOnly counts while the chat is not muted.
	MentionsOnly bool `json:",omitzero"`
	// Stamp is in milliseconds of the clock of the device that chose them.
	Stamp int64 `json:",omitzero"`
}

// Level says which of a chat's messages notify.
type Level string

// The levels.
const (
	NotifyAll      Level = "all"
	NotifyMentions Level = "mentions"
	NotifyNone     Level = "none"
)

// Level returns the chat's level.
func (p Prefs) Level() Level {
	switch {
	case p.Muted:
		return NotifyNone
	case p.MentionsOnly:
		return NotifyMentions
	}
	return NotifyAll
}

const pinned = profile.Table[string]("chat_pins") // chat number → chat ID

func (p Prefs) rank() int {
	return one(p.MentionsOnly)<<3 | one(p.Muted)<<2 | one(p.Pinned)<<1 | one(p.Archived)
}

// MergePrefs stores a chat's preferences if they are the latest, and reports whether they were.
func MergePrefs(tx *profile.Tx, id string, prefs Prefs) bool {
	chat, ok := GetChat(tx, id)
	if !ok || cmp.Or(cmp.Compare(prefs.Stamp, chat.Prefs.Stamp), prefs.rank()-chat.Prefs.rank()) <= 0 {
		return false
	}
	chat.Prefs = prefs
	if prefs.Pinned {
		pinned.Put(tx, profile.Number(chat.Number), id)
	} else {
		pinned.Delete(tx, profile.Number(chat.Number))
	}
	chat.save(tx)
	Log(tx, Change{Type: ChatChanged, Chat: id})
	return true
}

// Listed is [Chats] with the pinned ones first.
func Listed(tx *profile.Tx) iter.Seq[Chat] {
	return func(yield func(Chat) bool) {
		var top []Chat
		for _, id := range pinned.Scan(tx, profile.Range{}) {
			if chat, ok := GetChat(tx, id); ok {
				top = append(top, chat)
			}
		}
		slices.SortFunc(top, func(a, b Chat) int { return cmp.Compare(b.Activity, a.Activity) })
		for _, chat := range top {
			if !yield(chat) {
				return
			}
		}
		for chat := range Chats(tx) {
			if !pinned.Has(tx, profile.Number(chat.Number)) && !yield(chat) {
				return
			}
		}
	}
}
