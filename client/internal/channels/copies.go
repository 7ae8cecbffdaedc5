package channels

import (
	"slices"
	"strconv"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// postAt returns the post at a sequence, or the one that it repeats, with that one's sequence.
func (u *update) postAt(sequence int64) (post, int64) {
	known, _ := posts.Get(u.tx, u.key.Then(uint64(sequence)))
	if known.Of != 0 {
		sequence = known.Of
		known, _ = posts.Get(u.tx, u.key.Then(uint64(sequence)))
	}
	return known, sequence
}

// hostSequence returns where the channel's present host has a post or its copy, or 0.
func (c Channel) hostSequence(tx *profile.Tx, sequence int64) int64 {
	if sequence <= c.Base {
		known, _ := posts.Get(tx, keyOf(tx, c.ID()).Then(uint64(sequence)))
		sequence = known.Copy
	}
	return max(sequence-c.Base, 0)
}

// incoming is a post as it is to be shown, which for a copy is as its original was.
type incoming struct {
	channel.Copy
	// at is the sequence of the event, with the base.
	at    int64
	state channel.State
	// hearsay is set if only the owner says who wrote it.
	hearsay bool
}

func (u *update) open(e channel.Verified) incoming {
	in := incoming{at: u.Base + e.Sequence, state: e.Post.State().Bare()}
	original, isCopy := e.Post.Copy()
	if !isCopy || e.Author != u.Descriptor.Creator || original.Sequence <= 0 || original.Sequence >= u.Base {
		in.Copy = channel.Copy{
			Sequence: in.at, Author: e.Author, AcceptedAt: e.AcceptedAt, MessageID: e.Post.MessageID, Proof: proofOf(e),
		}
		return in
	}
	in.Copy, in.AcceptedAt = original, min(original.AcceptedAt, e.AcceptedAt)
	if in.MessageID == "" {
		in.MessageID = channel.DeriveMessageID(u.m.self.Network, u.ID(), "original", in.Sequence)
	}
	if !in.Proof.Shows(u.m.self.Network, u.Descriptor.IDs(u.m.self.Network), in.Author, in.state.Content) {
		in.Proof, in.hearsay = nil, in.Author != e.Author
	}
	return in
}

func proofOf(e channel.Verified) *channel.Proof {
	return &channel.Proof{Payload: e.Payload, Signer: e.Certificate}
}

// worthKeeping returns a proof if the user may need it to move the channel. The owner's own posts need none.
func (u *update) worthKeeping(p *channel.Proof, m history.Message) *channel.Proof {
	if p == nil || u.Descriptor.Creator != u.m.self.Account || m.Mine || p.Signer.Account != m.From {
		return nil
	}
	return p
}

// writtenKey names a post by what its author's device calls it.
func (u *update) writtenKey(in incoming) profile.Key {
	return slices.Concat(u.key, u.tx.Blind(string(in.Author), string(in.state.LocalID())))
}

// repeated returns the sequence at which the chat has a post already, if one of the two is from before a move.
func (u *update) repeated(in incoming) int64 {
	if known, _ := u.postAt(in.Sequence); in.Sequence != in.at && known.State != nil {
		if m, stored := history.Get(u.tx, known.Message); !stored || m.From == in.Author {
			return in.Sequence
		}
	}
	if first, _ := writtenAt.Get(u.tx, u.writtenKey(in)); in.state.LocalID() != nil && first != in.at && min(first, in.Sequence) < u.Base {
		return first
	}
	return 0
}

// addRepeat makes an event stand for a post that the chat has, which then says what the event does.
func (u *update) addRepeat(in incoming, sequence int64) {
	known, sequence := u.postAt(sequence)
	posts.Put(u.tx, u.key.Then(uint64(in.at)), post{Of: sequence})
	if known.Deleted || known.Copy > u.Base || sequence > u.Base {
		return
	}
	known.Copy = in.at
	if m, stored := history.Get(u.tx, known.Message); stored && known.State != nil {
		state, edited := u.withHeldEdits(in)
		if !state.Says(known.State.Content) {
			m.Edited, known.Proof = true, u.worthKeeping(in.Proof, m)
		}
		m.Edited, known.State = m.Edited || edited, &state
		answered := m.ReplyTo
		u.show(&m, state)
		if m.ReplyTo == "" {
			m.ReplyTo = answered
		}
		history.Update(u.tx, m)
	}
	posts.Put(u.tx, u.key.Then(uint64(sequence)), known)
	u.releaseReplies(in.at, known.Message)
}

// noteProofs adds to stored posts what copies of them need, and was not kept when they were first read.
func (u *update) noteProofs(p page) {
	for _, e := range p.events {
		at := e.Sequence
		if e.Edit != nil {
			at = e.Edit.Sequence
		}
		known, sequence := u.postAt(u.Base + at)
		m, stored := history.Get(u.tx, known.Message)
		if !stored || known.State == nil || m.WireID != strconv.FormatInt(u.Base+at, 10) {
			continue
		}
		if e.Post != nil {
			known.MessageID = e.Post.MessageID
		}
		if e.Post != nil && e.Post.Says(known.State.Content) || e.Edit != nil && e.Edit.Says(known.State.Content) {
			known.Proof = u.worthKeeping(proofOf(e), m)
		}
		posts.Put(u.tx, u.key.Then(uint64(sequence)), known)
	}
}
