package kv

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// threeRecords returns a crashed store with "a" in its bbolt file, and b, c and d in two blocks each of its journal.
func threeRecords(t testing.TB) (path string, journal []byte) {
	db := fresh(t)
	for _, key := range []string{"a", "b", "c", "d"} {
		must(t, db.Update(put(key, strings.Repeat(key, 5000))))
	}
	path, _ = crash(t, db)
	journal, err := os.ReadFile(JournalPath(path))
	must(t, err)
	return path, journal
}

func TestOnlyTheLastRecordMayBeTorn(t *testing.T) {
	const last = 4 * blockSize
	_, other := threeRecords(t)
	for name, c := range map[string]struct {
		spoil func([]byte) []byte
		want  string // or "" for a refusal
	}{
		"whole":                {func(j []byte) []byte { return j }, "abcd"},
		"torn in a header":     {func(j []byte) []byte { clear(j[last+20:][:2*blockSize]); return j }, "abc"},
		"first block unsynced": {func(j []byte) []byte { clear(j[last:][:blockSize]); return j }, "abc"},
		"last block unsynced":  {func(j []byte) []byte { clear(j[last+blockSize:][:blockSize]); return j }, "abc"},
		"another store's":      {func([]byte) []byte { return other }, ""},
		"a bit in the middle":  {func(j []byte) []byte { j[2*blockSize+100] ^= 1; return j }, ""},
		"no first header":      {func(j []byte) []byte { clear(j[:headerSize]); return j }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			path, journal := threeRecords(t)
			must(t, os.WriteFile(JournalPath(path), c.spoil(journal), 0o600))
			if c.want == "" {
				if _, err := Open(path, testOptions); !errors.Is(err, errDamaged) || !strings.Contains(err.Error(), JournalPath(path)) {
					t.Errorf("got %v", err)
				}
				return
			}
			db := open(t, path)
			must(t, errors.Join(db.Update(put("x", "1")), db.Update(put("y", "1"))))
			path, _ = crash(t, db)
			if got := keys(t, open(t, path)); got != c.want+"xy" {
				t.Errorf("got %q, want %q and then xy", got, c.want)
			}
		})
	}
}

// A batch that fails after its first transaction leaves the file as a crash in a fold does.
func TestAHalfFoldedFileNeedsItsJournal(t *testing.T) {
	opts := testOptions
	opts.FoldAt = 8 << 20
	db, err := Open(t.TempDir()+"/db", opts)
	must(t, err)
	defer db.Close()
	var want string
	for i := range 60 {
		want += fmt.Sprintf("%02d", i)
		must(t, db.Update(put(want[len(want)-2:], strings.Repeat("x", 50<<10))))
	}
	b, err := db.newBatch()
	must(t, err)
	must(t, b.add(db.pending.Load().latest.all(), nil))
	b.end()

	path, at := crash(t, db)
	if got := keys(t, open(t, path)); !at.Partial || got != want {
		t.Errorf("partial: %v; got %q", at.Partial, got)
	}
	path, _ = crash(t, db)
	must(t, os.Remove(JournalPath(path)))
	if _, err := Open(path, opts); !errors.Is(err, errDamaged) {
		t.Errorf("without the journal: %v", err)
	}
}

func TestCarriedChangesNeedTheJournal(t *testing.T) {
	db := fresh(t)
	must(t, db.Update(put("first", "1")))
	for n := 0; db.pending.Load().older == nil; n++ {
		must(t, db.Update(func(tx *Tx) (err error) {
			for i := range 100 {
				err = errors.Join(err, put(fmt.Sprint(i, "/", n), "a value of some length")(tx))
			}
			return err
		}))
	}
	must(t, db.pending.Load().older.wait())
	path, at := crash(t, db)
	if got, want := keys(t, open(t, path)), keys(t, db); !at.Carried || got != want {
		t.Errorf("carried: %v; got %d bytes of keys, want %d", at.Carried, len(got), len(want))
	}
	path, _ = crash(t, db)
	must(t, os.Remove(JournalPath(path)))
	if _, err := Open(path, testOptions); !errors.Is(err, errDamaged) {
		t.Errorf("without the journal: %v", err)
	}
}

func TestWhenTheJournalFails(t *testing.T) {
	db := fresh(t)
	spoil := func() { // its next write fails
		must(t, db.Update(put("a", "1")))
		must(t, db.Update(put("a", "2")))
		must(t, db.journal.file.Close())
	}
	spoil()
	must(t, db.Update(put("b", "1")))

	spoil()
	var outcomes []error
	note := func(err error) { outcomes = append(outcomes, err) }
	db.Pipe(put("c", "1"), note)
	var built bool
	db.Pipe(func(tx *Tx) error {
		built = tx.Table("t").Get([]byte("c")) != nil
		return put("d", "1")(tx)
	}, note)
	must(t, db.Update(put("e", "1")))

	want := map[bool]string{true: "abe", false: "abde"}[built] // the failure may have been known by then
	path, _ := crash(t, db)
	if got, again := keys(t, db), keys(t, open(t, path)); got != want || again != want || outcomes[0] == nil || (outcomes[1] != nil) != built {
		t.Errorf("got %q, and %q after a crash, want %q; outcomes %v", got, again, want, outcomes)
	}
}

func FuzzReplay(f *testing.F) {
	at := mark{Room: 4 * blockSize}
	log := steps{{change: change{"t", "key", []byte("value")}}, {change: change{"t", "gone", nil}}}
	f.Add(encodeRecord(nil, at, log.changes)[headerSize:][:25])
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = new(layer).copy().replayGeneration(append(at.stamp(), data...), at)
		first, second := new(layer).copy(), new(layer).copy()
		if !first.apply(data) || first.empty() {
			return
		}
		changes, _, ok := cutRecord(encodeRecord(nil, at, first.all()), at.stamp())
		same := func(a, b change) bool { return a.table == b.table && a.key == b.key && slices.Equal(a.value, b.value) }
		if !ok || !second.apply(changes) || !slices.EqualFunc(slices.Collect(first.all()), slices.Collect(second.all()), same) {
			t.Error("what was read does not come back as it was")
		}
	})
}
