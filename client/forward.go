package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Forwarding is how to forward a message.
type Forwarding struct {
	// Key is as in [Outgoing].
	Key string
	// Anyway forwards a message for which there is a [ForwardWarning]. Without it that is [CodeNotAllowed].
	Anyway bool
}

// Forward sends a copy of a message to a chat, as the user's own, under the line "Forwarded from NAME:".
// The name is the author's own, never the user's alias for them. The copy mentions nobody. Its files
// are read as by [Client.ReadFile] and sent anew, so they outlast the original.
func (c *Client) Forward(ctx context.Context, messageID, chat string, how Forwarding) (Message, error) {
	if err := checkText("the key", how.Key); err != nil {
		return Message{}, err
	}
	return call(ctx, c, forwardOp, forwardParams{history.NewID(), messageID, chat, how})
}

var forwardOp = define("message.forward", func(o *owner, ctx context.Context, p forwardParams) (Message, error) {
	if sent, err := core.View(o.Store, func(tx *profile.Tx) (Message, error) { return o.show.messageByID(tx, p.ID) }); err == nil {
		return sent, nil // the same call again
	}
	o.Sending.AskIfRemoved(ctx)
	original, err := core.View(o.Store, func(tx *profile.Tx) (Message, error) { return o.show.toForward(tx, p) })
	if err != nil {
		return Message{}, err
	}
	send := sendParams{ID: p.ID, Chat: p.Chat, Message: Outgoing{Text: prose.Forward(original.Name, original.Text), Markdown: original.Markdown, Key: p.How.Key}}
	if err := checkOutgoing(send.Message); err != nil {
		return Message{}, err
	}
	var sources []files.Sending
	for i, file := range original.Files {
		if slices.ContainsFunc(original.Files[:i], func(other File) bool { return other.Hash == file.Hash }) {
			continue
		}
		attachment := files.Attachment{Message: p.Message, Index: i}
		checked, err := o.Files.Downloads.Open(ctx, attachment)
		if err != nil {
			return Message{}, err
		}
		// The bytes stay the same, as Markdown refers to a file by its hash.
		content := checked.Reader(func(offset int64) ([]byte, error) { return o.Files.Downloads.Part(ctx, attachment, offset) })
		sources = append(sources, files.Sending{Path: file.Name, Size: checked.Size, Content: content})
	}
	var sent Message
	err = o.Files.Attach(sources, func(tx *profile.Tx, attachments []protocol.ContentReference) (_ string, err error) {
		sent, err = o.compose(tx, send, attachments)
		return sent.ID, err
	})
	for i := range sent.Files {
		sent.Files[i].Here = true
	}
	return sent, err
})

type forwardParams struct {
	ID, Message, Chat string
	How               Forwarding
}

// toForward returns the message under its author's own name, if it may go to the chat.
func (pr presenter) toForward(tx *profile.Tx, p forwardParams) (Message, error) {
	m, err := pr.messageByID(tx, p.Message)
	if err != nil {
		return m, err
	}
	from, _ := history.GetChat(tx, m.Chat)
	to, ok := history.GetChat(tx, p.Chat)
	switch warning := ForwardWarning(m, from.Kind, to.Kind); {
	case !ok:
		return m, history.ErrNoChat
	case to.ReadOnly:
		return m, to.CheckWritable()
	case !m.Forwardable():
		return m, &Error{Code: CodeNotAllowed, Message: "only a message that you can read can be forwarded, and no notice"}
	case warning != "" && !p.How.Anyway:
		return m, &Error{Code: CodeNotAllowed, Message: "not forwarded: " + warning}
	}
	if !m.Mine {
		stored, _ := history.Get(tx, m.ID)
		m.Name = cmp.Or(stored.Name, contacts.Get(tx, stored.From).Nickname)
	}
	if protocol.Blank(m.Name) {
		m.Name = "someone"
	}
	return m, nil
}

// Forwardable reports whether m says anything that [Client.Forward] could pass on.
func (m Message) Forwardable() bool { return m.Notice == "" && !m.Blocked && !m.Waiting }

// ForwardWarning says why its author may not expect m to go from one kind of chat to another, or returns "".
func ForwardWarning(m Message, from, to ChatKind) string {
	switch exposed, fleeting := to == Channel && from != Channel, !m.ExpiresAt.IsZero(); {
	case exposed && fleeting:
		return "this message is private and set to disappear, and anyone can read a channel"
	case exposed:
		return "this message is private, and anyone can read a channel"
	case fleeting:
		return "this message is set to disappear, and its copy will outlast it"
	}
	return ""
}

// Preview returns what m says as plain text, for a list or a notification: with no Markdown, with
// Godwit links by name, and "/me waves" as "* Dan waves". It is as unsafe to print as Text.
func (m Message) Preview() string {
	const enough = 4000 // characters, for a long link and a line more
	if m.Notice != "" {
		return m.Text
	}
	return prose.Preview(m.Name, fmt.Sprintf("%.*s", enough, m.Text), m.Markdown)
}

// IsAction reports whether m says what its sender does, as "/me waves" does.
func (m Message) IsAction() bool {
	_, ok := prose.CutAction(m.Text)
	return ok && m.Notice == ""
}
