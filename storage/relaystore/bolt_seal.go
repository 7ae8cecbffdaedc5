package relaystore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// ErrSealed says that a sealed store was opened without a [Sealer].
var ErrSealed = errors.New("this is an embedded relay's store, which only the Godwit that has its profile open can read")

// perSealing is about how many bytes are sealed in one commit.
const perSealing = 4 << 20

// Seal makes the closed store at path, if there is one, a sealed one. It is written anew, so that no
// free page keeps anything, and takes the old one's place at once. Then the old one is overwritten.
// If it fails, the store has all that it had.
func Seal(path string, sealer Sealer) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, sealed, err := openFile(path, true, false)
	switch {
	case sealed && err != nil:
		return nil // whoever opens it is told
	case sealed: // a crash may have come before the old one was overwritten
		return errors.Join(formerFiles{path: path}.wipe(), db.Close())
	case err != nil:
		return err
	}
	draft := path + ".sealing"
	discard := func() { _, _ = os.Remove(draft), os.Remove(kv.JournalPath(draft)) } // or the next try does it
	discard()
	former := keepFormer(path)
	// The old journal goes first, or a crash could leave it beside the new file.
	err = errors.Join(copySealed(db, draft, sealer), db.Flush(nil), db.Close())
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		discard()
		return errors.Join(fmt.Errorf("encrypting %s: %w", path, err), former.wipe())
	}
	return errors.Join(syncNames(filepath.Dir(path)), former.wipe())
}

func copySealed(from *kv.DB, path string, sealer Sealer) error {
	to, err := open(path, Options{Sealer: sealer}, false)
	if err != nil {
		return err
	}
	for b := metaBucket + 1; b < bucketCount; b++ {
		for start := []byte{}; start != nil && err == nil; {
			var pairs [][2][]byte
			pairs, start, err = readPairs(from, bucketNames[b], start)
			if err != nil {
				break
			}
			err = to.update(context.Background(), func(t *boltTx) (err error) {
				for _, pair := range pairs {
					err = errors.Join(err, t.set(b, pair[0], pair[1]))
				}
				return err
			})
		}
	}
	return errors.Join(err, to.Close())
}

func readPairs(db *kv.DB, table string, start []byte) (pairs [][2][]byte, next []byte, err error) {
	err = db.View(func(tx *kv.Tx) error {
		pairs, next = somePairs(tx.Table(table), start)
		return nil
	})
	return pairs, next, err
}

// somePairs copies a commit's worth of a table from start on. next is nil if that was the rest.
func somePairs(table *kv.Table, start []byte) (pairs [][2][]byte, next []byte) {
	size := 0
	for k, v := range table.Walk(nil, start, false) {
		if size > perSealing {
			return pairs, bytes.Clone(k)
		}
		pairs, size = append(pairs, [2][]byte{bytes.Clone(k), bytes.Clone(v)}), size+len(k)+len(v)+128
	}
	return pairs, nil
}

// Reseal seals all that is outdated again, while the store stays in use. Once it has returned nil,
// nothing rests on an earlier key. A store that is not sealed is left alone.
func Reseal(ctx context.Context, store Store) error {
	s, ok := store.(*boltStore)
	if !ok || s.sealing == nil {
		return nil
	}
	for _, name := range []string{sealedKeys, sealedValues} {
		for start := []byte{}; start != nil; {
			if err := s.update(ctx, func(t *boltTx) (err error) {
				start, err = s.sealing.reseal(t.tx.Table(name), name, start)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return s.db.Scrub(s.opts.BeforeCommit) // which also lets the file alone be salvaged
}

func (s *sealing) reseal(table *kv.Table, name string, start []byte) (next []byte, _ error) {
	pairs, next := somePairs(table, start)
	for _, pair := range pairs {
		slot, sealed := pair[0], pair[1]
		if !s.Outdated(sealed) {
			continue
		}
		value, err := s.Open(placeOf(name, slot), sealed)
		if err != nil {
			continue // it is damaged, and keeping the old key would not mend it
		}
		if err := table.Put(slot, s.Seal(placeOf(name, slot), value)); err != nil {
			return nil, err
		}
	}
	return next, nil
}
