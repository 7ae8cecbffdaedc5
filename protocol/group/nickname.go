package group

import (
	"maps"

	"github.com/godwit-im/godwit/protocol"
)

// Nickname is the latest update that a member is known to have sent.
type Nickname struct {
	Name     string `json:"name,omitzero"` // "" once it is cleared
	Sequence int64  `json:"sequence"`
}

// Nicknames is one reader's view of what the members of one group call themselves.
type Nicknames map[protocol.AccountID]Nickname

// Set takes the update that from sent at this sequence, and reports whether it counts: it must be
// the newest, and lie within the present memberships of both its sender and its reader.
func (names Nicknames) Set(s State, reader, from protocol.AccountID, sequence int64, u NicknameUpdate) bool {
	if !s.bothIn(reader, from, sequence) || sequence <= names[from].Sequence {
		return false
	}
	nickname := Nickname{Sequence: sequence}
	replace(&nickname.Name, u.Nickname)
	names[from] = nickname
	return true
}

// Prune forgets the nicknames of memberships that have ended.
func (names Nicknames) Prune(s State, reader protocol.AccountID) {
	maps.DeleteFunc(names, func(from protocol.AccountID, n Nickname) bool { return !s.bothIn(reader, from, n.Sequence) })
}

func (s State) bothIn(a, b protocol.AccountID, sequence int64) bool {
	first, second := s.Belonging(a), s.Belonging(b)
	return first.Role != "" && second.Role != "" && sequence > max(first.Start(), second.Start())
}
