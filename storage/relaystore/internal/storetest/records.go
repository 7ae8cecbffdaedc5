package storetest

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

func record(key, value string) relaystore.Record {
	return relaystore.Record{Key: key, Value: []byte(value)}
}

func (f *fixture) put(table string, records ...relaystore.Record) {
	f.Helper()
	f.update(func(tx relaystore.Tx) (err error) {
		for _, r := range records {
			err = errors.Join(err, tx.Put(table, r))
		}
		return err
	})
}

const absent = "(absent)"

func (f *fixture) value(table, key string) string {
	f.Helper()
	return read(f, func(r relaystore.Reader) (string, error) {
		rec, err := r.Get(table, key)
		if errors.Is(err, relaystore.ErrNotFound) {
			return absent, nil
		}
		return string(rec.Value), err
	})
}

func (f *fixture) keys(table string, keys relaystore.Keys) (found []string) {
	f.Helper()
	for _, rec := range read(f, func(r relaystore.Reader) ([]relaystore.Record, error) { return r.Scan(table, keys) }) {
		found = append(found, rec.Key)
	}
	return found
}

func records(f *fixture) {
	equal(f, "a missing key", f.value("t", "k"), absent)
	f.put("t", record("k", "one"), record("k", "two"), record("empty", ""))
	equal(f, "a replaced record", f.value("t", "k"), "two")
	equal(f, "an empty record", f.value("t", "empty"), "")
	equal(f, "another table", f.value("tk", ""), absent)

	f.fails("Create over a record", f.try(func(tx relaystore.Tx) error { return tx.Create("t", record("k", "three")) }), relaystore.ErrExists)
	f.update(func(tx relaystore.Tx) error {
		return errors.Join(tx.Delete("t", "k"), tx.Delete("t", "never"), tx.Create("t", record("k", "four")))
	})
	equal(f, "a record created anew", f.value("t", "k"), "four")

	longest := strings.Repeat("k", relaystore.MaxKey)
	f.put("t", record(longest, "fits"))
	if f.try(func(tx relaystore.Tx) error { return tx.Put("t", record(longest+"k", "")) }) == nil {
		f.Error("a key past the limit was stored")
	}
}

func recordOrder(f *fixture) {
	f.put("t", record("b/2", ""), record("a", ""), record("b/\xff", ""), record("b/1", ""), record("b/1\x00", ""), record("c", ""), record("B", ""))
	f.put("tt", record("b/0", ""))
	equal(f, "the table", f.keys("t", relaystore.Keys{}), []string{"B", "a", "b/1", "b/1\x00", "b/2", "b/\xff", "c"})
	equal(f, "a prefix", f.keys("t", relaystore.Keys{Prefix: "b/", After: "a"}), []string{"b/1", "b/1\x00", "b/2", "b/\xff"})
	equal(f, "a page", f.keys("t", relaystore.Keys{Prefix: "b/", After: "b/1", Limit: 2}), []string{"b/1\x00", "b/2"})
	equal(f, "past the end", f.keys("t", relaystore.Keys{Prefix: "b/", After: "c"}), nil)
}

func recordExpiry(f *fixture) {
	soon := func(key string) relaystore.Record {
		return relaystore.Record{Key: key, Value: []byte("v"), Expires: start.Add(time.Minute)}
	}
	f.put("t", soon("a"), soon("b"), soon("c"), soon("d"), soon("kept"), record("kept", "for good"))
	f.pass(time.Minute - time.Millisecond)
	equal(f, "just before expiry", f.value("t", "a"), "v")
	f.pass(time.Millisecond)
	equal(f, "at expiry", f.value("t", "a"), absent)
	equal(f, "a page", f.keys("t", relaystore.Keys{Limit: 1}), []string{"kept"})
	f.update(func(tx relaystore.Tx) error { return tx.Create("t", record("d", "again")) })

	for _, want := range []int{2, 1, 0} {
		n, err := f.store.Purge(f.Context(), 2)
		f.fails("Purge", err, nil)
		equal(f, "records purged", n, want)
	}
	equal(f, "what is left", f.keys("t", relaystore.Keys{}), []string{"d", "kept"})
}

func takeOnce(f *fixture) {
	f.put("t", record("k", "prize"))
	var winners atomic.Int32
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			var got relaystore.Record
			err := f.try(func(tx relaystore.Tx) (err error) {
				got, err = tx.Take("t", "k")
				return err
			})
			if err == nil && string(got.Value) == "prize" {
				winners.Add(1)
			} else {
				f.fails("a late Take", err, relaystore.ErrNotFound)
			}
		})
	}
	wg.Wait()
	equal(f, "winners", winners.Load(), 1)
}
