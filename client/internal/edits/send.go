package edits

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Sender makes the user's own changes. Those methods that return a string give the ID of the
// outbox entry, or "" if there was nothing to send.
type Sender struct {
	Self   *account.Self
	Outbox *outbox.Outbox
}

// How the outbox lists each object.
var purposes = map[string]string{
	typeEdit: "edit", typeDelete: "deletion", typeReaction: "reaction", typePin: "pin", typeRead: "read receipt", typeTimer: "timer change",
}

var errInChannel = fault.New(fault.NotAllowed, "a channel has no reactions, pins or timer, and a post can be edited only once its host has it")

// maySend refuses an object that cannot go to a chat.
func (s Sender) maySend(chat history.Chat, typ string) error {
	switch {
	case s.Self.State().Dropped && typ != typeRead:
		return account.ErrRemoved
	case chat.Kind == history.Channel:
		return errInChannel
	}
	return protocol.First(chat.CheckWritable(), permitType(chat.Rights, typ))
}

// ChatAbilities returns what this package lets the user do with a chat.
func (s Sender) ChatAbilities(chat history.Chat) (can ability.Set) {
	can.Add(ability.SetTimer, s.maySend(chat, typeTimer) == nil)
	return can
}

// Abilities returns what this package lets the user do with a message.
func (s Sender) Abilities(chat history.Chat, m history.Message) (can ability.Set) {
	may := func(typ string) bool { return s.maySend(chat, typ) == nil }
	can.Add(ability.React, may(typeReaction) && OthersHave(m))
	can.Add(ability.Pin, may(typePin) && OthersHave(m))
	can.Add(ability.Edit, m.Mine && (may(typeEdit) || Unseen(m)))
	can.Add(ability.Delete, m.Mine && !Unseen(m) && (may(typeDelete) || m.State == outbox.Queued) ||
		!m.Mine && chat.Role.Manages() && may(typeDelete) && OthersHave(m))
	return can
}

// OthersHave reports whether m is something said that can be read here, and that the others have or will get.
func OthersHave(m history.Message) bool { return m.Notice == "" && !m.Waiting && !Unseen(m) }

// send applies an object here, and queues it.
func send[T any](s Sender, tx *profile.Tx, chatID, typ string, object T) (string, error) {
	chat, _ := history.GetChat(tx, chatID)
	if err := s.maySend(chat, typ); err != nil {
		return "", err
	}
	doc, err := protocol.Typed(typ, object)
	if err == nil {
		err = Receive(tx, s.Self, From{Chat: chatID, Account: s.Self.Account, Rights: chat.Rights}, doc)
	}
	if err != nil {
		return "", fault.New(fault.BadInput, "%s", session.Explain(err))
	}
	return s.Outbox.Add(tx, outbox.Entry{Chat: chatID, Kind: chat.Kind, Purpose: purposes[typ], Content: doc, Quiet: typ == typeRead}), nil
}

func targetOf(m history.Message) target {
	t := target{From: m.From, LocalID: m.LocalID}
	if t.LocalID == "" && t.MessageID.UnmarshalText([]byte(m.WireID)) != nil {
		t.Sequence, _ = m.Sequence()
	}
	return t
}

func (s Sender) after(revision int64) int64 { return max(revision+1, s.Self.Now().UnixMilli()) }

// Unseen reports whether a message certainly never left this device, and will not.
func Unseen(m history.Message) bool {
	return m.State == outbox.Canceled || m.State == outbox.Failed && !m.MayHaveArrived
}

// Edit replaces the text of the user's message. mentions is whom the new text addresses.
func (s Sender) Edit(tx *profile.Tx, m history.Message, text string, mentions mention.Resolved) (string, error) {
	switch {
	case !m.Mine:
		return "", fault.New(fault.NotAllowed, "only your own messages can be edited")
	case m.Text == text:
		return "", nil
	case Unseen(m): // a retry will send the new text
		m.Text, m.Mentions = text, mentions
		history.Update(tx, m)
		return "", nil
	}
	s.withdraw(tx, m, typeEdit)
	m.Text = text
	return send(s, tx, m.Chat, typeEdit, edit{targetOf(m), s.after(m.Revision), *m.Body(), mention.Encode(mentions)})
}

// Delete erases a message here, and asks everyone who may have it to do the same. It is the user's
// own, or else in a group that they administer.
func (s Sender) Delete(tx *profile.Tx, m history.Message) (string, error) {
	if !m.Mine {
		if chat, _ := history.GetChat(tx, m.Chat); !chat.Role.Manages() || !OthersHave(m) {
			return "", errNotYours
		}
		s.withdraw(tx, m, typeReaction, typePin)
		return send(s, tx, m.Chat, typeDelete, about{targetOf(m)})
	}
	s.Remove(tx, m)
	if Unseen(m) || m.State == outbox.Queued {
		return "", nil
	}
	s.withdraw(tx, m, typeEdit, typeReaction, typePin)
	history.Retract(tx, m.Chat, m.ID)
	return send(s, tx, m.Chat, typeDelete, about{targetOf(m)})
}

// Remove erases a message from this device. One that is still queued is canceled.
func (s Sender) Remove(tx *profile.Tx, m history.Message) {
	if e, ok := outbox.Get(tx, m.ID); ok {
		outbox.Forget(tx, s.Outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn, Reason: "you deleted it"}))
	}
	history.Erase(tx, m.Chat, m.ID)
}

// React puts an emoji on a message, or takes it off.
func (s Sender) React(tx *profile.Tx, m history.Message, emoji string, on bool) (string, error) {
	if !OthersHave(m) {
		return "", fault.New(fault.NotAllowed, "one can react only to a message that others have")
	}
	var mine history.Reaction
	if i := slices.IndexFunc(m.Reactions, func(r history.Reaction) bool { return r.From == s.Self.Account }); i >= 0 {
		mine = m.Reactions[i]
	}
	if slices.Contains(mine.Emoji, emoji) == on {
		return "", nil
	}
	set := slices.DeleteFunc(slices.Clone(mine.Emoji), func(other string) bool { return other == emoji })
	if on {
		set = append(set, emoji)
	}
	s.withdraw(tx, m, typeReaction)
	return send(s, tx, m.Chat, typeReaction, reaction{targetOf(m), s.after(mine.Revision), set})
}

// SetTimer makes a chat's new messages disappear after so many seconds, or stay if that is 0.
func (s Sender) SetTimer(tx *profile.Tx, chat history.Chat, seconds int64) (string, error) {
	if !(history.Timer{Seconds: seconds}).Valid() {
		return "", fault.New(fault.BadInput, "messages can disappear after %d seconds to %d days", history.MinTimer/time.Second, history.MaxTimer/(24*time.Hour))
	}
	if chat.Timer.Seconds == seconds {
		return "", permitType(chat.Rights, typeTimer)
	}
	return send(s, tx, chat.ID, typeTimer, timer{seconds, s.after(chat.Timer.Revision)})
}

// withdraw cancels the queued objects of some types that are about a message; about any, if its ID is empty.
func (s Sender) withdraw(tx *profile.Tx, m history.Message, types ...string) {
	for _, e := range outbox.Unsent(tx, m.Chat) {
		var object about
		if typ, _ := e.Content.Type(); slices.Contains(types, typ) && protocol.Decode(e.Content, &object) == nil && (m.ID == "" || object.Target == targetOf(m)) {
			s.Outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn, Reason: replaced})
		}
	}
}

// onOutbox keeps changes in step with the sending of their message. It is an observer of the outbox.
func (s Sender) onOutbox(tx *profile.Tx, e outbox.Entry) {
	if !e.State.Final() {
		return
	}
	if e.Purpose != "" {
		s.noteUnsent(tx, e)
		return
	}
	if m, stored := history.Get(tx, e.ID); !stored {
		history.Trail(tx, e.ID, e.State, e.MayHaveArrived)
		outbox.Forget(tx, e)
	} else if Unseen(m) { // so an edit must not give its text away
		s.withdraw(tx, m, typeEdit, typeReaction, typePin)
	}
}
