package direct

import (
	"cmp"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// wireIDs maps a blinded sender and message ID to the ID in the history, for messages that are
// known here by their godwit_id. Other clients reply by message ID.
const wireIDs = profile.Table[string]("direct_wire_ids")

func (c *Carrier) onOutbox(tx *profile.Tx, e outbox.Entry) {
	if e.Kind == history.Direct && e.Purpose == "" && e.State == outbox.Submitting {
		wireIDs.Put(tx, tx.Blind(string(c.self.Account), e.Attempt.ID), e.ID)
	}
}

// localID returns the ID in the history of a message in chat, from what its sender calls it.
func (c *Carrier) localID(chat string, from protocol.AccountID, wire protocol.MessageID, godwitID string) string {
	if from == c.self.Account && godwitID != "" {
		return godwitID
	}
	return history.DeriveID(chat, string(from), cmp.Or(godwitID, string(wire)))
}

func (c *Carrier) onMessage(tx *profile.Tx, in inbox.Incoming) error {
	var message protocol.DirectMessage
	if err := protocol.Decode(in.Content, &message); err != nil {
		return err
	}
	envelope, now := in.Envelope, c.self.Now()
	chat := string(envelope.From)
	if in.Own {
		chat = string(envelope.To)
	}
	m := history.Message{
		ID: c.localID(chat, envelope.From, envelope.MessageID, message.LocalID), Chat: chat,
		From: envelope.From, Device: envelope.FromDevice, Mine: in.Own,
		Identity: message.Identity, WireID: string(envelope.MessageID),
		SentAt: time.Unix(min(max(envelope.CreatedAt, 0), now.Add(protocol.ClockTolerance).Unix()), 0),
		Unread: true, ForwardSecret: in.ForwardSecret, PostQuantum: in.PostQuantum,
	}
	ratchet.NoteWriter(tx, in)
	m.SetBody(message.Body, message.Attachments)
	m.Mention = c.mentioned(m.Text, m.From)
	if message.ReplyTo != nil {
		m.ReplyTo = c.parent(tx, chat, *message.ReplyTo)
	}
	if history.Has(tx, m.ID) { // another attempt at it has arrived
		return nil
	}
	if in.AfterGap && m.Seq > 0 && !history.Follows(tx, m) {
		history.AddNotice(tx, chat, history.NoticeGap, "Messages may be missing here: some expired before they were fetched.", now)
	}
	if history.Append(tx, m, now) && !m.Mine {
		c.inbox.Arrived(tx)
	} else if m.Mine && m.LocalID != "" {
		wireIDs.Put(tx, tx.Blind(string(m.From), m.WireID), m.ID)
	}
	return nil
}

// parent returns the ID of the message that a reply refers to, or "" if that is not of this chat.
func (c *Carrier) parent(tx *profile.Tx, chat string, ref protocol.MessageReference) string {
	if ref.From != c.self.Account && string(ref.From) != chat || len(ref.LocalID) > 64 {
		return ""
	}
	id, ok := wireIDs.Get(tx, tx.Blind(string(ref.From), string(ref.MessageID)))
	if !ok {
		id = c.localID(chat, ref.From, ref.MessageID, ref.LocalID)
	}
	if parent, ok := history.Get(tx, id); ok && parent.Chat != chat {
		return ""
	}
	return id
}
