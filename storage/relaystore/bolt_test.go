package relaystore_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	bolt "go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/internal/storetest"
)

func TestBoltConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		path := filepath.Join(t.TempDir(), "relay.db")
		return func(opts relaystore.Options) (relaystore.Store, error) { return relaystore.Open(path, opts) }
	})
}

func TestForeignFilesAreRefusedUntouched(t *testing.T) {
	boltFile := func(bucket, key, value string) func(string) error {
		return func(path string) error {
			db, err := bolt.Open(path, 0o600, nil)
			if err != nil {
				return err
			}
			defer db.Close()
			return db.Update(func(tx *bolt.Tx) error {
				b, _ := tx.CreateBucket([]byte(bucket))
				return b.Put([]byte(key), []byte(value))
			})
		}
	}
	for name, write := range map[string]func(string) error{
		"newer":     boltFile("meta", "relay format", "4"),
		"unstamped": boltFile("other", "k", "v"),
		"damaged":   func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("junk"), 9000), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "relay.db")
			if err := write(path); err != nil {
				t.Fatal(err)
			}
			before, _ := os.ReadFile(path)
			if _, err := relaystore.Open(path, relaystore.Options{}); !errors.Is(err, relaystore.ErrFormat) {
				t.Errorf("got %v, want ErrFormat", err)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relay.db")
	store, err := relaystore.Open(path, relaystore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if _, err := relaystore.Open(path, relaystore.Options{}); !errors.Is(err, relaystore.ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
}

func TestWaitingUpdatesShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var commits atomic.Int32
		disk := make(chan struct{})
		store, err := relaystore.Open(filepath.Join(t.TempDir(), "relay.db"), relaystore.Options{
			BeforeCommit: func() error {
				commits.Add(1)
				<-disk
				return nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		var wg sync.WaitGroup
		for i := range 100 {
			wg.Go(func() {
				err := store.Update(t.Context(), nil, func(tx relaystore.Tx) error {
					return tx.Put("t", relaystore.Record{Key: fmt.Sprint(i)})
				})
				if err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		close(disk)
		wg.Wait()
		if n := commits.Load(); n > 8 {
			t.Errorf("one update and the 99 that waited for it took %d commits, want 16 or more in each", n)
		}
	})
}
