package history

import "github.com/godwit-im/godwit/storage/profile"

// ChangeType says what a change is about.
type ChangeType string

// The types of change.
const (
	MessageAdded   ChangeType = "message"
	MessageChanged ChangeType = "update"
	MessageDeleted ChangeType = "delete"
	ChatChanged    ChangeType = "chat"
	RequestChanged ChangeType = "request"
	ContactChanged ChangeType = "contact"
	AccountChanged ChangeType = "account"
	// Reset is never logged. It tells a reader that its cursor is no longer in the log.
	Reset ChangeType = "reset"
)

// Change is an entry of the change log.
type Change struct {
	Type    ChangeType
	Chat    string `json:",omitzero"`
	Message string `json:",omitzero"`
	// Merged is set if the chat has gained messages that have no entries of their own.
	Merged bool `json:",omitzero"`
	// News is set if it may deserve a notification. What comes from a backup or another device does not.
	News bool `json:",omitzero"`
}

// LogSize is how many changes are kept.
const LogSize = 50_000

const changes = profile.Table[Change]("changes") // by cursor

// Log appends a change, and drops the oldest if the log is full.
func Log(tx *profile.Tx, change Change) {
	cursor := changes.Next(tx)
	changes.Put(tx, profile.Number(cursor), change)
	if cursor > LogSize {
		changes.Delete(tx, profile.Number(cursor-LogSize))
	}
}

// Cursor returns the position of the latest change.
func Cursor(tx *profile.Tx) uint64 { return changes.Counter(tx) }

// Changes returns up to limit changes, whose cursors count on from after. ok is false if the log
// no longer reaches back to there, or never got that far.
func Changes(tx *profile.Tx, after uint64, limit int) (list []Change, ok bool) {
	if latest := Cursor(tx); after > latest || latest-after > LogSize {
		return nil, false
	}
	for _, change := range changes.Scan(tx, profile.Range{Beyond: profile.Number(after)}) {
		list = append(list, change)
		if len(list) >= limit {
			break
		}
	}
	return list, true
}
