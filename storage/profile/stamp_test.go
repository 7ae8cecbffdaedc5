package profile

import (
	"os"
	"path/filepath"
	"testing"
)

func restamp(t *testing.T, dir string) (found Origin) {
	t.Helper()
	s, err := open(dir, nil)
	must(t, err)
	must(t, s.Stamp(func(_ *Tx, origin Origin) error { found = origin; return nil }))
	must(t, s.Close())
	return found
}

func TestACopyIsToldFromTheProfile(t *testing.T) {
	dir, copied := create(t, "", false), filepath.Join(t.TempDir(), "copy")
	want := func(what, dir string, origin Origin) {
		t.Helper()
		if got := restamp(t, dir); got != origin || len(stampNames(dir)) != 1 {
			t.Errorf("%s: origin %d, want %d; stamps %q", what, got, origin, stampNames(dir))
		}
	}
	want("never stamped", dir, InPlace)
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	older, err := os.ReadFile(filepath.Join(dir, storeName))
	must(t, err)
	want("the original", dir, InPlace)
	want("the copy", copied, Copied)
	want("the copy again", copied, InPlace)

	must(t, os.WriteFile(filepath.Join(dir, storeName), older, 0o600))
	want("only the store put back", dir, Copied)

	s, err := open(dir, nil)
	must(t, err)
	if s.Stamp(func(*Tx, Origin) error { return os.ErrInvalid }) == nil {
		t.Error("a failed commit was not reported")
	}
	must(t, s.Close())
	want("after a stamp that failed", dir, InPlace)
}
