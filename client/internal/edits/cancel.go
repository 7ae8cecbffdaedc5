package edits

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

// replaced is the reason of a change that was withdrawn because the others have no need of it.
const replaced = "a later change replaced it"

// takingBack says, by purpose, what the user can do in the place of canceling a change.
var takingBack = map[string]string{
	purposes[typeEdit]:     "edit the message again; that replaces this edit",
	purposes[typeDelete]:   "the text is erased here, so send it anew if it is to stay",
	purposes[typeReaction]: "change the reaction again; that replaces this one",
	purposes[typePin]:      "pin or unpin the message again; that replaces this change",
	purposes[typeTimer]:    "set the timer again",
}

// MayCancel refuses a queued change. It has been made here already, so without it the two sides would differ.
func MayCancel(e outbox.Entry) error {
	if hint, ok := takingBack[e.Purpose]; ok && e.State == outbox.Queued {
		return fault.New(fault.NotAllowed, "this %s has been made on this device already, so it cannot be canceled", e.Purpose).Try(hint)
	}
	return nil
}

// noteUnsent says in the chat that a change which shows here has not reached the others. In a group
// it is taken back where that can be done: if it has arrived after all, the timeline brings it again.
func (s Sender) noteUnsent(tx *profile.Tx, e outbox.Entry) {
	if _, ok := takingBack[e.Purpose]; !ok || e.State == outbox.TargetAccepted || e.Reason == replaced {
		return
	}
	outcome := " was not delivered, and shows only here: "
	if e.Kind == history.Group && Undo(tx, s.Self, e.Chat, e.Content) {
		outcome = " was not delivered, and is taken back: "
	}
	if e.MayHaveArrived {
		outcome = " may not have been delivered: "
	}
	if _, ok := history.GetChat(tx, e.Chat); ok {
		history.AddNotice(tx, e.Chat, history.NoticeEvent, "Your "+e.Purpose+outcome+e.Reason, s.Self.Now())
	}
}
