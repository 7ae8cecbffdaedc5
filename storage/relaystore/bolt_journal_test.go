package relaystore_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/storage/relaystore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openBolt(t *testing.T, path string) relaystore.Store {
	t.Helper()
	store, err := relaystore.Open(path, relaystore.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

// Closing folds the journal. A copy of the open files is what a crash leaves.
func TestReadsSpanJournalAndBuckets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relay.db")
	store, random := openBolt(t, path), rand.New(rand.NewPCG(1, 2))
	logs := []relaystore.Log{{Kind: "k", ID: "a"}, {Kind: "k", ID: "b"}}
	want, refused := make([][]relaystore.Entry, len(logs)), errors.New("refused")
	for step := range 300 {
		n, fails := random.IntN(len(logs)), random.IntN(5) == 0
		next, value := slices.Clone(want[n]), fmt.Append(nil, step)
		err := store.Update(t.Context(), nil, func(tx relaystore.Tx) (err error) {
			switch action, i := random.IntN(4), random.IntN(len(next)+1); {
			case action == 0 && i < len(next):
				err, next = tx.Remove(logs[n], next[i].Seq), slices.Concat(next[:i], next[i+1:])
			case action == 1 && i < len(next):
				next[i].Value = value
				err = tx.Replace(logs[n], next[i])
			default:
				e := relaystore.Entry{Value: value}
				e.Seq, err = tx.Append(logs[n], e)
				next = append(next, e)
			}
			if fails {
				return errors.Join(err, refused)
			}
			return err
		})
		if !fails {
			check(t, err)
			want[n] = next
		}
		switch random.IntN(30) {
		case 0:
			check(t, store.Close())
			store = openBolt(t, path)
		case 1:
			copied := t.TempDir()
			check(t, os.CopyFS(copied, os.DirFS(filepath.Dir(path))))
			path = filepath.Join(copied, "relay.db")
			store = openBolt(t, path)
		}
		check(t, store.View(t.Context(), func(r relaystore.Reader) error {
			for n, log := range logs {
				before := 1 + random.Int64N(int64(step/2+2))
				up, err1 := r.Read(log, relaystore.Span{From: before})
				down, err2 := r.Read(log, relaystore.Span{Before: before, Reverse: true})
				check(t, errors.Join(err1, err2))
				slices.Reverse(down)
				if got := append(down, up...); len(got)+len(want[n]) > 0 && !reflect.DeepEqual(got, want[n]) {
					return fmt.Errorf("step %d: got %v, want %v", step, got, want[n])
				}
			}
			return nil
		}))
	}
}

// The large records fill the journal, so it is folded many times under the reader.
func TestSnapshotsHoldWhileTheJournalIsFolded(t *testing.T) {
	store, log := openBolt(t, filepath.Join(t.TempDir(), "relay.db")), relaystore.Log{Kind: "k", ID: "a"}
	const commits = 70
	var reader sync.WaitGroup
	defer reader.Wait()
	reader.Go(func() {
		for head := int64(-1); head < commits-1 && !t.Failed(); {
			if err := store.View(t.Context(), func(r relaystore.Reader) error {
				was := head
				entries, err := r.Read(log, relaystore.Span{})
				if head, _ = r.Head(log); head < was || int64(len(entries)) != head+1 {
					return fmt.Errorf("the head went from %d to %d, with %d entries", was, head, len(entries))
				}
				return err
			}); err != nil {
				t.Error(err)
			}
		}
	})
	for range commits {
		check(t, store.Update(t.Context(), nil, func(tx relaystore.Tx) error {
			_, err := tx.Append(log, relaystore.Entry{})
			return errors.Join(err, tx.Put("t", relaystore.Record{Key: "large", Value: make([]byte, 1<<20)}))
		}))
	}
}
