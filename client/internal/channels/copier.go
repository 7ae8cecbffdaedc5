package channels

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// copyBatch is how many posts are copied for each commit.
const copyBatch = 50

// original is a post from before a move that has no copy at the present host.
type original struct {
	post
	message  history.Message
	sequence int64
	// answers is the sequence of the post that it replies to, or 0.
	answers int64
}

// copyAll posts the earlier posts again at a channel's present host, oldest first.
func (mv *Mover) copyAll(ctx context.Context, id channel.ID) (err error) {
	for more := true; more; {
		err = mv.inTurn(ctx, id, func(ctx context.Context, c Channel) error {
			more = c.CopyFrom > 0 && c.Moving == nil
			if !more {
				return nil
			}
			return mv.copySome(ctx, c)
		})
		if err != nil && !waitedOut(ctx, err) {
			return err
		}
	}
	return nil
}

func (mv *Mover) copySome(ctx context.Context, c Channel) error {
	conn, err := mv.m.connect(ctx, c.Host)
	if err == nil {
		err = mv.m.readToEnd(ctx, conn, c.ID()) // which shows what has been copied
	}
	if err != nil {
		return err
	}
	batch, err := profile.Read(mv.m.self.Store, c.uncopied)
	if err != nil {
		return err
	}
	next := int64(0)
	for _, o := range batch {
		err := mv.copyOne(ctx, conn, c, o)
		if protocol.ReasonOf(err) == channel.ReasonQuota {
			return mv.m.change(c.ID(), func(u *update) {
				u.CopyFrom = 0
				u.announce(0, history.NoticeGap, "the new host has no room for all of the earlier posts")
			})
		}
		if session.Lasting(err) && protocol.CodeOf(err) != protocol.StateConflict { // a conflict is with an earlier try's copy
			mv.m.log.Warn("a post could not be copied to its channel's new host", "error", session.Explain(err))
		} else if err != nil && !session.Lasting(err) {
			return err
		}
		next = o.sequence + 1
	}
	if err := mv.step("channel-copy-done"); err != nil {
		return err
	}
	return mv.m.change(c.ID(), func(u *update) { u.CopyFrom = next })
}

func (c Channel) uncopied(tx *profile.Tx) (batch []original) {
	key := keyOf(tx, c.ID())
	for at, p := range posts.Scan(tx, profile.Range{Prefix: key, Beyond: key.Then(uint64(c.CopyFrom - 1))}) {
		sequence := int64(at.Last())
		if sequence >= c.Base || len(batch) == copyBatch {
			break
		}
		if m, stored := history.Get(tx, p.Message); stored && p.Copy < c.Base {
			answered, _ := history.Get(tx, m.ReplyTo)
			batch = append(batch, original{p, m, sequence, sequenceOf(answered)})
		}
	}
	return batch
}

func (mv *Mover) copyOne(ctx context.Context, conn *session.Conn, c Channel, o original) error {
	self := mv.m.self
	if err := mv.step("channel-copy"); err != nil {
		return err
	}
	attachments, err := mv.files.Rehost(ctx, o.message)
	if err != nil {
		return err
	}
	body := channel.PostBody{
		ChannelID: c.WireID(), MessageID: channel.DeriveMessageID(self.Network, c.WireID(), "copy", o.sequence),
		Content: channel.Content{Body: o.message.Body(), Attachments: attachments}, LocalID: protocol.MustEncode(o.Message),
	}
	about := channel.Copy{
		Sequence: o.sequence, Author: o.message.From, AcceptedAt: o.message.SentAt.Unix(),
		MessageID: o.MessageID, Edited: o.message.Edited,
	}
	if o.State != nil {
		body.Body, body.LocalID = o.State.Body, o.State.LocalID()
	}
	if o.message.Depth > 0 {
		body.Depth = protocol.MustEncode(o.message.Depth)
	}
	if o.answers > 0 {
		body.EarlierReply = protocol.MustEncode(o.answers)
	}
	var p channel.Post
	for _, proof := range []*channel.Proof{o.Proof, nil} { // a long post has no room for it
		about.Proof = proof
		body.Copied, err = protocol.Encode(about)
		if err == nil {
			p, err = channel.NewPost(self.Network, self.Device, body)
		}
		if err == nil {
			_, err = conn.Raw(ctx, channel.MethodPost, p.JSON())
			break
		}
	}
	return err
}
