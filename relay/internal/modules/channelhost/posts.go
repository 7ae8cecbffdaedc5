package channelhost

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/hosting"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// posts is keyed by [numbered]. A deleted post's record lasts as long as the deletion.
	posts relaystore.Table[postRecord] = "channel.post"
	// publications is keyed by channel, account and message ID. It lasts until the post's
	// deadline, whatever happens to the post.
	publications relaystore.Table[publication] = "channel.publication"
)

type postRecord struct {
	Deadline time.Time      `json:"deadline,omitzero"`
	Edits    []int64        `json:"edits,omitzero"`
	Edited   *channel.State `json:"edited,omitzero"` // nil while the log's entry says it all
	Deleted  bool           `json:"deleted,omitzero"`
}

type publication struct {
	Sequence int64           `json:"sequence"`
	Digest   protocol.Digest `json:"digest"`
}

func (h *Service) post(ctx context.Context, call *api.Call, p channel.Post) (channel.Posted, error) {
	sequences, err := h.postAll(ctx, call, []channel.Post{p})
	if err != nil {
		return channel.Posted{}, err
	}
	return channel.Posted{Sequence: sequences[0]}, nil
}

// postAll takes a window of posts.
func (h *Service) postAll(ctx context.Context, call *api.Call, window []channel.Post) (sequences []int64, _ error) {
	id := window[0].ChannelID
	verified, err := hosting.UntilRefused(window, func(p channel.Post) (channel.Post, error) {
		return p, protocol.First(protocol.Require(p.ChannelID == id, "a window is for one channel"), p.Verify(h.Network, call.Certificate.SigningKey))
	})
	if err != nil {
		return nil, err
	}
	_, err = h.write(ctx, id, func(t *timeline) (err error) {
		sequences, err = hosting.UntilRefused(verified, func(p channel.Post) (int64, error) { return t.accept(call, p) })
		return err
	})
	return sequences, err
}

// accept appends a post, and returns its sequence. A repeat gets its first answer, even after its
// author was dismissed or the channel closed.
func (t *timeline) accept(call *api.Call, p channel.Post) (int64, error) {
	key, digest := string(p.ChannelID)+"/"+string(call.Account)+"/"+string(p.MessageID), t.Network.Hash(p.JSON())
	first, repeated, err := publications.Get(t.tx, key)
	switch {
	case err != nil || repeated && first.Digest == digest:
		return first.Sequence, err
	case repeated:
		return 0, protocol.Errorf(protocol.StateConflict, "this message ID was used for another post")
	}
	if err := protocol.First(t.current.CheckWriter(call.Account), t.checkRoom(p.JSON())); err != nil {
		return 0, err
	}
	deadline := t.deadline(t.now)
	sequence, err := t.append(call, p.JSON(), deadline)
	if err != nil {
		return 0, err
	}
	return sequence, protocol.First(
		posts.Put(t.tx, numbered(t.id, sequence), postRecord{Deadline: deadline}),
		publications.PutUntil(t.tx, key, publication{sequence, digest}, deadline))
}

func (h *Service) edit(ctx context.Context, call *api.Call, e channel.Edit) (protocol.None, error) {
	if err := e.Verify(h.Network, call.Certificate.SigningKey); err != nil {
		return protocol.None{}, err
	}
	return h.write(ctx, e.ChannelID, func(t *timeline) error {
		post, err := findPost(t.tx, e.Target)
		if err := protocol.First(t.current.CheckWriter(call.Account), err); err != nil {
			return err
		}
		before, err := post.state(t.tx, e.Target)
		if err != nil {
			return err
		}
		after, err := before.Apply(e)
		if err != nil || after.Equal(before) {
			return err
		}
		if err := protocol.First(t.checkRoom(e.JSON()), h.checkGrowth(post, after)); err != nil {
			return err
		}
		sequence, err := t.append(call, e.JSON(), time.Time{}) // it lasts exactly as long as its post
		if err != nil {
			return err
		}
		post.Edits, post.Edited = append(post.Edits, sequence), &after
		return posts.Put(t.tx, numbered(t.id, e.Sequence), post)
	})
}

func (h *Service) checkGrowth(post postRecord, after channel.State) error {
	state, err := json.Marshal(after)
	if len(post.Edits) >= h.limits.edits || len(state) > h.limits.postBytes {
		return protocol.Errorf(protocol.RateLimited, "a post has at most %d edits and %d bytes", h.limits.edits, h.limits.postBytes).Because(channel.ReasonQuota)
	}
	return err
}

func (h *Service) delete(ctx context.Context, call *api.Call, d channel.Delete) (protocol.None, error) {
	if err := d.Verify(h.Network, call.Certificate.SigningKey); err != nil {
		return protocol.None{}, err
	}
	return h.write(ctx, d.ChannelID, func(t *timeline) error {
		post, err := findPost(t.tx, d.Target)
		if err := protocol.First(t.current.CheckWriter(call.Account), err); err != nil {
			return err
		}
		// The post's own deadline is the later one if retention has been shortened since.
		deadline := h.deadline(t.now)
		if post.Deadline.After(deadline) {
			deadline = post.Deadline
		}
		if _, err := t.append(call, d.JSON(), deadline); err != nil {
			return err
		}
		return protocol.First(
			t.removePost(d.Sequence, post),
			posts.PutUntil(t.tx, numbered(t.id, d.Sequence), postRecord{Deleted: true}, deadline))
	})
}

// removePost removes a post with its edits and its reports.
func (t *timeline) removePost(sequence int64, post postRecord) error {
	for _, event := range append(post.Edits, sequence) {
		if err := t.remove(event); err != nil {
			return err
		}
	}
	return protocol.First(posts.Delete(t.tx, numbered(t.id, sequence)), t.removeReports(sequence))
}

// findPost returns a post that can still be edited, deleted or reported.
func findPost(r relaystore.Reader, target channel.Target) (postRecord, error) {
	post, found, err := posts.Get(r, numbered(target.ChannelID, target.Sequence))
	switch {
	case post.Deleted:
		return post, protocol.Errorf(protocol.StateConflict, "the post has been deleted")
	case found || err != nil:
		return post, err
	}
	_, err = r.Entry(logOf(target.ChannelID), target.Sequence)
	if errors.Is(err, relaystore.ErrNotFound) {
		return post, protocol.Errorf(protocol.NotFound, "the channel has no such post; it may have expired")
	}
	return post, protocol.First(err, protocol.Errorf(protocol.BadRequest, "target_sequence names an event that is not a post"))
}

// state returns what the post says now.
func (p postRecord) state(r relaystore.Reader, target channel.Target) (channel.State, error) {
	if p.Edited != nil {
		return *p.Edited, nil
	}
	entry, err := r.Entry(logOf(target.ChannelID), target.Sequence)
	if err != nil {
		return channel.State{}, err
	}
	var post channel.Post
	s, err := decodeStored(entry)
	err = protocol.First(err, post.UnmarshalJSON(s.Event.Payload))
	return post.State(), err
}
