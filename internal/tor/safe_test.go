package tor

import (
	"os"
	"path/filepath"
	"testing"
)

type heldState struct{ state []byte }

func (h *heldState) Load() ([]byte, error)   { return h.state, nil }
func (h *heldState) Save(state []byte) error { h.state = state; return nil }

func TestTheStateIsInTheFolderOnlyFromStartUntilClose(t *testing.T) {
	t.Setenv("PATH", "") // so that no tor starts
	dir, safe := t.TempDir(), &heldState{[]byte("guards")}
	path := filepath.Join(dir, stateFile)
	tor := New(Config{Dir: dir})
	if err := tor.KeepIn(safe); err != nil {
		t.Fatal(err)
	}
	tor.Start()
	_, _ = tor.await(t.Context(), true)
	if state, err := os.ReadFile(path); string(state) != "guards" {
		t.Fatalf("tor was given %q (%v)", state, err)
	}
	if err := os.WriteFile(path, []byte("new guards"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := tor.restoreState(); err != nil { // as at a restart
		t.Fatal(err)
	}
	_ = tor.Close()
	if left, _ := os.ReadDir(dir); len(left) != 0 || string(safe.state) != "new guards" {
		t.Errorf("the folder has %v, and the safe %q", left, safe.state)
	}
}
