package relaystore_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// If updates waited for the dump, this would never end.
func TestTheFileGrowsDuringADump(t *testing.T) {
	if runtime.GOOS == "windows" || strconv.IntSize < 64 {
		t.Skip("no more than the file is mapped here")
	}
	path := filepath.Join(t.TempDir(), "relay.db")
	store := openBolt(t, path)
	put := func(key string, size int) error {
		return store.Update(t.Context(), nil, func(tx relaystore.Tx) error {
			return tx.Put("t", relaystore.Record{Key: key, Value: make([]byte, size)})
		})
	}
	size := func() int64 {
		info, err := os.Stat(path)
		check(t, err)
		return info.Size()
	}
	check(t, put("first", 1))
	before, items := size(), 0
	check(t, relaystore.Dump(t.Context(), store, func(relaystore.Item) (err error) {
		for i := 0; i < 40 && err == nil; i++ {
			err = put(fmt.Sprint(i), 1<<20)
		}
		items++
		return err
	}))
	if after := size(); before > 1<<20 || after < 8<<20 || items != 1 {
		t.Errorf("the file went from %d to %d bytes, and the dump has %d items", before, after, items)
	}
}

func TestAFileThatWasNeverWholeIsMadeAgain(t *testing.T) {
	for _, size := range []int64{512, 4096, 8192, 12288} {
		unused, used := filepath.Join(t.TempDir(), "relay.db"), filepath.Join(t.TempDir(), "relay.db")
		file, err := bolt.Open(unused, 0o600, nil)
		check(t, err)
		check(t, errors.Join(file.Close(), openBolt(t, used).Close(), os.Truncate(unused, size), os.Truncate(used, size)))
		openBolt(t, unused)
		if _, err := relaystore.Open(used, relaystore.Options{}); !errors.Is(err, relaystore.ErrFormat) {
			t.Errorf("a store cut to %d bytes: %v", size, err)
		}
	}
}
