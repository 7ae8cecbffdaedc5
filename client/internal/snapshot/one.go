package snapshot

import (
	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// One returns a page that holds one message, for a profile that has the messages before it.
// It returns nil for a message that a live snapshot leaves out.
func One(tx *profile.Tx, m history.Message) ([]byte, error) {
	chat, ok := history.GetChat(tx, m.Chat)
	if !ok || !settle(&m, true) {
		return nil, nil
	}
	p := page{Format: Format, Section: messagesSection, Chat: &chat}
	// Notices are each device's own, and so mark no place on another.
	for _, before := range history.Page(tx, chat, m.Place, false, 16) {
		if before.Notice == "" && settle(&before, true) {
			p.After = before.ID
		}
	}
	if _, err := add(&p, new(int), chat.Carry(m)); err != nil {
		return nil, err
	}
	line, err := json.Marshal(p)
	if err != nil {
		return nil, errUnwritable
	}
	return line, nil
}
