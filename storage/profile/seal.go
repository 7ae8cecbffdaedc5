package profile

import "context"

// Seal encrypts a value that is kept outside the store, under the present data key, and binds it to
// place. Whoever keeps such values must use [Store.OnRekey]. Seal, Open and Outdated are safe for
// concurrent use, also after Close.
func (s *Store) Seal(place, value []byte) []byte { return s.vault.Load().Seal(outside(place), value) }

// Open is the inverse of [Store.Seal].
func (s *Store) Open(place, sealed []byte) ([]byte, error) {
	value, err := s.vault.Load().Open(outside(place), sealed)
	if former := s.former.Load(); err != nil && former != nil { // it was read before its key was dropped
		return former.Open(outside(place), sealed)
	}
	return value, err
}

// outside keeps a place apart from those of records, as no table's name is empty.
func outside(place []byte) []byte { return append([]byte{0}, place...) }

// Outdated reports whether a sealed value is under a data key that is being retired.
func (s *Store) Outdated(sealed []byte) bool { return s.vault.Load().Outdated(sealed) }

// OnRekey registers reseal, before upkeep starts. It is called once a new data key is current, and
// again after a failure or a restart. It must seal anew all that is [Store.Outdated], and return nil
// only when that is on disk: the old keys are dropped when all have. So that it misses no value on
// its way to disk, call Seal and write the result under a lock that reseal takes too.
func (s *Store) OnRekey(reseal func(context.Context) error) {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	s.resealers = append(s.resealers, reseal)
}

// OnNewKey has fn run within [Store.SetPassphrase], as soon as the new data key is current. Of the
// store, fn may use only Seal, Open and Outdated.
func (s *Store) OnNewKey(fn func()) {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	s.onNewKey = append(s.onNewKey, fn)
}
