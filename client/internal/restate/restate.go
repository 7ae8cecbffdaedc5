// Package restate gives a group's newcomers its timer and its pinned messages, which the host serves
// only to those who were members when they were set. The device that approves says them again, in the group.
package restate

import (
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	typePins = "godwit.group.pins"
	// objectBytes keeps an object of several messages far below the size of an envelope.
	objectBytes = 64 << 10
)

type pins struct {
	Pins []pinned `json:"pins"`
}

// Check implements [protocol.Checker].
func (p pins) Check() error {
	return protocol.Require(len(p.Pins) <= history.MaxPins, "there are too many pins")
}

// pinned is a pin, with a copy of its message.
type pinned struct {
	Revision    int64                       `json:"revision"`
	From        protocol.AccountID          `json:"from"`
	LocalID     string                      `json:"godwit_id,omitzero"`
	Sequence    int64                       `json:"sequence"`
	SentAt      int64                       `json:"sent_at"`
	Body        *protocol.Body              `json:"body,omitzero"`
	Attachments []protocol.ContentReference `json:"attachments,omitzero"`
	Edited      bool                        `json:"edited,omitzero"`
}

// Check implements [protocol.Checker].
func (p pinned) Check() error {
	return protocol.First(
		protocol.Require(p.Revision > 0 && p.Sequence > 0 && len(p.LocalID) <= 64, "the pin names no message, or has no revision"),
		protocol.CheckContent(p.Body, p.Attachments),
	)
}

// Restater tells and is told for one profile.
type Restater struct {
	*core.Core
	edits edits.Sender
}

// New registers with the groups. It starts nothing.
func New(c *core.Core, observers *groups.Observers, sender edits.Sender) *Restater {
	r := &Restater{c, sender}
	observers.OnOperation(r.onOperation)
	observers.Handle(typePins, r.onPins)
	return r
}

// onOperation queues in the transaction that reads the approval, so a kill loses nothing.
func (r *Restater) onOperation(tx *profile.Tx, op groups.Operation) {
	approval, _ := op.Action.(group.Approval)
	// One who follows a move has both, and is given the changes that were made meanwhile.
	isNew := func(e group.Enrolment) bool {
		_, follows := e.ReadThrough()
		return !follows || !op.Group.Chain.Members[e.Account].Returned
	}
	if op.Sender.Device != r.DeviceID || !slices.ContainsFunc(approval.Members, isNew) {
		return
	}
	chat, ok := history.GetChat(tx, string(op.Group.ID))
	if !ok {
		return
	}
	r.edits.RestateTimer(tx, chat)
	for _, object := range collect(tx, op.Group.Record, chat) {
		if _, err := groups.Say(tx, r.Outbox, op.Group.ID, "pins for newcomers", typePins, object); err != nil {
			r.Log.Warn("a group's pins could not be passed on", "error", protocol.CodeOf(err))
		}
	}
}

// collect returns a chat's pins, in one object unless they are long. Disappearing messages stay out.
func collect(tx *profile.Tx, g groups.Record, chat history.Chat) (objects []pins) {
	var all []pinned
	for _, m := range history.Pinned(tx, chat) {
		sequence, placed := m.Sequence()
		if !placed || !m.ExpiresAt.IsZero() {
			continue
		}
		for i, ref := range m.Attachments {
			m.Attachments[i] = files.Relocated(tx, g, m, ref)
		}
		all = append(all, pinned{m.Pin.Revision, m.From, m.LocalID, sequence, m.SentAt.Unix(), m.Body(), m.Attachments, m.Edited})
	}
	for _, part := range groups.InParts(all, objectBytes) {
		objects = append(objects, pins{part})
	}
	return objects
}

func (r *Restater) onPins(tx *profile.Tx, o groups.Object) error {
	var object pins
	if err := protocol.Decode(o.Content, &object); err != nil {
		return err
	}
	if !o.Role.Manages() {
		return protocol.Errorf(protocol.Forbidden, "only an administrator restates pins")
	}
	chat, joined := string(o.Group.ID), o.Group.Chain.Members[r.Account].Since
	if o.Group.Successor != "" { // the user has come along, and did not join anew by a link
		joined = o.Group.Chain.Members[r.Account].Start()
	}
	for _, p := range object.Pins {
		if !history.Plausible(p.Revision, r.Now()) {
			continue
		}
		id := r.idOf(tx, chat, p)
		// What came while the user was a member is taken only from its author, and nobody is told what they wrote themselves.
		_, taken := history.AtSequence(tx, chat, p.Sequence)
		if _, known := o.Group.Known[p.From]; known && !taken && p.Sequence < joined && p.From != r.Account {
			history.Backfill(tx, copyOf(tx, o, p, id), p.Sequence)
		}
		history.ApplyEdits(tx, chat, id, history.Edits{Pin: history.Pin{On: true, Revision: p.Revision}})
	}
	return nil
}

// idOf returns the ID that a pinned message has in the history, or will have.
func (r *Restater) idOf(tx *profile.Tx, chat string, p pinned) string {
	switch {
	case p.LocalID != "" && p.From == r.Account:
		return p.LocalID
	case p.LocalID != "":
		return history.DeriveID(chat, string(p.From), p.LocalID)
	}
	if m, ok := history.AtSequence(tx, chat, p.Sequence); ok && m.From == p.From {
		return m.ID
	}
	return history.IDAtSequence(chat, p.From, p.Sequence)
}

// copyOf returns a message as an administrator has passed it on. It has no revision, so that any edit by its author counts.
func copyOf(tx *profile.Tx, o groups.Object, p pinned, id string) history.Message {
	m := history.Message{
		ID: id, Chat: string(o.Group.ID), From: p.From, Name: o.Group.OwnName(p.From), Identity: protocol.Identity{LocalID: p.LocalID},
		WireID: strconv.FormatInt(p.Sequence, 10), SentAt: time.Unix(min(max(p.SentAt, 0), o.SentAt.Unix()), 0),
		Edited: p.Edited, Blocked: contacts.Get(tx, p.From).Blocked, PassedOnBy: &history.Author{Account: o.Account, Name: o.Name},
	}
	m.SetBody(p.Body, p.Attachments)
	return m
}

// Redactors takes what has since gone, or been edited, out of pins that wait to be sent.
func (r *Restater) Redactors() outbox.Redactors {
	return outbox.Redactors{typePins: func(tx *profile.Tx, chat string, content protocol.Doc) protocol.Doc {
		var object pins
		_ = protocol.Decode(content, &object) // what is stored is valid
		changed := false
		for i, p := range slices.Backward(object.Pins) {
			switch m, stored := history.Get(tx, r.idOf(tx, chat, p)); {
			case !stored:
				object.Pins, changed = slices.Delete(object.Pins, i, i+1), true
			case p.Body != nil && p.Body.Text != m.Text:
				object.Pins[i].Body, object.Pins[i].Edited, changed = m.Body(), true, true
			}
		}
		if !changed {
			return nil
		}
		content, _ = protocol.Typed(typePins, object) // likewise
		return content
	}}
}
