package channelhost

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// kind names channels as logs, scopes and topics.
const kind = "channel"

const (
	// channels is keyed by channel ID. A channel stays for good, so that closing is final.
	channels relaystore.Table[summary] = "channel"
	// revisions is keyed by [numbered]. It holds the current descriptor, and each earlier one for
	// as long as revisionUses counts an event in the log that names it.
	revisions    relaystore.Table[channel.Resolved] = "channel.revision"
	revisionUses relaystore.Table[int]              = "channel.revision.uses"
)

type summary struct {
	Revision int64 `json:"revision"`
	Bytes    int64 `json:"bytes"`
}

// stored is a log entry's value. With the certificate in it, an event is verifiable while it lasts.
type stored struct {
	Event       channel.Event  `json:"event"`
	Certificate jsontext.Value `json:"certificate"`
}

func decodeStored(entry relaystore.Entry) (s stored, err error) {
	if err := json.Unmarshal(entry.Value, &s); err != nil {
		return s, fmt.Errorf("decoding a channel event: %w", err)
	}
	return s, nil
}

// numbered is the key of a channel's revision or post.
func numbered(id channel.ID, n int64) string { return fmt.Sprintf("%s/%016d", id, n) }

func logOf(id channel.ID) relaystore.Log { return relaystore.Log{Kind: kind, ID: string(id)} }
func scopeOf(id channel.ID) string       { return kind + "/" + string(id) }

var errNoChannel = protocol.Errorf(protocol.NotFound, "this relay has no such channel")

func findChannel(r relaystore.Reader, id channel.ID) (summary, error) {
	s, found, err := channels.Get(r, string(id))
	if err == nil && !found {
		err = errNoChannel
	}
	return s, err
}

// timeline is one channel inside a transaction that has locked it.
type timeline struct {
	*Service
	summary
	tx      relaystore.Tx
	id      channel.ID
	current channel.Descriptor
	now     time.Time
}

// write runs fn on a locked channel. A refusal leaves nothing behind.
func (h *Service) write(ctx context.Context, id channel.ID, fn func(*timeline) error, moreScopes ...string) (protocol.None, error) {
	return protocol.None{}, h.Store.Update(ctx, append(moreScopes, scopeOf(id)), func(tx relaystore.Tx) error {
		before, err := findChannel(tx, id)
		if err != nil {
			return err
		}
		current, _, err := revisions.Get(tx, numbered(id, before.Revision))
		if err != nil {
			return err
		}
		t := &timeline{h, before, tx, id, current.Descriptor, h.Now()}
		if err := fn(t); err != nil || t.summary == before {
			return err
		}
		return channels.Put(tx, string(id), t.summary)
	})
}

// append adds the caller's signed object as the next event, and has subscribers told. An event
// with a zero expiry stays until it is removed.
func (t *timeline) append(call *api.Call, payload protocol.Doc, expires time.Time) (int64, error) {
	if err := checkDepth(payload, call.Certificate.JSON()); err != nil {
		return 0, err
	}
	head, err := t.tx.Head(logOf(t.id))
	if err != nil {
		return 0, err
	}
	if head >= protocol.MaxInteger {
		return 0, protocol.Errorf(protocol.StateConflict, "the channel's sequence numbers are used up")
	}
	event := channel.Event{Sequence: head + 1, DescriptorRev: t.Revision, Payload: payload, AcceptedAt: t.now.Unix(), Signer: call.Device}
	value, err := json.Marshal(stored{event, jsontext.Value(call.Certificate.JSON())})
	if err != nil {
		return 0, err
	}
	if _, err := t.tx.Append(logOf(t.id), relaystore.Entry{Expires: expires, Value: value}); err != nil {
		return 0, err
	}
	t.Bytes += int64(len(value))
	api.Notify(t.tx, api.Notice{
		Topic:  api.Topic{Kind: kind, ID: string(t.id)},
		Method: channel.NotifyChanged,
		Params: protocol.MustEncode(channel.Changed{ChannelID: t.id, Head: event.Sequence}),
	})
	return event.Sequence, t.use(t.Revision, +1)
}

// checkDepth refuses objects that are valid alone but too deep to be read back inside a JSON-RPC
// response. One of them would make its whole page unreadable, for every reader.
func checkDepth(payload, certificate protocol.Doc) error {
	_, err := protocol.Canonical(slices.Concat([]byte("[[[["), payload, []byte("],"), certificate, []byte("]]]")))
	return protocol.Require(err == nil, "the object or its certificate is nested too deeply to be served in a page")
}

// checkRoom refuses a write to a full channel. Deleting and closing do not ask.
func (t *timeline) checkRoom(payload protocol.Doc) error {
	if t.Bytes+int64(len(payload)) > t.limits.channelBytes {
		return protocol.Errorf(protocol.RateLimited, "the channel holds %d bytes of the %d allowed; delete posts or wait for them to expire",
			t.Bytes, t.limits.channelBytes).Because(channel.ReasonQuota)
	}
	return nil
}

// remove takes an event out of the log.
func (t *timeline) remove(sequence int64) error {
	entry, err := t.tx.Entry(logOf(t.id), sequence)
	if err != nil {
		return err
	}
	s, err := decodeStored(entry)
	if err != nil {
		return err
	}
	t.Bytes -= int64(len(entry.Value))
	return protocol.First(t.tx.Remove(logOf(t.id), sequence), t.use(s.Event.DescriptorRev, -1))
}

// use counts the events that name a revision, and drops a replaced one that none names.
func (t *timeline) use(revision int64, delta int) error {
	key := numbered(t.id, revision)
	uses, _, err := revisionUses.Get(t.tx, key)
	switch {
	case err != nil:
		return err
	case uses+delta > 0 || revision == t.Revision:
		return revisionUses.Put(t.tx, key, uses+delta)
	}
	return protocol.First(revisionUses.Delete(t.tx, key), revisions.Delete(t.tx, key))
}

// install makes d the current descriptor, and appends it.
func (t *timeline) install(call *api.Call, d channel.Descriptor) error {
	replaced := t.Revision
	t.Revision, t.current = d.Revision, d
	if _, err := t.append(call, d.JSON(), t.deadline(t.now)); err != nil {
		return err
	}
	resolved := channel.Resolved{Descriptor: d, Signer: call.Certificate}
	return protocol.First(revisions.Put(t.tx, numbered(t.id, d.Revision), resolved), t.use(replaced, 0))
}
