package profile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A profile cannot tell from its own records that it is an old copy. So it keeps an empty file, a
// new one for each run, and records what no copy of a file keeps: its number and its time of change.

// Origin says how a folder has come to be where it is.
type Origin int

// The origins.
const (
	// InPlace is also what is assumed without a stamp.
	InPlace Origin = iota
	// Touched may be a copy, or only have another owner or mode.
	Touched
	// Copied is a copy, and perhaps not of the latest state.
	Copied
)

type folderStamp struct {
	Name              string
	Number            uint64
	Modified, Changed int64
}

const (
	lastStamp    = Cell[folderStamp]("folder_stamp")
	stampPattern = "stamp-*"
)

func stampNames(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), stampPattern) // fails only for a bad pattern
	return names
}

// Origin compares the folder with its last stamp.
func (s *Store) Origin(tx *Tx) Origin {
	was, stamped := lastStamp.Get(tx)
	if !stamped || len(stampNames(s.dir)) == 0 {
		return InPlace
	}
	switch now, err := readStamp(filepath.Join(s.dir, was.Name)); {
	case err != nil || now.Number != was.Number || now.Modified != was.Modified:
		return Copied
	case now != was:
		return Touched
	}
	return InPlace
}

// Stamp gives the folder a new stamp. fn is told its origin, in the commit that forgets that.
func (s *Store) Stamp(fn func(*Tx, Origin) error) error {
	origin, err := Read(s, s.Origin)
	if err != nil {
		return err
	}
	older := stampNames(s.dir)
	file, err := os.CreateTemp(s.dir, stampPattern)
	if err != nil {
		return err
	}
	closeErr := file.Close()
	next, err := readStamp(file.Name())
	err = errors.Join(closeErr, err)
	if err == nil {
		err = s.Update(func(tx *Tx) error {
			lastStamp.Put(tx, next)
			return fn(tx, origin)
		})
	}
	if err != nil {
		older = []string{filepath.Base(file.Name())}
	}
	removeStamps(s.dir, older)
	return err
}

func removeStamps(dir string, names []string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(dir, name)) // or the next stamp does it
	}
}
