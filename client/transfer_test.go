package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/benchdata"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// withNotes gives a user notes to self that do not compress much, and returns their texts.
func withNotes(u *testclient.User, count int) (texts []string) {
	u.Stop()
	access, err := profile.Unlock(u.Options.Dir, nil)
	u.Must(err)
	store, err := access.Open()
	u.Must(err)
	u.Must(store.Update(func(tx *profile.Tx) error {
		for i := range count {
			texts = append(texts, fmt.Sprint("confidential ", i, " ", protocol.Random(60)))
			history.Append(tx, history.Message{ID: history.NewID(), Chat: u.ID, From: protocol.AccountID(u.ID), Mine: true, Text: texts[i]}, time.Now())
		}
		return nil
	}))
	u.Must(store.Close())
	u.Open()
	return texts
}

func TestHistoryResumesAndFitsTheRelaysLimits(t *testing.T) {
	now, forward := jump()
	server, alice := alone(t, testnet.Clock(now), func(o *relay.Options) { o.MaxUpload, o.UploadQuota = 40<<10, 70<<10 })
	notes := withNotes(alice, 1200)

	// The day's quota stops the first device midway, and a failing disk the new one.
	var failing atomic.Bool
	laptop := alice.Link("laptop", func(o *client.Options) {
		o.Hooks.Commit = func() error {
			if failing.Load() {
				return errors.New("the disk has failed")
			}
			return nil
		}
	})
	held := alice.AwaitStatus(func(s client.Status) bool { return s.Transfer != nil && s.Transfer.Problem != "" }).Transfer
	if !held.Sending || held.Done == 0 || held.Done >= held.Total || held.Total != len(notes) || !bytes.Contains([]byte(held.Problem), []byte("daily quota of 71680 bytes")) {
		t.Errorf("the first device shows %+v", held)
	}
	laptop.AwaitStatus(func(s client.Status) bool { return *s.Transfer == client.Transfer{Done: held.Done, Total: held.Total} })
	alice.Deliver(alice.ID, "written meanwhile")
	laptop.Expect(alice.ID, append(slices.Clone(notes[:held.Done]), "written meanwhile")...)

	alice.Stop()
	laptop.Stop()
	server.Stop()
	forward(24 * time.Hour)
	server.Start(func(o *relay.Options) { o.UploadQuota = 0 })
	alice.Open(withClock(now))
	alice.AwaitHistory().Stop() // it need not wait for the new device
	failing.Store(true)
	laptop.Open(withClock(now))
	laptop.AwaitStatus(func(s client.Status) bool { return s.Transfer.Problem != "" })
	failing.Store(false)
	laptop.AwaitHistory().Expect(alice.ID, append(notes, "written meanwhile")...)

	server.Stop()
	files, _ := filepath.Glob(filepath.Join(server.Dir(), "*.db"))
	if stored, err := os.ReadFile(files[0]); err != nil || bytes.Contains(stored, []byte("confidential")) || bytes.Contains(stored, []byte("\x1f\x8b\x08\x00\x00\x00\x00\x00")) {
		t.Errorf("the relay holds the history as text, or merely compressed (%v)", err)
	}
}

// BenchmarkHistoryTransfer reports the time and the peak live heap of linking a device to a profile
// of 1,000,000 messages, and their ratios to those with 100,000. The heap is that of both devices
// and the relay together.
func BenchmarkHistoryTransfer(b *testing.B) {
	for b.Loop() {
		compareSizes(b, "transfer", 100_000, func(count int) cost {
			server := testnet.Relay(b)
			defer server.Stop()
			first := crowded(b, server, count)
			defer first.Stop()
			var second *testclient.User
			c := measure(func(sample func()) {
				second = first.Link("laptop")
				for ; sure(second.Status(b.Context())).Transfer != nil; time.Sleep(20 * time.Millisecond) {
					sample()
				}
			})
			defer second.Stop()
			if got := len(second.Texts(benchdata.Chat(benchdata.Chats - 1))); got != count/benchdata.Chats {
				b.Fatalf("the last chat has %d messages", got)
			}
			return c
		})
	}
}
