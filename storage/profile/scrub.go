package profile

// erasures has a record while the files may hold something that has been erased. Its counter counts the times.
const erasures = Table[bool]("erasures")

// NoteErased says that this transaction removes something which must not be readable afterwards.
func (tx *Tx) NoteErased() {
	erasures.Next(tx)
	if !tx.HoldsErased() {
		erasures.Put(tx, cellKey, true)
	}
}

// HoldsErased reports whether [Store.Scrub] is due.
func (tx *Tx) HoldsErased() bool { return erasures.Has(tx, cellKey) }

// Scrub takes all that has been replaced or deleted out of the files. Before that, sweep removes
// what other records still hold of it, and reports whether that was all.
func (s *Store) Scrub(sweep func(*Tx) (done bool)) error {
	var done bool
	var count uint64
	if err := s.Update(func(tx *Tx) error {
		done = sweep(tx)
		count = erasures.Counter(tx)
		return nil
	}); err != nil {
		return err
	}
	if err := s.db.Scrub(s.BeforeCommit); err != nil || !done {
		return err
	}
	return s.Update(func(tx *Tx) error {
		if erasures.Counter(tx) == count {
			erasures.Delete(tx, cellKey)
		}
		return nil
	})
}
