package account

import (
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

// Held returns the account key and the phrase, either of which this device may lack.
func (s *Self) Held() (*neo.Key, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Key, s.Phrase
}

// HeldKey returns the account key, or nil.
func (s *Self) HeldKey() *neo.Key {
	key, _ := s.Held()
	return key
}

// Owns reports whether a key is the account's.
func (s *Self) Owns(key *neo.Key) bool {
	return s.Network.Account(key.Public().ScriptHash()) == s.Account
}

// First reports whether this is the one device that signs for the account: it holds the key, and
// heads the device state. So when another is promoted, this one steps down as soon as it hears of that.
func (s *Self) First() bool {
	now := s.State()
	return s.HeldKey() != nil && (now.Promoted || len(now.Devices.Certificates) == 0 || s.isOwn(now.Devices.Certificates[0]))
}

// Promote makes this the first device. phrase is empty for a wallet's key. It needs no relay, as the
// home may have been on the lost device: the next renewal or move tells the others.
func (m *Machine) Promote(key *neo.Key, phrase string) error {
	switch s := m.State(); {
	case !m.Owns(key):
		return fault.New(fault.BadInput, "that is the key of another account")
	case s.Dropped:
		return ErrRemoved
	case m.First():
		return nil
	case s.AwaitsContacts:
		return fault.New(fault.NotAllowed, "this device has not received its contacts yet").
			Try("let it run until they have come; if the first device was lost before it sent them, recover the account")
	}
	if err := m.Store.Update(func(tx *profile.Tx) error {
		secrets.Edit(tx, func(s *Secrets) {
			s.AccountKey = key.Bytes()
			if phrase != "" {
				s.Phrase = phrase
			}
		})
		return nil
	}); err != nil {
		return err
	}
	return m.replace(func(Plan, bool) (*Plan, func(*profile.Tx), error) {
		return &Plan{Goal: Renew, Step: Stage, To: m.State().Home, StartedAt: m.Now()}, func(tx *profile.Tx) {
			stored, _ := secrets.Get(tx)
			m.mu.Lock()
			m.Key, m.Phrase = key, stored.Phrase
			m.mu.Unlock()
			m.Edit(tx, func(s *State) { s.Promoted, s.PhraseSaved = true, true })
		}, nil
	})
}
