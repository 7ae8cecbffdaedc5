package mail

import (
	"strings"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Stored returns the bytes of the messages kept for an account, and of its own that wait for delivery.
func Stored(r relaystore.Reader, account protocol.AccountID) (total int64, err error) {
	for _, name := range []string{"mailbox", "own", outgoingPool} { // the other pools are parts of the first
		used, _, err := usage.Get(r, string(account)+"/"+name)
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}

// Waiting counts the conversations that wait for each relay. Those under "" wait for a route.
func Waiting(r relaystore.Reader) (map[protocol.RelayID]int, error) {
	counts := map[protocol.RelayID]int{}
	for keys := (relaystore.Keys{Limit: core.SweepSize}); ; {
		lanes, err := r.Scan(string(parked), keys)
		if len(lanes) == 0 {
			return counts, err
		}
		for _, l := range lanes {
			relay, _, _ := strings.Cut(l.Key, "/")
			counts[protocol.RelayID(relay)]++
			keys.After = l.Key
		}
	}
}

// AdvanceTimeline raises the head of an account's timeline, which need not have an entry yet.
func AdvanceTimeline(tx relaystore.Tx, account protocol.AccountID, head int64) error {
	return tx.Advance(timeline(account), head)
}
