package kv

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScrubLeavesNoFormerRecordAndSparesAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, secret := open(t, path), strings.Repeat("swordfish", 2000)
	inFiles := func() bool {
		store, err := os.ReadFile(path)
		must(t, err)
		journal, _ := os.ReadFile(JournalPath(path))
		return bytes.Contains(append(store, journal...), []byte("swordfish"))
	}
	must(t, db.Update(put("a", secret)))
	must(t, db.Update(put("b", "stays")))
	must(t, db.Flush(nil))

	scrubbed := make(chan error, 1)
	must(t, db.View(func(tx *Tx) error {
		replaced := make(chan error)
		go func() {
			replaced <- db.Update(put("a", "replaced"))
			scrubbed <- db.Scrub(nil)
		}()
		must(t, <-replaced)
		if !inFiles() || string(tx.Table("t").Get([]byte("a"))) != secret {
			t.Error("an open snapshot has lost its record")
		}
		return nil
	}))
	must(t, <-scrubbed)
	if sound, err := db.Check(); inFiles() || keys(t, db) != "ab" || !sound {
		t.Errorf("in the files: %v; keys %q; sound: %v (%v)", inFiles(), keys(t, db), sound, err)
	}
}
