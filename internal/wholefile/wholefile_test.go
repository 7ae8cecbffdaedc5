package wholefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func writing(text string, then func() error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, then())
	}
}

func TestAFileIsWholeOrAbsent(t *testing.T) {
	dir, killed := t.TempDir(), t.TempDir()
	err := Create(filepath.Join(dir, "f"), writing("ha", func() error { return errors.Join(os.CopyFS(killed, os.DirFS(dir)), io.ErrShortWrite) }))
	if left, _ := os.ReadDir(dir); !errors.Is(err, io.ErrShortWrite) || len(left) != 0 {
		t.Errorf("a failure gives %v, and leaves %v", err, left)
	}
	path := filepath.Join(killed, "f")
	if err := Create(path, writing("whole", func() error { return nil })); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(killed); string(got) != "whole" || len(left) != 1 {
		t.Errorf("after a kill, the next try gives %q, and leaves %v", got, left)
	}
}

func TestAFileThatAppearsMeanwhileIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	err := Create(path, writing("ours", func() error { return os.WriteFile(path, []byte("theirs"), 0o600) }))
	if got, _ := os.ReadFile(path); !errors.Is(err, fs.ErrExist) || string(got) != "theirs" {
		t.Errorf("got %v and %q", err, got)
	}
}
