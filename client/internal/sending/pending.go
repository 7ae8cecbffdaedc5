package sending

import (
	"cmp"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Receipt is what is known of a message's delivery. Package client documents it.
type Receipt struct {
	State          outbox.State
	Reason         string
	MayHaveArrived bool
}

// HeldUp gives a message that waits the reason that holds up its whole chat, unless why is empty.
func HeldUp(r Receipt, why string) Receipt {
	if r.State != "" && !r.State.Final() {
		r.Reason = cmp.Or(why, r.Reason)
	}
	return r
}

// Pending is an entry of the outbox, as the user sees it. Package client documents it.
type Pending struct {
	ID, Chat, Name, Text string
	QueuedAt             time.Time
	Can                  ability.Set
	Receipt
}

// List returns what is unfinished or has failed, oldest first, without housekeeping.
func (s *Sender) List(tx *profile.Tx) (list []Pending) {
	for _, e := range outbox.List(tx) {
		if p, err := s.Pending(tx, e.ID); err == nil && !e.Quiet {
			p.Can = slices.DeleteFunc(e.State.Abilities(), func(a ability.Ability) bool { return a == ability.Cancel && edits.MayCancel(e) != nil })
			list = append(list, p)
		}
	}
	return list
}

// Pending describes an outbox entry, or a message whose entry has gone.
func (s *Sender) Pending(tx *profile.Tx, id string) (Pending, error) {
	m, isMessage := history.Get(tx, id)
	if m.Text == "" && len(m.Attachments) > 0 {
		m.Text = files.Name(m.Attachments[0])
	}
	e, isEntry := outbox.Get(tx, id)
	p := Pending{ID: id, Chat: m.Chat, Text: m.Text, QueuedAt: m.SentAt, Receipt: Receipt{m.State, m.Reason, m.MayHaveArrived}}
	switch trace := history.Erased(tx, id); {
	case isEntry:
		p.Chat, p.Text, p.QueuedAt = e.Chat, cmp.Or(e.Purpose, m.Text), e.QueuedAt
		p.Receipt = Receipt{e.State, e.Reason, e.MayHaveArrived}
	case trace != nil && trace.State != "":
		p.Chat, p.Receipt = trace.Chat, Receipt{State: trace.State, MayHaveArrived: trace.MayHaveArrived}
	case !isMessage || m.State == "":
		return p, fault.New(fault.NotFound, "nothing with that ID was sent from this device")
	}
	chat, _ := history.GetChat(tx, p.Chat)
	p.Receipt = HeldUp(p.Receipt, cmp.Or(s.unreached.Note(tx, p.Chat), s.health.Delay(tx, p.Chat)))
	p.Name = cmp.Or(chat.Name, contacts.NameOf(tx, protocol.AccountID(p.Chat), ""))
	return p, nil
}
