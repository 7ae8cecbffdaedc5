package account

import "github.com/godwit-im/godwit/storage/profile"

// OnRepeat registers what sends the account's other devices all of one kind of thing that they
// share. Call it before anything connects.
func (s *Self) OnRepeat(fn func(*profile.Tx)) { s.onRepeat = append(s.onRepeat, fn) }

// Repeat sends them all of it again, but for messages, because one of them has missed some.
func (s *Self) Repeat(tx *profile.Tx) {
	for _, fn := range s.onRepeat {
		fn(tx)
	}
}
