package edits

import (
	"cmp"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// EditOf returns the edit that doc is, if it is one of m. The caller has verified that m's author wrote doc.
func EditOf(m history.Message, doc protocol.Doc) (history.Edit, bool) {
	var e edit
	typ, _ := doc.Type()
	ok := typ == typeEdit && protocol.Decode(doc, &e) == nil && e.Target == targetOf(m)
	return history.Edit{From: m.From, Text: e.Body.Text, Markdown: ok && e.Body.IsMarkdown(), Revision: e.Revision}, ok
}

// ReactionTo returns the reaction that doc is, if it is one to m. The caller has verified that from wrote doc.
func ReactionTo(m history.Message, from protocol.AccountID, doc protocol.Doc) (history.Reaction, bool) {
	var r reaction
	typ, _ := doc.Type()
	ok := typ == typeReaction && protocol.Decode(doc, &r) == nil && r.Target == targetOf(m)
	return history.Reaction{From: from, Emoji: r.Emoji, Revision: r.Revision}, ok
}

// Change is what a group's member keeps of an edit, a deletion, a reaction, a pin or a timer change.
// It holds nothing that erasing a message must remove.
type Change struct {
	// Edited or Reacted is the ID of the message that has the rest. Any other change is in Object.
	Edited, Reacted string       `json:",omitzero"`
	Object          protocol.Doc `json:",omitzero"`
}

// ChangeOf returns the change that doc is, if it is one.
func ChangeOf(tx *profile.Tx, self *account.Self, chat string, doc protocol.Doc) (c Change, ok bool) {
	var object about
	typ, _ := doc.Type()
	switch {
	case typ == typeDelete || typ == typePin || typ == typeTimer:
		return Change{Object: doc}, true
	case typ != typeEdit && typ != typeReaction || protocol.Decode(doc, &object) != nil:
		return c, false
	}
	id, err := receiver{tx, self, From{Chat: chat}}.resolve(object.Target)
	if typ == typeEdit {
		return Change{Edited: id}, err == nil
	}
	return Change{Reacted: id}, err == nil
}

// Standing returns the proof of an account's edit or reaction as it now stands, or nil.
func (c Change) Standing(tx *profile.Tx, from protocol.AccountID) *group.Proof {
	m, _ := history.Get(tx, cmp.Or(c.Edited, c.Reacted))
	if c.Edited != "" && m.Revision > 0 {
		return m.Proof
	}
	if r, ok := reactionBy(m, from); ok && c.Reacted != "" {
		return r.Proof
	}
	return nil
}

// Again returns the object that says the user's change as it now stands, or nil if its message has gone.
func (c Change) Again(tx *profile.Tx, me protocol.AccountID) protocol.Doc {
	m, _ := history.Get(tx, cmp.Or(c.Edited, c.Reacted))
	doc := c.Object
	if r, ok := reactionBy(m, me); ok && c.Reacted != "" {
		doc, _ = protocol.Typed(typeReaction, reaction{targetOf(m), r.Revision, r.Emoji}) // what is stored is valid
	} else if c.Edited != "" && m.Mine && m.Revision > 0 && m.Text != "" {
		doc, _ = protocol.Typed(typeEdit, edit{targetOf(m), m.Revision, *m.Body(), mention.Encode(m.Mentions)}) // likewise
	}
	return doc
}

func reactionBy(m history.Message, from protocol.AccountID) (history.Reaction, bool) {
	for _, r := range m.Reactions {
		if r.From == from {
			return r, true
		}
	}
	return history.Reaction{}, false
}
