package groups

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Compose resolves a message's mentions, and sends the user's nickname ahead of it if someone has joined who has not seen it.
func (m *Groups) Compose(tx *profile.Tx, message *history.Message) error {
	id := group.ID(message.Chat)
	message.Mentions = m.Resolve(tx, message.Chat, message.Text, nil)
	if record, _ := records.Get(tx, keyOf(tx, id)); !record.Reintroduce {
		return nil
	}
	_, err := m.change(tx, id, func(u *update) { u.queueNickname(true) })
	return err
}

// SetNickname queues a change of the user's nickname in a group. An empty one clears it.
func (m *Groups) SetNickname(id group.ID, nickname string) error {
	if err := protocol.CheckOptionalText("the nickname", nickname, protocol.MaxNameSize); err != nil {
		return broken(err)
	}
	g, err := m.edit(id, func(u *update) {
		if u.Shown().active() && u.Nickname != nickname {
			u.Nickname = nickname
			u.queueNickname(false)
		}
	})
	if err == nil && !g.Shown().active() {
		err = fault.New(fault.Refused, "%s", g.Note())
	}
	return err
}

func (u *update) queueNickname(quiet bool) {
	var change group.NicknameUpdate
	u.Reintroduce = false
	if u.Nickname != "" {
		change.Nickname = &u.Nickname
	}
	content := protocol.MustEncode(change).With("$type", protocol.MustEncode(group.TypeNickname))
	u.m.Outbox.Add(u.tx, outbox.Entry{Chat: u.chat, Kind: history.Group, Purpose: "nickname change", Content: content, Quiet: quiet})
}

// Carrier is the outbox's carrier for groups.
type Carrier struct {
	*core.Core
	groups *Groups
}

// NewCarrier returns the carrier for a profile's groups.
func NewCarrier(m *Groups) *Carrier { return &Carrier{m.Core, m} }

// Seal implements [outbox.Carrier].
func (cr *Carrier) Seal(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	id := group.ID(window[0].Chat)
	g, err := cr.groups.get(id)
	var conn *session.Conn
	if err == nil && g.Shown() == Joined && g.Following == nil {
		conn, err = cr.groups.connect(ctx, g.Host)
	}
	// What was written offline must not go out under a key that has been replaced meanwhile.
	if conn != nil && err == nil && !cr.groups.isRead(id, conn) {
		g, err = readInTurn(ctx, cr.groups, id, conn)
	}
	if ev := cr.obstacle(ctx, g, err); ev.Kind != 0 {
		return []outbox.Event{ev}
	}
	var chain *group.KeyChain
	if typ, _ := window[0].Content.Type(); !slices.Contains(cr.groups.Observers.unlocked, typ) {
		var wait string
		head, membership := g.Chain.Head, g.Membership
		g, chain, wait, err = cr.groups.Keeper.chainFor(ctx, g, conn)
		switch {
		case err != nil:
			return []outbox.Event{outbox.Hold(explain(err))}
		case g.Chain.Head != head || g.Membership != membership: // it was read again, and there may be a new obstacle
			return cr.Seal(ctx, window)
		case wait != "":
			return []outbox.Event{{Kind: outbox.Held, Reason: wait}}
		}
	}
	window, err = profile.Read(cr.Store, func(tx *profile.Tx) []outbox.Entry { return hosted.Sealable(tx, conn, window) })
	if err != nil {
		return []outbox.Event{outbox.Hold(err)}
	}
	for _, e := range window {
		events = append(events, cr.seal(e, g, chain, conn))
	}
	return events
}

// obstacle says why nothing can be sealed for a group whose reading ended in err, or returns the zero event.
func (cr *Carrier) obstacle(ctx context.Context, g Group, err error) outbox.Event {
	switch {
	case fault.CodeOf(err) == fault.NotFound:
		return outbox.Event{Kind: outbox.Refused, Reason: err.Error()}
	case err != nil:
		return outbox.Hold(explain(err))
	case !g.Shown().active():
		return outbox.Event{Kind: outbox.Refused, Reason: g.Note()}
	case g.Membership == Pending || g.Following != nil || g.Paused != "" || g.KeyMissing:
		return outbox.Event{Kind: outbox.Held, Reason: g.Note()}
	case g.rotationDue(cr.Account):
		return outbox.Event{Kind: outbox.Held, Reason: "the group's secret is being replaced"}
	}
	switch reason, err := cr.groups.overseer.Hold(ctx, g); {
	case err != nil:
		return outbox.Hold(err)
	case reason != "":
		return outbox.Event{Kind: outbox.Held, Reason: reason}
	}
	return outbox.Event{}
}

// seal makes an entry's attempt: inside the group ratchet, unless chain is nil.
func (cr *Carrier) seal(e outbox.Entry, g Group, chain *group.KeyChain, conn *session.Conn) outbox.Event {
	if err := edits.Permit(g.rightsOf(cr.Account), cr.Account, e.Content); err != nil {
		return outbox.Event{Kind: outbox.Refused, Reason: err.Error()}
	}
	self, plaintext := cr.Self, e.Content
	var secret *protocol.Key32
	err := self.Store.View(func(tx *profile.Tx) (err error) {
		secret = epochAt(tx, g.ID, g.Chain.Epoch).Secret
		if plaintext == nil {
			plaintext, err = contentOf(tx, e.ID, g.Chain.Base)
		}
		return err
	})
	if err == nil && secret == nil {
		return outbox.Event{Kind: outbox.Held, Reason: "waiting for the group's key"}
	}
	now := self.Now()
	header := group.Header{MessageID: protocol.NewMessageID(), Group: g.Chain.ID, Epoch: g.Chain.Epoch, CreatedAt: now.Unix(), Notify: e.Purpose == ""}
	from := group.Sender{Account: self.Account, Device: self.DeviceID}
	if err == nil && chain != nil {
		plaintext, err = chain.Lock(self.Network, rand.Reader, header, from, plaintext)
	}
	var envelope group.Envelope
	if err == nil {
		envelope, err = header.Seal(self.Network, rand.Reader, self.Device, from, *secret, plaintext)
	}
	if session.Lasting(err) {
		return outbox.Event{Kind: outbox.Refused, Reason: session.Explain(err)}
	} else if err != nil {
		return outbox.Hold(err)
	}
	// Past its retention the host would no longer know a repeat.
	kept := time.Duration(min(max(conn.Info.Limits.GroupMessageRetention, 60), int64(outbox.MaxAge/time.Second))) * time.Second
	return outbox.Event{Kind: outbox.Sealed, Attempt: &outbox.Attempt{
		ID: string(header.MessageID), Relay: g.Host, Request: envelope.JSON(), SealedAt: now, Deadline: now.Add(kept),
		ForwardSecret: chain != nil, PostQuantum: chain != nil,
	}}
}

func contentOf(tx *profile.Tx, id string, base int64) (protocol.Doc, error) {
	message, ok := history.Get(tx, id)
	if !ok {
		return nil, protocol.Errorf(protocol.BadRequest, "the message has been deleted")
	}
	content := group.Content{Body: message.Body(), Attachments: message.Attachments, Mentions: mention.Encode(message.Mentions), Identity: message.Identity}
	parent, _ := history.Get(tx, message.ReplyTo)
	if sequence, placed := parent.Sequence(); placed {
		content.SetAnswers(sequence, base)
	}
	return protocol.Typed(group.TypeContent, content)
}

// Submit implements [outbox.Carrier].
func (cr *Carrier) Submit(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	window = hosted.SealedAlike(window, "group_id")
	first := window[0]
	// The record has the host's latest address.
	record, err := profile.Read(cr.Store, func(tx *profile.Tx) Record { return Peek(tx, group.ID(first.Chat)) })
	if err == nil && record.ID == "" {
		return []outbox.Event{{Kind: outbox.Lost, Reason: "the group was removed from this device"}}
	}
	if err == nil && record.Successor != "" && !first.Attempt.Request.Get("group_id").Equal(protocol.MustEncode(record.Successor)) {
		for _, e := range window {
			events = append(events, sendAnew(e))
		}
		return events
	}
	var conn *session.Conn
	if err == nil {
		conn, err = cr.groups.connect(ctx, record.Host)
	}
	if err != nil {
		return []outbox.Event{outbox.Hold(err)}
	}
	sequences, err := hosted.Submit(ctx, conn, group.MethodSend, hostwire.SendToGroup, window, func(r group.Receipt) int64 { return r.Sequence })
	if err != nil {
		return cr.failed(ctx, conn, window, err)
	}
	for i := range sequences {
		sequences[i] += record.Base
		events = append(events, outbox.Event{Kind: outbox.Delivered, Record: func(tx *profile.Tx) {
			cr.place(tx, window[i], sequences[i])
			cr.noteSent(tx, window[i], sequences[i])
			tx.OnCommit(func() { cr.groups.watcher.Nudge(first.Chat) })
		}})
	}
	cr.readIfOvertaken(ctx, conn, first, record.Next, sequences)
	return events
}

// failed returns the events for a window whose first entry the host is not known to have taken.
func (cr *Carrier) failed(ctx context.Context, conn *session.Conn, window []outbox.Entry, err error) []outbox.Event {
	first, ev := window[0], outbox.Failure(err)
	switch code := protocol.CodeOf(err); {
	case code == protocol.ClockSkew && first.State == outbox.SubmissionUnknown:
		// A host looks for a repeat before it looks at the time, so it never had this.
		ev = outbox.Event{Kind: outbox.Undelivered}
	case code == protocol.StateConflict || code == protocol.Forbidden || code == protocol.NotFound:
		ev = cr.judge(ctx, conn, first, err)
	}
	moved := ev.Record != nil // which proves nothing of the old host
	if ev.Kind == outbox.Undelivered && !moved && first.State == outbox.SubmissionUnknown {
		// Every call has had the others behind this one, so the host never took those either.
		return slices.Repeat([]outbox.Event{ev}, len(window))
	}
	return []outbox.Event{ev}
}

// sendAnew is for an entry that was sealed for a host that the group has left. Readers know a
// message that comes twice by its godwit_id.
func sendAnew(e outbox.Entry) outbox.Event {
	return outbox.Event{Kind: outbox.Undelivered, Record: func(tx *profile.Tx) {
		if e.State == outbox.SubmissionUnknown {
			outbox.NoteResent(tx, e.ID)
		}
	}}
}

// place puts a message where its host says that it is. It may never be read back, as the user may
// be out of the group by then. A receipt displaces nothing that the timeline has shown.
func (cr *Carrier) place(tx *profile.Tx, e outbox.Entry, sequence int64) {
	message, ok := history.Get(tx, e.ID)
	if !ok || message.WireID != "" {
		return
	}
	message.WireID = strconv.FormatInt(sequence, 10)
	if _, taken := history.AtSequence(tx, e.Chat, sequence); taken {
		history.Update(tx, message)
	} else {
		history.Insert(tx, message, sequence, cr.Now())
	}
}

// judge reads the timeline to learn why a message was refused. That also settles its entry if an
// earlier try did arrive.
func (cr *Carrier) judge(ctx context.Context, conn *session.Conn, e outbox.Entry, refused error) outbox.Event {
	g, err := readInTurn(ctx, cr.groups, group.ID(e.Chat), conn)
	ev := outbox.Event{Kind: outbox.Refused, Reason: session.Explain(explain(refused))}
	var sent group.Envelope
	switch {
	case errors.Is(err, errMoved):
		return sendAnew(e)
	case err != nil && !session.Lasting(err):
		return outbox.Hold(err)
	case err != nil:
		ev.Reason = session.Explain(explain(err))
	case !g.Membership.active():
		ev.Reason = g.Ended
	case sent.UnmarshalJSON(e.Attempt.Request) == nil && sent.Epoch < g.Chain.Epoch:
		return outbox.Event{Kind: outbox.Undelivered}
	}
	if e.State == outbox.SubmissionUnknown && !g.Chain.Closed { // a closed group's timeline was read to its end
		ev.Kind = outbox.Lost
	}
	return ev
}
