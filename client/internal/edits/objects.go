// Package edits is what can be said about a message or a chat after the fact, in direct chats and
// groups: edits, deletions, reactions, pins, read receipts and the timer for disappearing messages.
//
// Each is an encrypted object that other Meshline clients ignore. The user's own is applied at once,
// by the same code that applies it elsewhere, and sent through the outbox.
package edits

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/godwit-im/godwit/protocol"
)

const (
	typeEdit     = "godwit.message.edit"
	typeDelete   = "godwit.message.delete"
	typeReaction = "godwit.message.reaction"
	typePin      = "godwit.message.pin"
	typeRead     = "godwit.message.read"
	typeTimer    = "godwit.chat.timer"
)

// maxReactions is how many emoji one account may have on one message.
const maxReactions = 8

// target names a message of the same chat by its sender and one of three names: its godwit_id if it
// has one, and otherwise its message ID in a direct chat or its sequence in a group.
type target struct {
	From      protocol.AccountID `json:"from"`
	LocalID   string             `json:"godwit_id,omitzero"`
	MessageID protocol.MessageID `json:"message_id,omitzero"`
	Sequence  int64              `json:"sequence,omitzero"`
}

// Check implements [protocol.Checker].
func (t target) Check() error {
	return protocol.Require(len(t.LocalID) <= 64 && (t.LocalID != "" || t.MessageID != "" || t.Sequence > 0), "the target names no message")
}

// about is a deletion or a read receipt, and the start of the other objects about a message.
type about struct {
	Target target `json:"target"`
}

type edit struct {
	Target   target        `json:"target"`
	Revision int64         `json:"revision"`
	Body     protocol.Body `json:"body"`
	Mentions protocol.Doc  `json:"godwit_mentions,omitzero"`
}

// Check implements [protocol.Checker].
func (e edit) Check() error { return protocol.Require(e.Revision > 0, "revision must be positive") }

type reaction struct {
	Target   target   `json:"target"`
	Revision int64    `json:"revision"`
	Emoji    []string `json:"emoji"`
}

// Check implements [protocol.Checker].
func (r reaction) Check() error {
	return protocol.First(
		protocol.Require(len(r.Emoji) <= maxReactions, "one person has at most 8 reactions on a message"),
		protocol.Require(!slices.ContainsFunc(r.Emoji, notOneCharacter), "a reaction is one emoji or character"),
		protocol.Require(protocol.Distinct(r.Emoji, func(e string) string { return e }), "a reaction is listed twice"),
	)
}

func notOneCharacter(text string) bool {
	return len(text) > 64 || uniseg.GraphemeClusterCount(text) != 1 || !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.M, unicode.Z, unicode.Cc, unicode.Cf)
	})
}

type timer struct {
	Seconds  int64 `json:"seconds"`
	Revision int64 `json:"revision"`
}
