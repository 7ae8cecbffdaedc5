package relaystore_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/internal/storetest"
)

// keyring seals with key number newest, and no longer has those before oldest.
type keyring struct{ oldest, newest atomic.Uint32 }

const headerSize = 1 + chacha20poly1305.NonceSizeX

func (k *keyring) Seal(place, value []byte) []byte {
	header := make([]byte, headerSize)
	rand.Read(header)
	header[0] = byte(k.newest.Load())
	aead, _ := chacha20poly1305.NewX(bytes.Repeat(header[:1], 32))
	return aead.Seal(header, header[1:], value, place)
}

func (k *keyring) Open(place, sealed []byte) ([]byte, error) {
	if len(sealed) < headerSize || uint32(sealed[0]) < k.oldest.Load() {
		return nil, errors.New("no such key")
	}
	aead, _ := chacha20poly1305.NewX(bytes.Repeat(sealed[:1], 32))
	return aead.Open(nil, sealed[1:headerSize], sealed[headerSize:], place)
}

func (k *keyring) Outdated(sealed []byte) bool { return uint32(sealed[0]) != k.newest.Load() }

func openWith(t *testing.T, path string, sealer relaystore.Sealer) relaystore.Store {
	t.Helper()
	store, err := relaystore.Open(path, relaystore.Options{Sealer: sealer})
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

// fillWithSecrets stores more than is sealed in one commit.
func fillWithSecrets(t *testing.T, store relaystore.Store) {
	for i := range 12 {
		name, value := fmt.Sprint("secret", i), bytes.Repeat([]byte("secret"), 100_000)
		check(t, store.Update(t.Context(), nil, func(tx relaystore.Tx) error {
			_, err := tx.Append(relaystore.Log{Kind: "secret", ID: name}, relaystore.Entry{Class: 1, Value: []byte(name)})
			return errors.Join(err, tx.Put("secret", relaystore.Record{Key: name, Value: value}), tx.Enqueue("secret", relaystore.Task{Lane: name}))
		}))
	}
}

func contentOf(t *testing.T, store relaystore.Store) (items []relaystore.Item) {
	t.Helper()
	for item, err := range relaystore.Items(t.Context(), store) {
		check(t, err)
		items = append(items, item)
	}
	return items
}

func showsSecrets(t *testing.T, dir string) (found bool) {
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		found = found || bytes.Contains(data, []byte("secret"))
	}
	return found
}

func TestSealedConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		path := filepath.Join(t.TempDir(), "relay.db")
		return func(opts relaystore.Options) (relaystore.Store, error) {
			opts.Sealer = new(keyring)
			return relaystore.Open(path, opts)
		}
	})
}

func TestAKilledPlainStoreIsSealedWhole(t *testing.T) {
	live, dir := t.TempDir(), t.TempDir()
	plain := openWith(t, filepath.Join(live, "relay.db"), nil)
	fillWithSecrets(t, plain)
	want := contentOf(t, plain)
	check(t, plain.Close())
	plain = openWith(t, filepath.Join(live, "relay.db"), nil)
	for _, item := range want[:2] { // the second stays in the journal
		check(t, plain.Update(t.Context(), nil, func(tx relaystore.Tx) error { return tx.Delete(item.Name, string(item.Key)) }))
	}
	check(t, os.CopyFS(dir, os.DirFS(live)))
	path := filepath.Join(dir, "relay.db")
	for _, left := range []string{".sealing", ".sealing-journal"} { // as a kill during an earlier try leaves them
		check(t, os.WriteFile(path+left, []byte("half of it"), 0o600))
	}
	if !showsSecrets(t, dir) {
		t.Fatal("the plain store shows nothing")
	}
	sealed := openWith(t, path, new(keyring))
	if !reflect.DeepEqual(contentOf(t, sealed), want[2:]) {
		t.Error("the content has changed")
	}
	fillWithSecrets(t, sealed)
	if showsSecrets(t, dir) {
		t.Error("the sealed store shows its content")
	}
	check(t, sealed.Close())
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
	if _, err := relaystore.Open(path, relaystore.Options{}); !errors.Is(err, relaystore.ErrSealed) {
		t.Errorf("without keys: %v", err)
	}
}

func TestSnapshotsHoldWhileAStoreIsChangedAndResealed(t *testing.T) {
	path, keys := filepath.Join(t.TempDir(), "relay.db"), new(keyring)
	store := openWith(t, path, keys)
	fillWithSecrets(t, store)
	var wg sync.WaitGroup
	for w := range 4 {
		table := fmt.Sprint("table", w)
		move := func(to int, outcome error) error {
			return store.Update(t.Context(), nil, func(tx relaystore.Tx) error {
				return errors.Join(tx.Delete(table, fmt.Sprint(to-1)), tx.Put(table, relaystore.Record{Key: fmt.Sprint(to)}), outcome)
			})
		}
		check(t, move(0, nil))
		wg.Go(func() {
			for i := 1; i < 100; i++ {
				if move(-i-1, errors.New("no")) == nil || move(i, nil) != nil {
					t.Error("an update had the wrong outcome")
				}
			}
		})
		wg.Go(func() {
			for range 2000 {
				if err := store.View(t.Context(), func(r relaystore.Reader) error {
					if found, err := r.Scan(table, relaystore.Keys{}); len(found) != 1 {
						return fmt.Errorf("a snapshot has %v (%w)", found, err)
					}
					return nil
				}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	keys.newest.Store(1)
	err := relaystore.Reseal(t.Context(), store)
	wg.Wait()
	check(t, err)
	want := contentOf(t, store)
	check(t, store.Close())
	keys.oldest.Store(1)
	if !reflect.DeepEqual(contentOf(t, openWith(t, path, keys)), want) {
		t.Error("the content has changed")
	}
}

func TestAValueThatDoesNotOpenFailsItsTransaction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relay.db")
	store := openWith(t, path, new(keyring))
	create := func(tx relaystore.Tx) error { return tx.Create("t", relaystore.Record{Key: "k"}) }
	check(t, errors.Join(store.Update(t.Context(), nil, create), store.Close()))
	db, err := bolt.Open(path, 0o600, nil)
	check(t, err)
	check(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
		slot, _ := tx.Bucket([]byte("sealed values")).Cursor().First()
		return tx.Bucket([]byte("sealed values")).Put(slot, []byte("junk"))
	}), db.Close()))
	store = openWith(t, path, new(keyring))
	read := store.View(t.Context(), func(r relaystore.Reader) error {
		_, err := r.Scan("t", relaystore.Keys{})
		return err
	})
	if write := store.Update(t.Context(), nil, create); !errors.Is(read, relaystore.ErrFormat) || !errors.Is(write, relaystore.ErrFormat) {
		t.Errorf("reading gave %v, and writing %v", read, write)
	}
}

// recording keeps all that it has sealed.
type recording struct {
	keyring
	sealed [][]byte
}

func (r *recording) Seal(place, value []byte) []byte {
	r.sealed = append(r.sealed, r.keyring.Seal(place, value))
	return r.sealed[len(r.sealed)-1]
}

func TestAClosedSealedStoreKeepsNothingDeleted(t *testing.T) {
	path, keys := filepath.Join(t.TempDir(), "relay.db"), new(recording)
	kept := func(change func(relaystore.Tx) error) bool {
		store := openWith(t, path, keys)
		check(t, errors.Join(store.Update(t.Context(), nil, change), store.Close()))
		data, err := os.ReadFile(path)
		check(t, err)
		return bytes.Contains(data, keys.sealed[1][50_000:51_000])
	}
	if !kept(func(tx relaystore.Tx) error {
		return tx.Put("t", relaystore.Record{Key: "k", Value: make([]byte, 100_000)})
	}) {
		t.Fatal("the value is not in the file")
	}
	if kept(func(tx relaystore.Tx) error { return tx.Delete("t", "k") }) {
		t.Error("the deleted value is still in the file")
	}
}
