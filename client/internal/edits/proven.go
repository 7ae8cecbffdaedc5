package edits

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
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
