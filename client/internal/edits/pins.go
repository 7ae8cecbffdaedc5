package edits

import (
	"fmt"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

type pin struct {
	Target   target `json:"target"`
	Revision int64  `json:"revision"`
	Pinned   bool   `json:"pinned"`
}

// Check implements [protocol.Checker].
func (p pin) Check() error { return protocol.Require(p.Revision > 0, "revision must be positive") }

func (p pin) state() history.Pin { return history.Pin{On: p.Pinned, Revision: p.Revision} }

// Pin pins a message for everyone in its chat, or unpins it.
func (s Sender) Pin(tx *profile.Tx, m history.Message, on bool) (string, error) {
	chat, _ := history.GetChat(tx, m.Chat)
	if err := s.maySend(chat, typePin); err != nil {
		return "", err
	}
	pinned := history.Pinned(tx, chat)
	switch {
	case !on && !m.Pin.On || on && history.IsPinned(tx, chat, m):
		return "", nil
	case on && !OthersHave(m):
		return "", fault.New(fault.NotAllowed, "only a message that others have can be pinned")
	case on && len(pinned) == history.MaxPins:
		return "", fault.New(fault.NotAllowed, "a chat has at most %d pinned messages", history.MaxPins).Try("unpin one first")
	}
	revision := m.Pin.Revision
	if len(pinned) > 0 { // so that this one is the latest, whatever the clocks say
		revision = max(revision, pinned[0].Pin.Revision)
	}
	s.withdraw(tx, m, typePin)
	return send(s, tx, m.Chat, typePin, pin{targetOf(m), s.after(revision), on})
}

func (r receiver) pin(p pin) error {
	id, err := r.resolve(p.Target)
	if err != nil {
		return err
	}
	if !history.Plausible(p.Revision, r.self.Now()) {
		return protocol.Errorf(protocol.BadRequest, "the revision lies in the future")
	}
	m, stored := history.Get(r.tx, id)
	if history.Erased(r.tx, id) != nil || stored && (m.Chat != r.Chat || m.Notice != "" || !p.state().Beats(m.Pin)) {
		return nil
	}
	history.ApplyEdits(r.tx, r.Chat, id, history.Edits{Pin: p.state()})
	switch {
	case stored && m.Pin.On == p.Pinned:
	case p.Pinned:
		r.announce(r.pinNotice(p), "pinned a message")
	default:
		r.announce(r.pinNotice(p), "unpinned a message")
	}
	return nil
}

func (r receiver) pinNotice(p pin) string { return history.DeriveID(r.Chat, "pin", fmt.Sprint(p)) }

// undoPin leaves a lower revision, so that the same change counts if it is sent again.
func (r receiver) undoPin(p pin) {
	id, _ := r.resolve(p.Target)
	if m, stored := history.Get(r.tx, id); stored && m.Pin == p.state() {
		m.Pin = history.Pin{On: !p.Pinned, Revision: p.Revision - 1}
		history.Update(r.tx, m)
	}
	history.Delete(r.tx, r.pinNotice(p))
}
