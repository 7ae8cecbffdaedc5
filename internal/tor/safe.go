package tor

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// stateFile has the guards or bridges that tor uses, and when it did. It must last: new guards at each
// start would soon include a hostile one.
const (
	stateFile = "state"
	maxState  = 8 << 20
)

// sensitiveFiles are the other files that say something of this user, and that tor makes or fetches again.
// The rest is Tor's public directory.
var sensitiveFiles = []string{stateFile + ".tmp", "cached-descriptors", "cached-descriptors.new", portFile, cookieFile}

// Safe holds tor's state, encrypted, while tor does not run.
type Safe interface {
	// Load returns nil if nothing has been saved.
	Load() ([]byte, error)
	Save(state []byte) error
}

// KeepIn has the state kept in safe, and in the data directory only from Start until Close. It moves
// there what a crash or an older version has left. It must come before Start.
func (t *Tor) KeepIn(safe Safe) error {
	t.safe = safe
	return t.saveState()
}

func (t *Tor) saveState() error {
	if t.safe == nil {
		return nil
	}
	state, err := wholefile.Read(filepath.Join(t.config.Dir, stateFile), maxState)
	if err == nil {
		err = t.safe.Save(state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range append([]string{stateFile}, sensitiveFiles...) {
		if err := os.Remove(filepath.Join(t.config.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// restoreState gives tor its state, unless an earlier run has left a newer one.
func (t *Tor) restoreState() error {
	if t.safe == nil {
		return nil
	}
	state, err := t.safe.Load()
	if err != nil || len(state) == 0 {
		return err
	}
	if err := os.MkdirAll(t.config.Dir, 0o700); err != nil {
		return err
	}
	err = wholefile.Create(filepath.Join(t.config.Dir, stateFile), func(w io.Writer) error {
		_, err := w.Write(state)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
