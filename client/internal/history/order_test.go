package history

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// check runs a property on two empty direct chats, in transactions that are never committed.
func check(t *testing.T, property func(*rapid.T, *profile.Tx)) {
	store, done := testprofile.Open(t, nil), errors.New("done")
	rapid.Check(t, func(t *rapid.T) {
		err := store.Update(func(tx *profile.Tx) error {
			PutChat(tx, "here", Direct, Look{}, time.Unix(0, 0))
			PutChat(tx, "there", Direct, Look{}, time.Unix(0, 0))
			property(t, tx)
			return done
		})
		if !errors.Is(err, done) {
			t.Fatal(err)
		}
	})
}

func all(tx *profile.Tx, id string) []Message {
	chat, _ := GetChat(tx, id)
	return Page(tx, chat, nil, true, 1000)
}

func TestEachDeviceKeepsItsOrderHoweverItsMessagesCome(t *testing.T) {
	var devices []protocol.DeviceID
	for range 2 {
		device := protocol.NewDevice(protocol.Key32(protocol.Random(32)), protocol.Key32(protocol.Random(32)))
		devices = append(devices, device.Identity(protocol.OpenNetwork.Account(neo.GenerateKey().Public().ScriptHash())).ID(protocol.OpenNetwork))
	}
	check(t, func(t *rapid.T, tx *profile.Tx) {
		var written []Message
		for i := range rapid.IntRange(2, 12).Draw(t, "messages") {
			written = append(written, Message{
				ID: fmt.Sprint(i), Chat: "here", Device: rapid.SampledFrom(devices).Draw(t, "device"),
				Identity: protocol.Identity{Seq: int64(i + 1)}, SentAt: time.Unix(rapid.Int64Range(1, 3).Draw(t, "second"), 0),
			})
		}
		for _, m := range rapid.Permutation(written).Draw(t, "arrival") {
			if rapid.Bool().Draw(t, "passed on") {
				Merge(tx, "here", rapid.SampledFrom(written).Draw(t, "after").ID, []Exported{{Message: m}}, PassedOn)
			} else {
				Append(tx, m, m.SentAt)
			}
		}
		list, last := all(tx, "here"), map[protocol.DeviceID]int64{}
		for _, m := range list {
			if m.Seq < last[m.Device] {
				t.Fatalf("%d comes after %d", m.Seq, last[m.Device])
			}
			last[m.Device] = m.Seq
		}
		if len(list) != len(written) {
			t.Fatalf("%d of %d are stored", len(list), len(written))
		}
	})
}

func TestAReadingMarksTheSameMessagesElsewhere(t *testing.T) {
	check(t, func(t *rapid.T, tx *profile.Tx) {
		ids := make([]string, rapid.IntRange(1, 3*maxRecent).Draw(t, "messages"))
		for i := range ids {
			ids[i] = fmt.Sprint(i)
			Append(tx, Message{ID: ids[i], Chat: "here", Unread: true}, time.Unix(0, 0))
		}
		var reading Reading
		for _, id := range rapid.SliceOfN(rapid.SampledFrom(ids), 1, 4).Draw(t, "marks") {
			m, _ := Get(tx, id)
			reading, _ = reading.With(tx, m)
			MarkRead(tx, m)
		}
		want := map[string]bool{}
		for _, m := range all(tx, "here") {
			want[m.ID] = m.Unread
		}
		// The other device has some neighbours the other way round.
		DeleteChat(tx, "here")
		for pair := range slices.Chunk(ids, 2) {
			for _, id := range rapid.Permutation(pair).Draw(t, "order") {
				Append(tx, Message{ID: id, Chat: "there", Unread: true}, time.Unix(0, 0))
			}
		}
		if !reading.Apply(tx) {
			t.Fatal("it waits for messages that are there")
		}
		for _, m := range all(tx, "there") {
			if m.Unread != want[m.ID] {
				t.Fatalf("message %s is unread: %t here, and %t there", m.ID, want[m.ID], m.Unread)
			}
		}
	})
}
