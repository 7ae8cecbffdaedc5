package kv

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

func salvage(t testing.TB, path string) *DB {
	t.Helper()
	opts := testOptions
	opts.AcceptLoss = true
	db, err := Open(path, opts)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func refusal(t testing.TB, path string) *Loss {
	t.Helper()
	_, err := Open(path, testOptions)
	loss, ok := errors.AsType[*Loss](err)
	if !ok {
		t.Fatalf("got %v, want a loss", err)
	}
	return loss
}

func TestALostJournalIsRefusedUntilThatIsAccepted(t *testing.T) {
	path, _ := threeRecords(t)
	must(t, os.Remove(JournalPath(path)))
	if loss := refusal(t, path); !loss.Gone || loss.Since.Year() < 2020 {
		t.Errorf("got %+v", loss)
	}
	db := salvage(t, path)
	must(t, db.Close())
	_ = refusal(t, path) // reading accepts nothing

	db = salvage(t, path)
	must(t, errors.Join(db.Update(put("x", "1")), db.Close()))
	if got := keys(t, open(t, path)); got != "ax" {
		t.Errorf("got %q", got)
	}
}

// The journal grows several times, and goes through both of its halves.
func TestEveryCutIsNoticedAndLeavesAnEarlierState(t *testing.T) {
	db, all := fresh(t), ""
	for i := range 36 {
		key := fmt.Sprintf("%02d", i)
		must(t, db.Update(put(key, strings.Repeat("x", 5000))))
		if all += key; i%7 != 0 || i == 0 {
			continue
		}
		must(t, db.pending.Load().older.wait())
		path, _ := crash(t, db)
		whole := open(t, path)
		if got := keys(t, whole); got != all {
			t.Fatalf("the whole journal gives %q", got)
		}
		must(t, whole.Close())
		info, err := os.Stat(JournalPath(path))
		must(t, err)
		for size := info.Size() - 1; size >= 0; size = (size+blockSize-1)/blockSize*blockSize - blockSize {
			must(t, os.Truncate(JournalPath(path), size))
			_ = refusal(t, path)
			left := salvage(t, path)
			if got := keys(t, left); !strings.HasPrefix(all, got) {
				t.Fatalf("cut to %d bytes, it gives %q", size, got)
			}
			must(t, left.Close())
		}
	}
	if db.journal.at.Generation < 2 {
		t.Errorf("only generation %d was reached", db.journal.at.Generation)
	}
}

func TestADirectCommitLeavesTheJournalDemanded(t *testing.T) {
	db := fresh(t)
	direct := func(tx *Tx) error { tx.Direct(); return nil }
	must(t, errors.Join(db.Update(put("a", "1")), db.Update(put("b", "1")), db.Update(direct), db.Update(put("c", "1"))))
	path, _ := crash(t, db)
	must(t, os.Remove(JournalPath(path)))
	_ = refusal(t, path)

	must(t, errors.Join(db.Update(direct), db.Flush(nil)))
	path, _ = crash(t, db)
	if got := keys(t, open(t, path)); got != "abc" {
		t.Errorf("after a flush: %q", got)
	}
}

func TestAnOlderProgramsJournalIsRead(t *testing.T) {
	path, journal := threeRecords(t)
	must(t, os.WriteFile(JournalPath(path), journal[:firstSize], 0o600)) // without its trailer
	file, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(file.Update(func(tx *bbolt.Tx) error {
		const olderSize = 16 + 8 + 2 + 16
		bucket := tx.Bucket([]byte(markBucket))
		return bucket.Put([]byte(markBucket), bucket.Get([]byte(markBucket))[:olderSize])
	}), file.Close()))
	if got := keys(t, open(t, path)); got != "abcd" {
		t.Errorf("got %q", got)
	}
}
