package channelhost

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Sweep implements [core.Sweep]. It removes the events whose deadline has passed.
func (h *Service) Sweep(ctx context.Context) (more bool, err error) {
	expired, err := core.View(ctx, h.Store, func(r relaystore.Reader) ([]relaystore.Position, error) {
		return r.Expired(kind, core.SweepSize)
	})
	if err != nil {
		return false, err
	}
	byChannel := map[channel.ID][]int64{}
	for _, position := range expired {
		id := channel.ID(position.Log.ID)
		byChannel[id] = append(byChannel[id], position.Seq)
	}
	for id, sequences := range byChannel {
		if _, err := h.write(ctx, id, func(t *timeline) error { return t.expire(sequences) }); err != nil {
			return false, err
		}
	}
	return len(expired) == core.SweepSize, nil
}

func (t *timeline) expire(sequences []int64) error {
	for _, sequence := range sequences {
		post, isPost, err := posts.Get(t.tx, numbered(t.id, sequence))
		switch {
		case err != nil || post.Deleted: // deleted since it was found expired
		case isPost:
			err = t.removePost(sequence, post)
		default:
			err = t.remove(sequence)
		}
		if err != nil && !errors.Is(err, relaystore.ErrNotFound) {
			return err
		}
	}
	return nil
}
