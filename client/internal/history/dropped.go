package history

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Dropped is the files of a message that has been erased.
type Dropped struct {
	ID, Chat string
	Mine     bool `json:",omitzero"`
	// Retracted is set if it was deleted for everybody, and Expired if its timer ran out.
	Retracted, Expired bool `json:",omitzero"`
	Attachments        []protocol.ContentReference
}

// Unreferenced holds, by number, what whoever keeps the files has yet to remove.
const Unreferenced = profile.Table[Dropped]("message_files_dropped")

// cause is why a message goes.
type cause int

const (
	erasedHere cause = iota
	retracted
	expired
)

func dropFiles(tx *profile.Tx, m Message, why cause) {
	if len(m.Attachments) > 0 {
		Unreferenced.Put(tx, profile.Number(Unreferenced.Next(tx)), Dropped{
			ID: m.ID, Chat: m.Chat, Mine: m.Mine, Retracted: why == retracted, Expired: why == expired, Attachments: m.Attachments,
		})
	}
}
