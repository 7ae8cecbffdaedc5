package history

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Reaction is all that one account has put on a message. An empty one is kept for its revision.
type Reaction struct {
	From     protocol.AccountID
	Name     string   `json:",omitzero"`
	Emoji    []string `json:",omitzero"`
	Revision int64
	Proof    *group.Proof `json:",omitzero"`
}

// Edit is a new text for a message, from its author.
type Edit struct {
	From     protocol.AccountID
	Text     string
	Markdown bool              `json:",omitzero"`
	Mention  bool              `json:",omitzero"`
	Mentions map[string]string `json:",omitzero"`
	Revision int64
	Proof    *group.Proof `json:",omitzero"`
}

// Edits is what has been said about a message since it was sent. The highest revision wins, with
// a tie-break, so edits give the same result in any order and however often they are applied.
type Edits struct {
	Edit      *Edit      `json:",omitzero"`
	Reactions []Reaction `json:",omitzero"`
	Pin       Pin        `json:",omitzero"`
}

// held keeps edits that overtook their message, by chat number and blinded message ID.
const held = profile.Table[Edits]("message_amendments")

func (c *Chat) heldKey(tx *profile.Tx, id string) profile.Key {
	return append(profile.Number(c.Number), tx.Blind(id)...)
}

// ApplyEdits applies edits to a message of a chat, now or when that arrives.
func ApplyEdits(tx *profile.Tx, chat, id string, a Edits) {
	c, known := GetChat(tx, chat)
	m, stored := Get(tx, id)
	switch {
	case !known || gone(tx, Message{ID: id}):
	case !stored || m.Waiting:
		waiting, _ := held.Get(tx, c.heldKey(tx, id))
		if a.Edit != nil && (waiting.Edit == nil || a.Edit.beats(waiting.Edit.Revision, waiting.Edit.Text)) {
			waiting.Edit = a.Edit
			tx.NoteErased()
		}
		waiting.Reactions, _ = mergeReactions(waiting.Reactions, a.Reactions)
		if a.Pin.Beats(waiting.Pin) {
			waiting.Pin = a.Pin
		}
		held.Put(tx, c.heldKey(tx, id), waiting)
	case m.Chat == chat && m.Notice == "" && m.apply(a):
		Update(tx, m)
	}
}

func (c *Chat) takeHeld(tx *profile.Tx, m *Message) {
	key := c.heldKey(tx, m.ID)
	if a, ok := held.Get(tx, key); ok && !m.Waiting {
		m.apply(a)
		held.Delete(tx, key)
	}
}

func (e *Edit) beats(revision int64, text string) bool {
	return cmp.Or(cmp.Compare(e.Revision, revision), cmp.Compare(e.Text, text)) > 0
}

// apply reports whether it changed the message.
func (m *Message) apply(a Edits) (changed bool) {
	m.Reactions, changed = mergeReactions(m.Reactions, a.Reactions)
	if a.Pin.Beats(m.Pin) {
		m.Pin, changed = a.Pin, true
	}
	switch e := a.Edit; {
	case e == nil || e.From != m.From:
	case e.Proof != nil && m.Proof == nil && e.Revision == m.Revision && e.Text == m.Text: // the user's own, read back
		m.Proof = e.Proof
		return true
	case e.beats(m.Revision, m.Text):
		m.Text, m.Markdown, m.Mention, m.Revision, m.Edited = e.Text, e.Markdown, e.Mention, e.Revision, true
		m.Mentions, m.Proof = e.Mentions, e.Proof
		return true
	}
	return changed
}

// mergeReactions keeps each account's latest, sorted by account.
func mergeReactions(list, news []Reaction) (_ []Reaction, changed bool) {
	for _, r := range news {
		i, found := slices.BinarySearchFunc(list, r, func(a, b Reaction) int { return cmp.Compare(a.From, b.From) })
		if !found {
			list, changed = slices.Insert(list, i, r), true
			continue
		}
		order := cmp.Or(cmp.Compare(r.Revision, list[i].Revision), slices.Compare(r.Emoji, list[i].Emoji))
		if order > 0 || order == 0 && r.Proof != nil && list[i].Proof == nil {
			list[i], changed = r, true
		}
	}
	return list, changed
}

// inherit carries over what has happened to a message, when its host serves it back as it was sent.
func (m *Message) inherit(old Message) {
	m.Reactions, m.ExpiresAt = nil, old.ExpiresAt
	m.apply(old.edits())
}

// edits returns all that has been said about m.
func (m Message) edits() Edits {
	a := Edits{Reactions: m.Reactions, Pin: m.Pin}
	if m.Revision > 0 {
		a.Edit = &Edit{m.From, m.Text, m.Markdown, m.Mention, m.Mentions, m.Revision, m.Proof}
	}
	return a
}

// seenReach bounds the work of one read receipt.
const seenReach = 500

// MarkSeen applies a read receipt: the user's messages up to through have been read.
func MarkSeen(tx *profile.Tx, through Message) {
	chat, _ := GetChat(tx, through.Chat)
	looked := 0
	for place, m := range messages.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Beyond: through.Place.Then(0), Reverse: true}) {
		looked++
		if m.Seen || looked > seenReach {
			return
		}
		if undelivered := m.State == Queued || m.State == Canceled || m.State == Failed; m.Mine && !undelivered {
			m = m.at(tx, place)
			m.Seen = true
			Update(tx, m)
		}
	}
}
