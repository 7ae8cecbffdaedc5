package edits

import (
	"fmt"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	errNotYours = fault.New(fault.NotAllowed, "only its author, or a group's administrator, can delete a message for everyone").
			Try("remove it from this device instead")
	errAdminsSetTimer = fault.New(fault.NotAllowed, "only administrators set a group's timer").Try("ask one of them")
)

// Permit refuses what a sender has no right to say. doc is nil for a chat message. Writers ask before
// they queue and before they seal, and every reader asks again.
func Permit(rights history.Rights, sender protocol.AccountID, doc protocol.Doc) error {
	if doc == nil {
		return rights.CheckPost()
	}
	typ, _ := doc.Type()
	var deletion about
	if typ == typeDelete && protocol.Decode(doc, &deletion) == nil && deletion.Target.From != sender && !rights.Role.Manages() {
		return errNotYours
	}
	return permitType(rights, typ)
}

func permitType(rights history.Rights, typ string) error {
	switch {
	case typ == typeEdit || typ == typePin:
		return rights.CheckPost()
	case typ == typeTimer && rights.Role == group.RoleMember:
		return errAdminsSetTimer
	}
	return nil
}

// moderate applies an administrator's deletion of somebody else's message.
func (r receiver) moderate(t target) error {
	id, err := r.resolve(t)
	if err != nil {
		return err
	}
	m, stored := history.Get(r.tx, id)
	switch trace := history.Erased(r.tx, id); {
	case stored && (m.Chat != r.Chat || m.From != t.From || m.Notice != ""):
		return protocol.Errorf(protocol.NotFound, "the chat has no such message")
	case r.Sequence == 0: // the account's other devices keep it until the group has taken the deletion
		history.Erase(r.tx, r.Chat, id)
	case id == t.LocalID && !stored && (trace == nil || trace.Chat != r.Chat):
		history.Retract(r.tx, r.Chat, standIn(r.Chat, id))
	default:
		history.Retract(r.tx, r.Chat, id)
	}
	if r.Label != nil {
		m.Name = r.Label(t.From)
	}
	author := contacts.NameOf(r.tx, t.From, m.Name)
	if t.From == r.self.Account {
		author = "you"
	}
	r.announce(r.deletionNotice(t), "deleted a message from "+author)
	return nil
}

// standIn names a message of the user's own that has yet to arrive. Its real ID is not derived from
// its chat, so whoever could mark that as deleted could keep out an entry of any other.
func standIn(chat, localID string) string { return history.DeriveID(chat, "own", localID) }

// ApplyEarlyDeletion is for a message of the user's own that is about to be stored. An administrator's
// deletion may have overtaken it.
func ApplyEarlyDeletion(tx *profile.Tx, m history.Message) {
	if history.Erased(tx, standIn(m.Chat, m.ID)) != nil {
		history.Retract(tx, m.Chat, m.ID)
	}
}

func (r receiver) deletionNotice(t target) string {
	return history.DeriveID(r.Chat, "deleted", fmt.Sprint(t))
}

// announce says in the chat what the sender did, once for each id.
func (r receiver) announce(id, did string) {
	who := contacts.NameOf(r.tx, r.Account, r.Name)
	if r.Account == r.self.Account {
		who = "You"
	}
	now := r.self.Now()
	history.Append(r.tx, history.Message{ID: id, Chat: r.Chat, Notice: history.NoticeEvent, Text: who + " " + did, SentAt: now}, now)
}

// Undo takes back, as far as it can, a change of the user's that a group has not taken. It reports
// whether nothing of it is left.
func Undo(tx *profile.Tx, self *account.Self, chat string, doc protocol.Doc) (undone bool) {
	r := receiver{tx, self, From{Chat: chat}}
	var t timer
	var deletion about
	var p pin
	switch typ, _ := doc.Type(); {
	case typ == typeTimer && protocol.Decode(doc, &t) == nil:
		history.RevertTimer(r.tx, r.Chat, history.Timer(t))
		return true
	case typ == typePin && protocol.Decode(doc, &p) == nil:
		r.undoPin(p)
		return true
	case typ == typeDelete && protocol.Decode(doc, &deletion) == nil:
		history.Delete(r.tx, r.deletionNotice(deletion.Target))
	}
	return false
}

// RestateTimer tells a group its timer again, for those who have just joined.
func (s Sender) RestateTimer(tx *profile.Tx, chat history.Chat) {
	if t := chat.AgreedTimer(); t.Revision > 0 {
		content, _ := protocol.Typed(typeTimer, timer(t)) // what is stored is valid
		s.Outbox.Add(tx, outbox.Entry{Chat: chat.ID, Kind: chat.Kind, Purpose: "timer for newcomers", Content: content, Quiet: true})
	}
}
