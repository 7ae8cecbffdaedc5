package sim

import (
	"errors"
	"os"
	"time"

	"github.com/godwit-im/godwit/relay"
)

// restoreRelay backs a relay up, and later replaces it with that backup.
func (w *world) restoreRelay(d *dice) {
	if w.database != nil { // its backup needs the control socket
		return
	}
	s := pick(d, w.relays[:2])
	backup := s.backUp()
	time.Sleep(d.span(3 * time.Second))
	w.meanwhile(d, w.focus)
	s.restore(backup)
	w.meanwhile(d, w.focus)
}

func (s *server) backUp() (path string) {
	s.park()
	defer s.unpark()
	path = s.dir() + ".backup"
	if err := relay.Backup(s.w.ctx, s.dir(), path); err != nil {
		s.w.fail("backing %s up: %v", s.name, err)
	}
	s.took("relays backed up", "")
	return path
}

func (s *server) restore(path string) {
	s.w.shaken, s.w.restoredAt = true, time.Now()
	s.w.strainAskings()
	s.park()
	defer s.unpark()
	if err := errors.Join(os.RemoveAll(s.dir()), relay.Restore(s.w.ctx, s.dir(), path, ""), os.Remove(path)); err != nil {
		s.w.fail("restoring %s: %v", s.name, err)
	}
	s.took("relays restored", "")
}
