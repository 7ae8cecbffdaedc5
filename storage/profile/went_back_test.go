package profile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestGoingOnWithoutTheJournalLeavesAMark(t *testing.T) {
	dir := create(t, "", false)
	s, err := open(dir, nil)
	must(t, err)
	for _, note := range []string{"kept", "lost"} {
		must(t, s.Update(func(tx *Tx) error { notes.Put(tx, tx.Blind("marmalade"), note); return nil }))
	}
	must(t, errors.Join(s.db.Close(), os.Remove(filepath.Join(dir, "profile.db-journal"))))

	access, err := Unlock(dir, nil)
	must(t, err)
	if _, err := access.Open(); !errors.Is(err, ErrJournalLost) || !errors.Is(err, ErrDamaged) {
		t.Fatalf("got %v", err)
	}
	for i, want := range []bool{true, true, false} {
		access.AcceptLoss = i == 0
		s, err := access.Open()
		must(t, err)
		if note, _ := readNote(s); note != "kept" || s.WentBack() != want {
			t.Errorf("opening %d: %q, went back: %v", i, note, s.WentBack())
		}
		if i == 1 {
			must(t, s.ClearWentBack())
		}
		must(t, s.Close())
	}
}
