// Package wholefile writes files that appear whole or not at all, and reads small ones whole.
package wholefile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Create makes a new file that only its owner may read. Whenever the process is killed, path has all
// that fill wrote, or does not exist. If it is taken, the error matches [fs.ErrExist].
func Create(path string, fill func(io.Writer) error) error {
	if err := free(path); err != nil {
		return err
	}
	return write(path, fill, func(draft, path string) error {
		if os.Link(draft, path) == nil { // unlike a rename, it replaces nothing
			return nil
		}
		if err := free(path); err != nil { // or else the file system has no links
			return err
		}
		return os.Rename(draft, path)
	})
}

// Replace is [Create], but a file at path is kept until the new one takes its place.
func Replace(path string, fill func(io.Writer) error) error { return write(path, fill, os.Rename) }

func free(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	return nil
}

func write(path string, fill func(io.Writer) error, publish func(draft, path string) error) error {
	dir, prefix := filepath.Dir(path), draftPrefix(path)
	removeDrafts(dir, prefix)
	draft, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(fill(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return publish(draft.Name(), path)
}

// draftPrefix does not hold the name itself, which may be as long as a name can be.
func draftPrefix(path string) string {
	digest := sha256.Sum256([]byte(filepath.Base(path)))
	return ".godwit-draft-" + hex.EncodeToString(digest[:6]) + "-"
}

// removeDrafts removes what killed processes have left of the same file.
func removeDrafts(dir, prefix string) {
	entries, _ := os.ReadDir(dir) // a folder may take files and not list them
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
