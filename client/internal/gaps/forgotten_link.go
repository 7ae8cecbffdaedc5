package gaps

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// A device's ledger does not list the history that it was given when it was linked. A first device
// that has gone back to before that link may lack the end of it, and so asks for that by time.

// maxRecent bounds the answer.
const maxRecent = 10 * batch

// writtenSince returns the messages of all chats that may have been written after a time.
func writtenSince(tx *profile.Tx, since time.Time) (found []history.Message) {
	since = since.Add(-2 * protocol.ClockTolerance)
	for chat := range history.Chats(tx) {
		for page := history.Page(tx, chat, nil, false, 16); len(page) > 0 && len(found) < maxRecent; page = history.Page(tx, chat, page[0].Place, false, 16) {
			for _, m := range page {
				if m.Notice == "" && m.SentAt.After(since) {
					found = append(found, m)
				}
			}
			if page[0].SentAt.Before(since) {
				break
			}
		}
	}
	return found
}
