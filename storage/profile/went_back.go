package profile

import (
	"errors"
	"time"
)

// ErrJournalLost is the [ErrDamaged] that [Access.AcceptLoss] gets past.
var ErrJournalLost = errors.New("the profile's journal is lost")

type journalLost struct{ error }

func (journalLost) Is(target error) bool { return target == ErrJournalLost }
func (e journalLost) Unwrap() error      { return e.error }

// wentBack holds the time after which commits are missing, until the client has made up for them.
const wentBack = Cell[time.Time]("went_back")

// noteLoss makes the mark part of the commit that gives the journal up.
func (s *Store) noteLoss() error {
	loss := s.db.Loss()
	if loss == nil {
		return nil
	}
	return s.Update(func(tx *Tx) error {
		if _, earlier := wentBack.Get(tx); !earlier {
			wentBack.Put(tx, loss.Since)
		}
		tx.kv.Direct()
		return nil
	})
}

// WentBack reports whether the profile has gone on without commits that others may have seen. That
// holds across restarts, until [Store.ClearWentBack].
func (s *Store) WentBack() bool { return !s.WentBackTo().IsZero() }

// WentBackTo returns the time after which commits are missing, or zero unless [Store.WentBack].
func (s *Store) WentBackTo() time.Time {
	since, _ := Read(s, func(tx *Tx) time.Time { // if the store fails, so does what follows
		since, _ := wentBack.Get(tx)
		return since
	})
	return since
}

// ClearWentBack ends [Store.WentBack].
func (s *Store) ClearWentBack() error {
	return s.Update(func(tx *Tx) error {
		wentBack.Delete(tx)
		return nil
	})
}
