package groupratchet_test

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// tape is all that the host has ever had of the group, whatever it has dropped since.
type tape struct {
	messages map[protocol.MessageID]recorded
	// secrets are the host's halves of the epochs' keys.
	secrets map[int64]protocol.Key32
	boxes   map[group.ClientBox]group.Box
	uploads map[string][]byte
}

type recorded struct {
	group.Envelope
	from     group.Sender
	sequence int64
}

func (tp *tape) inOrder() []recorded {
	return slices.SortedFunc(maps.Values(tp.messages), func(a, b recorded) int { return int(a.sequence - b.sequence) })
}

// operator works on the store of a host that is stopped.
type operator struct {
	relaystore.Tx
	w   *world
	log relaystore.Log
}

// asOperator stops the host, records all that it has, and lets fn do as it likes.
func (w *world) asOperator(fn func(operator)) {
	w.host.Stop()
	store := must(relaystore.Open(filepath.Join(w.host.Dir(), "relay.db"), relaystore.Options{Now: w.now}))
	o := operator{w: w, log: relaystore.Log{Kind: "group", ID: w.group}}
	o.check(store.Update(w.t.Context(), nil, func(tx relaystore.Tx) error {
		o.Tx = tx
		o.record(&w.tape)
		fn(o)
		return nil
	}))
	o.check(store.Close())
	w.host.Start()
}

func (w *world) record() { w.asOperator(func(operator) {}) }

func (o operator) check(err error) {
	if err != nil {
		o.w.t.Error(err)
	}
}

func rows[T any](o operator, table relaystore.Table[T]) []relaystore.Keyed[T] {
	return must(table.Scan(o, relaystore.Keys{Prefix: o.w.group + "/"}))
}

func (o operator) record(tp *tape) {
	if tp.messages == nil {
		*tp = tape{map[protocol.MessageID]recorded{}, map[int64]protocol.Key32{}, map[group.ClientBox]group.Box{}, map[string][]byte{}}
	}
	accounts := map[protocol.DeviceID]protocol.AccountID{}
	for _, row := range rows[protocol.Certificate](o, "group.certificate") {
		accounts[row.Value.ID(network)] = row.Value.Account
	}
	for _, e := range o.events() {
		var m group.Envelope
		if m.UnmarshalJSON(e.Payload) == nil && accounts[e.Signer] != "" {
			tp.messages[m.MessageID] = recorded{m, group.Sender{Account: accounts[e.Signer], Device: e.Signer}, e.Sequence}
		}
	}
	type secret struct {
		Epoch  int64          `json:"epoch"`
		Secret protocol.Key32 `json:"secret"`
	}
	for _, row := range rows[secret](o, "group.secret") {
		tp.secrets[row.Value.Epoch] = row.Value.Secret
	}
	type box struct {
		Commitment protocol.Digest `json:"commitment"`
		Key        protocol.Key32  `json:"key"`
		Box        group.Box       `json:"box"`
	}
	for _, row := range rows[box](o, "group.box") {
		account := protocol.AccountID(strings.Split(row.Key, "/")[1])
		tp.boxes[group.ClientBox{Group: group.ID(o.w.group), Account: account, Key: row.Value.Key, Commitment: row.Value.Commitment}] = row.Value.Box
	}
	for _, chunk := range must(o.Scan("upload.chunk", relaystore.Keys{})) { // each upload here has one
		tp.uploads[chunk.Key] = bytes.Clone(chunk.Value)
	}
}

// expire does at once what the host's next sweep would.
func (o operator) expire() {
	for _, entry := range must(o.Read(o.log, relaystore.Span{})) {
		if !entry.Expires.IsZero() && entry.Expires.Before(o.w.now()) {
			o.check(o.Remove(o.log, entry.Seq))
		}
	}
}

func (o operator) events() (events []group.Event) {
	for _, entry := range must(o.Read(o.log, relaystore.Span{})) {
		var e group.Event
		o.check(json.Unmarshal(entry.Value, &e))
		events = append(events, e)
	}
	return events
}

// append adds an event that the host would not have taken by itself.
func (o operator) append(e group.Event) {
	e.Sequence, e.AcceptedAt = must(o.Head(o.log))+1, o.w.now().Unix()
	_, err := o.Append(o.log, relaystore.Entry{Value: must(json.Marshal(e))})
	o.check(err)
}

// disguiseLastOperation shows the host's own change of key in its place.
func (o operator) disguiseLastOperation() {
	for _, e := range slices.Backward(o.events()) {
		if !e.Payload.Is(group.TypeMessage) {
			e.Payload, e.Signer = protocol.Doc(`{"$type":"`+group.TypeKeyRotated+`"}`), ""
			o.check(o.Replace(o.log, relaystore.Entry{Seq: e.Sequence, Class: 1, Value: must(json.Marshal(e))}))
			return
		}
	}
}

// dropKeys removes the starts and answers, which the host tells from the rest with a member's help.
func (w *world) dropKeys(accomplice *member) {
	outer := w.rob(accomplice).outer
	w.asOperator(func(o operator) {
		for _, e := range o.events() {
			if doc := outer[e.Sequence]; doc.Is(typeStart) || doc.Is(typeAnswer) {
				o.check(o.Remove(o.log, e.Sequence))
			}
		}
	})
}

func (o operator) state() group.State {
	state, _, err := relaystore.Table[group.State]("group.state").Get(o, o.w.group)
	o.check(err)
	return state
}
