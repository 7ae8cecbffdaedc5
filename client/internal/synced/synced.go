// Package synced keeps small values the same on all of an account's devices: read positions,
// flags, names. Each value stands alone, and the latest edit of it wins everywhere, in whatever
// order the edits arrive.
package synced

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// TypeValues is the $type of the object that carries values between the devices.
const TypeValues = "godwit.account.values"

// batchSize keeps a message far below the size of an envelope.
const batchSize = 100

type values struct {
	// Values are left unread, so that a bad one does not spoil its batch.
	Values []protocol.Doc `json:"values"`
}

type value struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// Stamp is when it was edited, in milliseconds, and later than the edit before.
	Stamp int64        `json:"stamp"`
	Value protocol.Doc `json:"value"`
}

func (v value) key(tx *profile.Tx) profile.Key { return tx.Blind(v.Kind, v.ID) }

func (v value) replaces(old value) bool {
	return cmp.Or(cmp.Compare(v.Stamp, old.Stamp), bytes.Compare(v.Value, old.Value)) > 0
}

type record struct {
	Latest value
	// Sent is the outbox entry that carries the last edit made here.
	Sent string `json:",omitzero"`
}

const (
	records = profile.Table[record]("shared_values") // by blinded kind and ID
	// waiting says since when a value has been about something that this device does not have yet.
	waiting = profile.Table[time.Time]("shared_waiting")
)

type handler struct {
	apply func(tx *profile.Tx, id string, value protocol.Doc) bool
	fetch func(ctx context.Context, id string, value protocol.Doc) error
}

// Map is the shared values of one profile. Register handlers before it is used.
type Map struct {
	self     *account.Self
	outbox   *outbox.Outbox
	log      *slog.Logger
	handlers map[string]handler
}

// New returns the map, and registers it with the inbox.
func New(self *account.Self, out *outbox.Outbox, in *inbox.Inbox, log *slog.Logger) *Map {
	m := &Map{self, out, log, map[string]handler{}}
	in.Handle(TypeValues, inbox.OwnOnly(m.onValues))
	self.OnRepeat(m.sendAll)
	self.OnDevices(func(tx *profile.Tx, change account.DeviceChange) {
		if self.First() && len(change.Added) > 0 { // a new device's history holds none of the values
			m.sendAll(tx)
		}
	})
	return m
}

// Kind is a kind of value of type T, of which there is one for each ID. Its value is its name.
type Kind[T any] string

// Handle has apply called with each value that another device has set. If it returns false, as it
// does for a chat or a message that has not come yet, it is called again when things have changed.
func (k Kind[T]) Handle(m *Map, apply func(tx *profile.Tx, id string, v T) (done bool)) {
	h := m.handlers[string(k)]
	h.apply = func(tx *profile.Tx, id string, doc protocol.Doc) bool {
		var v T
		return protocol.Decode(doc, &v) != nil || apply(tx, id, v)
	}
	m.handlers[string(k)] = h
}

// Fetch has fetch called, outside any transaction, for each value that cannot be applied yet.
func (k Kind[T]) Fetch(m *Map, fetch func(ctx context.Context, id string, v T) error) {
	h := m.handlers[string(k)]
	h.fetch = func(ctx context.Context, id string, doc protocol.Doc) error {
		var v T
		if err := protocol.Decode(doc, &v); err != nil {
			return err
		}
		return fetch(ctx, id, v)
	}
	m.handlers[string(k)] = h
}

// Get returns the latest value, or the zero value.
func (k Kind[T]) Get(tx *profile.Tx, id string) (v T) {
	if r, ok := records.Get(tx, tx.Blind(string(k), id)); ok {
		_ = protocol.Decode(r.Latest.Value, &v) // an unreadable one is as good as none
	}
	return v
}

// Stamp returns when the value was last edited, in milliseconds, or 0.
func (k Kind[T]) Stamp(tx *profile.Tx, id string) int64 {
	r, _ := records.Get(tx, tx.Blind(string(k), id))
	return max(r.Latest.Stamp, 0)
}

// Seed stores a value in a new profile. Any edit of it, however old, replaces it.
func (k Kind[T]) Seed(tx *profile.Tx, id string, v T) {
	first := value{Kind: string(k), ID: id, Value: protocol.MustEncode(v)}
	records.Put(tx, first.key(tx), record{Latest: first})
}

// Put records an edit that the caller has made on this device, and queues it for the others.
func (k Kind[T]) Put(tx *profile.Tx, m *Map, id string, v T) {
	next := value{Kind: string(k), ID: id, Value: protocol.MustEncode(v)}
	r, _ := records.Get(tx, next.key(tx))
	next.Stamp = min(max(m.self.Now().UnixMilli(), r.Latest.Stamp+1), protocol.MaxInteger)
	if e, ok := outbox.Get(tx, r.Sent); ok && e.State == outbox.Queued { // a week offline sends one edit of each value
		m.outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn})
	}
	r = record{Latest: next}
	if m.self.HasOtherDevices() {
		r.Sent = m.send(tx, protocol.MustEncode(next))
	}
	records.Put(tx, next.key(tx), r)
	waiting.Delete(tx, next.key(tx))
}

func (m *Map) send(tx *profile.Tx, batch ...protocol.Doc) string {
	content := protocol.MustEncode(values{batch}).With("$type", protocol.MustEncode(TypeValues))
	return m.outbox.Add(tx, outbox.Entry{Chat: string(m.self.Account), Kind: history.Direct, Purpose: "update", Quiet: true, Content: content})
}

// sendAll queues every value, for a device that is new or may have missed some.
func (m *Map) sendAll(tx *profile.Tx) {
	var all []protocol.Doc
	for _, r := range records.Scan(tx, profile.Range{}) {
		all = append(all, protocol.MustEncode(r.Latest))
	}
	for batch := range slices.Chunk(all, batchSize) {
		m.send(tx, batch...)
	}
}

// maxValueSize bounds a value with its kind and ID, so that any batch fits an envelope.
const maxValueSize = 1 << 10

func (m *Map) onValues(tx *profile.Tx, in inbox.Incoming) error {
	var batch values
	if err := protocol.DecodeNullable(in.Content, &batch, func(string) bool { return true }); err != nil {
		return err
	}
	for _, doc := range batch.Values {
		var v value
		if len(doc) > maxValueSize || protocol.Decode(doc, &v) != nil {
			continue
		}
		if r, _ := records.Get(tx, v.key(tx)); v.replaces(r.Latest) {
			r.Latest = v
			records.Put(tx, v.key(tx), r)
			if !m.apply(tx, v) {
				waiting.Put(tx, v.key(tx), m.self.Now())
				waiting.Next(tx) // which tells [Map.Run] that there may be something to fetch
			}
		}
	}
	return nil
}

// apply reports whether v has been dealt with. A kind from a newer version is only kept.
func (m *Map) apply(tx *profile.Tx, v value) bool {
	h := m.handlers[v.Kind]
	if h.apply != nil && !h.apply(tx, v.ID, v.Value) {
		return false
	}
	waiting.Delete(tx, v.key(tx))
	return true
}
