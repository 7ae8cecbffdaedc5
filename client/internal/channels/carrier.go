package channels

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// Compose refuses a message that is too long to be a post.
func (m *Channels) Compose(_ *profile.Tx, message *history.Message) error {
	_, err := m.sign(*message, channel.ID(message.Chat), protocol.MaxInteger, protocol.MaxInteger)
	return err
}

// sign makes a message a post. It answers the host's sequence replyTo, and earlier if that post is from before a move.
func (m *Channels) sign(message history.Message, wire channel.ID, replyTo, earlier int64) (channel.Post, error) {
	body := channel.PostBody{
		ChannelID: wire,
		MessageID: protocol.NewMessageID(),
		Content:   channel.Content{Body: message.Body(), Attachments: message.Attachments},
		LocalID:   protocol.MustEncode(message.ID),
	}
	if message.Depth > 0 {
		body.Depth = protocol.MustEncode(message.Depth)
	}
	if replyTo > 0 {
		body.ReplyTo = protocol.MustEncode(replyTo)
	}
	if earlier > 0 {
		body.EarlierReply = protocol.MustEncode(earlier)
	}
	p, err := channel.NewPost(m.self.Network, m.self.Device, body)
	return p, tooLong(err)
}

func tooLong(err error) error {
	if protocol.CodeOf(err) == protocol.RequestTooLarge {
		return fault.New(fault.TooLong, "the post is too long: with its signature it must fit in %d bytes", channel.MaxContentSize).Try("send it in parts")
	}
	return err
}

// sequenceOf returns a message's sequence, with its channel's base, or 0.
func sequenceOf(m history.Message) int64 {
	sequence, _ := m.Sequence()
	return sequence
}

// Seal implements [outbox.Carrier].
func (m *Channels) Seal(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	target, err := m.get(channel.ID(window[0].Chat))
	if fault.CodeOf(err) == fault.NotFound {
		return []outbox.Event{{Kind: outbox.Refused, Reason: err.Error()}}
	}
	var conn *session.Conn
	if err == nil {
		conn, err = m.connect(ctx, target.Host)
	}
	if err == nil && !m.isChecked(target.ID(), conn) { // a profile that has gone back may have posted it already
		if unread := m.readToEnd(ctx, conn, target.ID()); !session.Lasting(unread) && fault.CodeOf(unread) != fault.BadRelay {
			err = unread
		}
	}
	if err == nil {
		err = m.self.Store.View(func(tx *profile.Tx) error {
			for _, e := range hosted.Sealable(tx, conn, window) {
				events = append(events, m.seal(tx, conn, target, e))
			}
			return nil
		})
	}
	if err != nil {
		return []outbox.Event{outbox.Hold(err)}
	}
	return events
}

func (m *Channels) seal(tx *profile.Tx, conn *session.Conn, target Channel, e outbox.Entry) outbox.Event {
	message, _ := history.Get(tx, e.ID)
	answered, _ := history.Get(tx, message.ReplyTo)
	replyTo, earlier := target.hostSequence(tx, sequenceOf(answered)), int64(0)
	if sequenceOf(answered) < target.Base {
		earlier = sequenceOf(answered)
	}
	p, err := m.sign(message, target.WireID(), replyTo, earlier)
	if err != nil {
		return outbox.Event{Kind: outbox.Refused, Reason: session.Explain(err)}
	}
	// Past its retention the host would take a repeat for a new post. The margin is for one in flight.
	now, kept := m.self.Now(), retention(conn)
	return outbox.Event{Kind: outbox.Sealed, Attempt: &outbox.Attempt{
		ID: string(p.MessageID), Relay: target.Host, Request: p.JSON(),
		SealedAt: now, Deadline: now.Add(kept - min(kept/10, time.Minute)),
	}}
}

// Submit implements [outbox.Carrier].
func (m *Channels) Submit(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	window = hosted.SealedAlike(window, "channel_id")
	id := channel.ID(window[0].Chat)
	target, err := m.get(id) // it has the host's latest address
	if err == nil && !window[0].Attempt.Request.Get("channel_id").Equal(protocol.MustEncode(target.WireID())) {
		return slices.Repeat([]outbox.Event{{Kind: outbox.Undelivered}}, len(window))
	}
	var conn *session.Conn
	if err == nil {
		conn, err = m.connect(ctx, target.Host)
	}
	if err != nil {
		return []outbox.Event{outbox.Hold(err)}
	}
	sequences, err := hosted.Submit(ctx, conn, channel.MethodPost, hostwire.PostToChannel, window, func(p channel.Posted) int64 { return p.Sequence })
	if err != nil {
		return []outbox.Event{m.failed(ctx, conn, target, window[0], err)}
	}
	for i, sequence := range sequences {
		events = append(events, outbox.Event{Kind: outbox.Delivered, Record: func(tx *profile.Tx) {
			if now, _ := Get(tx, id); now.WireID() == target.WireID() { // else the move has queued it again
				m.begin(tx, target).accepted(window[i].ID, target.Base+sequence)
			}
			tx.OnCommit(func() { m.Nudge(string(id)) })
		}})
	}
	return events
}

// failed returns the event for a post that the host is not known to have taken.
func (m *Channels) failed(ctx context.Context, conn *session.Conn, target Channel, e outbox.Entry, err error) outbox.Event {
	id := target.ID()
	ev := outbox.Failure(err)
	if ev.Kind != outbox.Refused && protocol.ReasonOf(err) != channel.ReasonQuota {
		return ev
	}
	// The timeline says whether the channel was closed or the user dismissed, and settles the entry
	// if an earlier try did arrive.
	ev = outbox.Event{Kind: outbox.Refused, Reason: session.Explain(explain(err))}
	closed := protocol.CodeOf(err) == protocol.StateConflict
	unread := m.readToEnd(ctx, conn, id)
	now, err := m.get(id)
	switch {
	case err != nil:
	case now.leaving() || now.WireID() != target.WireID():
		return outbox.Hold(errMoving)
	case closed && unread != nil && !session.Lasting(unread) && fault.CodeOf(unread) != fault.BadRelay: // it may have moved
		return outbox.Hold(unread)
	case unread == nil && now.Descriptor.CheckWriter(m.self.Account) != nil:
		ev.Reason = session.Explain(now.Descriptor.CheckWriter(m.self.Account))
	}
	if e.State == outbox.SubmissionUnknown { // it may have arrived, and been deleted
		ev.Kind = outbox.Lost
	}
	return ev
}

// accepted notes the host's answer to the user's post. The post takes its place in the chat only
// when it is read from the timeline, which a deletion may forestall.
func (u *update) accepted(id string, sequence int64) {
	hosted.Confirm(u.tx, u.m.outbox, id)
	key := u.key.Then(uint64(sequence))
	known, exists := posts.Get(u.tx, key)
	if m, ok := history.Get(u.tx, id); ok && m.WireID == "" && known.Deleted {
		history.Retract(u.tx, u.chat, id)
	} else if ok && m.WireID == "" && !exists {
		m.WireID = strconv.FormatInt(sequence, 10)
		history.Update(u.tx, m)
		posts.Put(u.tx, key, post{Message: id})
	}
}
