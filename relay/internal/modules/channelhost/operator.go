package channelhost

import (
	"context"
	"errors"
	"strings"

	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Dismiss removes the report with this cursor, if it is still there.
func Dismiss(ctx context.Context, store relaystore.Store, cursor string) error {
	id, _, _ := strings.Cut(cursor, "/")
	return store.Update(ctx, []string{scopeOf(channel.ID(id))}, func(tx relaystore.Tx) error { return reports.Delete(tx, cursor) })
}

// Describe returns a channel's current descriptor.
func Describe(r relaystore.Reader, id channel.ID) (channel.Descriptor, error) {
	s, err := findChannel(r, id)
	if err != nil {
		return channel.Descriptor{}, err
	}
	current, _, err := revisions.Get(r, numbered(id, s.Revision))
	return current.Descriptor, err
}

// AdvanceTimelines has every channel go on from a later sequence. Nothing else may be using the store.
func AdvanceTimelines(ctx context.Context, store relaystore.Store, head int64) error {
	return store.Update(ctx, nil, func(tx relaystore.Tx) error {
		all, err := channels.Scan(tx, relaystore.Keys{})
		for _, c := range all {
			err = errors.Join(err, tx.Advance(logOf(channel.ID(c.Key)), head))
		}
		return err
	})
}

// Summary is what an operator sees of a channel. Bytes is the size of its retained events.
type Summary struct {
	Descriptor channel.Descriptor
	Bytes      int64
}

// Summaries describes channels, in the order of their IDs.
func Summaries(r relaystore.Reader, keys relaystore.Keys) (list []Summary, _ error) {
	page, err := channels.Scan(r, keys)
	for _, c := range page {
		d, failure := Describe(r, channel.ID(c.Key))
		list, err = append(list, Summary{d, c.Value.Bytes}), errors.Join(err, failure)
	}
	return list, err
}

// CountOpen counts the channels that are not closed.
func CountOpen(r relaystore.Reader) (open int, _ error) {
	all, err := r.Scan(string(owned), relaystore.Keys{})
	for _, record := range all {
		if record.Expires.IsZero() { // closing sets it
			open++
		}
	}
	return open, err
}
