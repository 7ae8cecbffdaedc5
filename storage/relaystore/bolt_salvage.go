package relaystore

import (
	"errors"
	"os"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// ErrJournalLost is the [ErrFormat] that [Salvage] gets past.
var ErrJournalLost = errors.New("the relay's store has lost its latest changes")

type journalLost struct{ loss error }

func (e journalLost) Error() string      { return ErrJournalLost.Error() + ": " + e.loss.Error() }
func (journalLost) Is(target error) bool { return target == ErrJournalLost || target == ErrFormat }

// Remains are what is left of a bbolt store without its whole journal. They are only to be read:
// clients have seen sequence numbers that they would give out again. Closing changes no file.
type Remains struct {
	Store
	// Loss says what is missing. It is nil if nothing is.
	Loss error
	path string
	// private is set for an embedded relay's, which must not stay on the disk once they are replaced.
	private bool
}

// Salvage opens the store at path even if [Open] gives [ErrJournalLost]. sealer may be nil for a plain one.
func Salvage(path string, sealer Sealer) (*Remains, error) {
	s, err := open(path, Options{Sealer: sealer}, true)
	if err != nil {
		return nil, err
	}
	r := &Remains{Store: s, path: path, private: sealer != nil}
	if loss := s.db.Loss(); loss != nil {
		r.Loss = journalLost{loss}
	}
	return r, nil
}

// Replace closes the remains, and moves the closed store at from into their place.
func (r *Remains) Replace(from string) error {
	if err := r.Close(); err != nil { // Windows cannot replace an open file
		return err
	}
	if !r.private {
		return r.giveWayTo(from)
	}
	former := keepFormer(r.path)
	return errors.Join(r.giveWayTo(from), former.wipe())
}

func (r *Remains) giveWayTo(from string) error {
	if err := os.Rename(from, r.path); err != nil {
		return err
	}
	_ = os.Remove(kv.JournalPath(r.path)) // the new store takes nothing from it
	return nil
}
