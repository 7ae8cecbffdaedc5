package sim

import (
	"errors"
	"os"

	"github.com/godwit-im/godwit/relay"
)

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
	s.w.shaken = true
	s.park()
	defer s.unpark()
	if err := errors.Join(os.RemoveAll(s.dir()), relay.Restore(s.w.ctx, s.dir(), path, ""), os.Remove(path)); err != nil {
		s.w.fail("restoring %s: %v", s.name, err)
	}
	s.took("relays restored", "")
}
