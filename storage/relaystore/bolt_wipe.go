package relaystore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// formerSuffix ends the second name of a file that is to be overwritten once it has lost its first.
const formerSuffix = ".former"

// formerFiles are a store's file and journal, kept within reach while another store takes their place.
type formerFiles struct {
	path string
	// held has, by its first name, each file that could not be given a second.
	held map[string]*os.File
}

func filesOf(path string) []string { return []string{path, kv.JournalPath(path)} }

// keepFormer comes before the store at path is replaced, and [formerFiles.wipe] after, whether or not
// that worked. The second names outlast a crash, for the next wipe to find.
func keepFormer(path string) formerFiles {
	former := formerFiles{path: path, held: map[string]*os.File{}}
	_ = former.wipe() // what still has a second name is held instead
	for _, name := range filesOf(path) {
		if os.Link(name, name+formerSuffix) == nil || runtime.GOOS == "windows" { // which cannot replace an open file
			continue
		}
		if file, err := os.OpenFile(name, os.O_WRONLY, 0); err == nil {
			former.held[name] = file
		}
	}
	return former
}

// wipe overwrites and removes those of the files that are no longer the store's.
func (f formerFiles) wipe() (err error) {
	for _, name := range filesOf(f.path) {
		if file := f.held[name]; file != nil {
			err = errors.Join(err, wipeIfReplaced(file, name), file.Close())
		}
		err = errors.Join(err, wipeSecondName(name))
	}
	if err != nil {
		return fmt.Errorf("overwriting the former %s: %w", f.path, err)
	}
	return nil
}

func wipeSecondName(name string) error {
	file, err := os.OpenFile(name+formerSuffix, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// It is removed even if it cannot be overwritten, as on a full disk, so that no file shows its content.
	return errors.Join(wipeIfReplaced(file, name), file.Close(), os.Remove(file.Name()))
}

// wipeIfReplaced zeroes a file, provided that it has lost the name and no crash can give that back.
func wipeIfReplaced(file *os.File, name string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	present, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case os.SameFile(info, present):
		return nil
	}
	if err := syncNames(filepath.Dir(name)); err != nil {
		return err
	}
	zeros := make([]byte, 1<<20)
	for left := info.Size(); left > 0; left -= int64(len(zeros)) {
		if _, err := file.Write(zeros[:min(left, int64(len(zeros)))]); err != nil {
			return err
		}
	}
	return file.Sync()
}

// syncNames makes the names in a folder durable, on the file systems that have to be asked.
func syncNames(dir string) error {
	err := kv.SyncFolder(dir)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
