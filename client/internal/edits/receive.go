package edits

import (
	"cmp"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// From is the verified sender of an object, who may write in the chat.
type From struct {
	Chat    string
	Account protocol.AccountID
	// Name is the sender's in a group.
	Name string
	// Rights are the sender's, at Sequence of a group's timeline. That is 0 for what the user has yet to send.
	history.Rights
	Sequence int64
	// Label returns a member's name in a group. It may be nil.
	Label func(protocol.AccountID) string
	// Proof is the object's, in a group that has history on.
	Proof *group.Proof
	// Mentioned reports whether a text mentions the user. It is not called for the user's own.
	Mentioned func(text string, from protocol.AccountID, said mention.Resolved) bool
}

// New has the inbox pass this package's objects to [Receive], and tells a contact the timer again
// whenever they may lack it.
func New(c *core.Core, book *contacts.Book, gate *contacts.Gate) Sender {
	self, in, sender := c.Self, c.Inbox, Sender{c.Self, c.Outbox}
	c.Outbox.Observe(sender.onOutbox)
	handler := gate.Changes(gate.RefuseRemoved(func(tx *profile.Tx, in inbox.Incoming) error {
		from := From{Chat: string(in.Envelope.From), Account: in.Envelope.From}
		from.Mentioned = func(text string, sender protocol.AccountID, _ mention.Resolved) bool {
			return c.MentionedDirectly(text, sender)
		}
		if in.Own {
			from.Chat = string(in.Envelope.To)
		}
		return Receive(tx, self, from, in.Content)
	}))
	for typ := range purposes {
		in.Handle(typ, func(tx *profile.Tx, in inbox.Incoming) error {
			redactHeld(tx, in)
			return handler(tx, in)
		})
	}
	book.OnResendSettings(func(tx *profile.Tx, to protocol.AccountID) {
		if chat, _ := history.GetChat(tx, string(to)); chat.Timer.Revision > 0 {
			_, _ = contacts.Send(tx, book, to, "", typeTimer, timer(chat.Timer)) // what is stored is valid
		}
	})
	return sender
}

// Receive applies an object, and ignores one of another package. Neither order nor repetition changes
// the result. It writes nothing if it fails.
func Receive(tx *profile.Tx, self *account.Self, from From, doc protocol.Doc) error {
	r := receiver{tx, self, from}
	if err := Permit(from.Rights, from.Account, doc); err != nil {
		return err
	}
	switch typ, _ := doc.Type(); typ {
	case typeEdit:
		return decoded(doc, r.edit)
	case typeDelete:
		return decoded(doc, r.delete)
	case typeReaction:
		return decoded(doc, r.react)
	case typePin:
		return decoded(doc, r.pin)
	case typeRead:
		return decoded(doc, r.read)
	case typeTimer:
		return decoded(doc, r.setTimer)
	}
	return nil
}

func decoded[T any](doc protocol.Doc, apply func(T) error) error {
	var object T
	if err := protocol.Decode(doc, &object); err != nil {
		return err
	}
	return apply(object)
}

type receiver struct {
	tx   *profile.Tx
	self *account.Self
	From
}

// resolve returns the ID that the target has in the history, or will have.
func (r receiver) resolve(t target) (string, error) {
	switch {
	case t.LocalID != "" && t.From == r.self.Account:
		return t.LocalID, nil
	case t.LocalID != "" || t.MessageID != "":
		return history.DeriveID(r.Chat, string(t.From), cmp.Or(t.LocalID, string(t.MessageID))), nil
	}
	chat, _ := history.GetChat(r.tx, r.Chat)
	switch m, stored := history.AtSequence(r.tx, r.Chat, t.Sequence); {
	case chat.Kind != history.Group:
	case !stored: // a member may yet pass it on
		return history.IDAtSequence(r.Chat, t.From, t.Sequence), nil
	case m.From == t.From:
		return m.ID, nil
	}
	return "", protocol.Errorf(protocol.NotFound, "the chat has no such message")
}

// own is resolve for what only a message's author may do.
func (r receiver) own(t target) (string, error) {
	if t.From != r.Account {
		return "", protocol.Errorf(protocol.Forbidden, "only its author may edit a message")
	}
	return r.resolve(t)
}

func (r receiver) edit(e edit) error {
	id, err := r.own(e.Target)
	if err != nil {
		return err
	}
	next := history.Edit{From: r.Account, Text: e.Body.Text, Markdown: e.Body.IsMarkdown(), Revision: e.Revision, Proof: r.Proof}
	if said := mention.Decode(e.Mentions); r.Account == r.self.Account {
		next.Mentions = said
	} else {
		next.Mention = r.Mentioned(next.Text, r.Account, said)
	}
	history.ApplyEdits(r.tx, r.Chat, id, history.Edits{Edit: &next})
	return nil
}

func (r receiver) delete(d about) error {
	if d.Target.From != r.Account {
		return r.moderate(d.Target)
	}
	id, err := r.resolve(d.Target)
	if err == nil {
		history.Retract(r.tx, r.Chat, id)
	}
	return err
}

func (r receiver) react(re reaction) error {
	id, err := r.resolve(re.Target)
	if err == nil {
		history.ApplyEdits(r.tx, r.Chat, id, history.Edits{Reactions: []history.Reaction{
			{From: r.Account, Name: r.Name, Emoji: re.Emoji, Revision: re.Revision, Proof: r.Proof},
		}})
	}
	return err
}

func (r receiver) read(receipt about) error {
	id, err := r.resolve(receipt.Target)
	if m, ok := history.Get(r.tx, id); ok && m.Mine && m.Chat == r.Chat && r.Chat == string(r.Account) {
		history.MarkSeen(r.tx, m)
	}
	return err
}

func (r receiver) setTimer(t timer) error {
	by := history.Author{Account: r.Account, Name: r.Name, Mine: r.Account == r.self.Account}
	switch chat, _ := history.GetChat(r.tx, r.Chat); {
	case chat.Kind != history.Group:
		history.SetTimer(r.tx, r.Chat, history.Timer(t), by, r.self.Now())
	case by.Mine && r.Sequence == 0:
		history.ProposeTimer(r.tx, r.Chat, history.Timer(t), r.self.Now())
	default:
		history.AgreeTimer(r.tx, r.Chat, history.Timer(t), by, r.Sequence, r.self.Now())
	}
	return nil
}
