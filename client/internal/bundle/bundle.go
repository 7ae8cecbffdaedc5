// Package bundle packs a stretch of a group's messages for another member, and checks and stores
// what a member has packed. It does not decide who gets a bundle, nor carry one.
//
// A bundle holds no secret of the group. Each message comes with a proof that its author wrote it,
// or else is marked with whoever passed it on.
package bundle

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// The bounds of a bundle, and so of what its giver can make a reader store.
const (
	// MaxSize holds for a bundle both compressed and not.
	MaxSize     = 32 << 20
	maxMessages = 20_000
	maxLine     = 4 << 20
)

// Stretch is the sequences from First up to, and not including, End.
type Stretch struct{ First, End int64 }

func (s Stretch) has(sequence int64) bool { return s.First <= sequence && sequence < s.End }

// header is a bundle's first line. Each further one is an [entry], oldest first.
type header struct {
	Certificates map[protocol.DeviceID]jsontext.Value `json:"certificates"`
	Nicknames    map[protocol.AccountID]string        `json:"nicknames"`
}

// entry is one message: its proof, or else what the giver tells of it, with the proof of its last edit.
// Or it is the proof of a change.
type entry struct {
	Change *group.Proof `json:"change,omitzero"`
	// Answers and PassFor are for a message from before the last move, where the reader may not know the chain.
	Answers int64 `json:"answers,omitzero"`
	PassFor int64 `json:"pass_for,omitzero"`
	// ExpiresAt is when the giver's copy disappears.
	ExpiresAt int64 `json:"expires_at,omitzero"`

	Proof     *group.Proof  `json:"proof,omitzero"`
	Told      protocol.Doc  `json:"told,omitzero"`
	Edit      *group.Proof  `json:"edit,omitzero"`
	Reactions []group.Proof `json:"reactions,omitzero"`
}

// told is a message on its giver's word.
type told struct {
	Sequence  int64              `json:"sequence"`
	From      protocol.AccountID `json:"from"`
	CreatedAt int64              `json:"created_at"`
	Content   group.Content      `json:"content"`
	Edited    bool               `json:"edited,omitzero"`
}
