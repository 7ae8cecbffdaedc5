package history

import (
	"iter"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The ledger lists, in the order in which this device learnt of it, all that the account's other
// devices must have too. It is kept only while there are any.

// Mark is an entry of the ledger: a message as it stands, a deleted one, or a chat's timer.
type Mark struct {
	ID string `json:"id,omitzero"`
	// Version rises with each edit, reaction and pin.
	Version int64 `json:"version,omitzero"`
	// Chat is set for a deletion, and with Timer.
	Chat  string     `json:"chat,omitzero"`
	Timer *markTimer `json:"timer,omitzero"`
}

type markTimer struct {
	Seconds  int64 `json:"seconds"`
	Revision int64 `json:"revision"`
}

const (
	ledger     = profile.Table[Mark]("ledger") // by number
	ledgerKept = profile.Cell[bool]("ledger_kept")
)

const completeUntil = profile.Cell[int64]("complete_until")

// NoteGoingBack remembers how far the history reaches, in a profile that may have forgotten what came later.
func NoteGoingBack(tx *profile.Tx) {
	for latest := range Chats(tx) {
		completeUntil.Put(tx, latest.ActiveAt.Unix())
		return
	}
}

// CompleteUntil returns that Unix time, or 0.
func CompleteUntil(tx *profile.Tx) int64 {
	at, _ := completeUntil.Get(tx)
	return at
}

// KeepLedger starts the ledger, or stops and empties it. Its numbers go on.
func KeepLedger(tx *profile.Tx, keep bool) {
	if kept, _ := ledgerKept.Get(tx); kept == keep {
		return
	}
	ledgerKept.Put(tx, keep)
	if !keep {
		ledger.Clear(tx, nil)
	}
}

func enter(tx *profile.Tx, mark Mark) {
	if kept, _ := ledgerKept.Get(tx); kept {
		ledger.Put(tx, profile.Number(ledger.Next(tx)), mark)
	}
}

// LedgerHead returns the number of the latest mark.
func LedgerHead(tx *profile.Tx) int64 { return int64(ledger.Counter(tx)) }

// Ledger yields the marks after a number.
func Ledger(tx *profile.Tx, after int64) iter.Seq2[int64, Mark] {
	return func(yield func(int64, Mark) bool) {
		for key, mark := range ledger.Scan(tx, profile.Range{Beyond: profile.Number(uint64(after))}) {
			if !yield(int64(key.Last()), mark) {
				return
			}
		}
	}
}

// said reports whether m is a message that a relay has taken, and this device can read.
func (m Message) said() bool {
	return m.Notice == "" && !m.Waiting && (m.State == "" || m.State == RelayAccepted || m.State == TargetAccepted)
}

func (m Message) version() int64 {
	sum := min(max(m.Revision, 0)+m.Pin.Revision, protocol.MaxInteger)
	for _, r := range m.Reactions {
		sum = min(sum+max(r.Revision, 0), protocol.MaxInteger)
	}
	return sum
}

// enterMessage notes a message that is new, or has just been taken by a relay or edited.
func enterMessage(tx *profile.Tx, old *Message, m Message) {
	if m.said() && (old == nil || !old.said() || m.version() > old.version()) {
		enter(tx, Mark{ID: m.ID, Version: m.version()})
	}
}

// Lacks reports whether another device's mark is of a message that this one has not got, or has as it was earlier.
func Lacks(tx *profile.Tx, mark Mark) bool {
	if mark.Version == 0 && Has(tx, mark.ID) {
		return false
	}
	m, stored := Get(tx, mark.ID)
	return stored && m.version() < mark.Version || !stored && Erased(tx, mark.ID) == nil
}

// Retract is [Erase] for a message that has been deleted for everybody.
func Retract(tx *profile.Tx, chat, id string) {
	erase(tx, chat, id, retracted)
	if trace := Erased(tx, id); trace != nil && trace.Chat == chat && !trace.Retracted {
		trace.Retracted = true
		traces.Put(tx, tx.Blind(id), *trace)
		enter(tx, Mark{ID: id, Chat: chat})
	}
}

// ApplyMark applies another device's mark if that says all there is to it, and else reports whether this
// device [Lacks] its message.
func ApplyMark(tx *profile.Tx, mark Mark, now time.Time) (lacks bool) {
	switch {
	case mark.Timer != nil:
		SetTimer(tx, mark.Chat, Timer(*mark.Timer), Author{Name: "Somebody"}, now)
	case mark.Chat != "":
		Retract(tx, mark.Chat, mark.ID)
	default:
		return Lacks(tx, mark)
	}
	return false
}
