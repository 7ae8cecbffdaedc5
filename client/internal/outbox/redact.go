package outbox

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Redactor returns an object for a chat without the text that has since been erased or edited away.
// That is nil if it has none, and may be [Nothing].
type Redactor func(tx *profile.Tx, chat string, content protocol.Doc) protocol.Doc

// Redactors has a redactor for each type of object that holds text.
type Redactors map[string]Redactor

// Nothing is an object of a type that every reader ignores.
var Nothing = protocol.Doc(`{"$type":"godwit.nothing"}`)

// Redact applies a redactor to the entries, and reports whether that has left no such text. What the
// user's own change says stays until it has been sent, and so does an attempt that is not answered.
func Redact(tx *profile.Tx, redact Redactor) (done bool) {
	done = true
	for key, e := range entries.Scan(tx, profile.Range{}) {
		unanswered := e.Attempt != nil && e.Attempt.Request != nil
		if e.Purpose == "" {
			m, stored := history.Get(tx, e.ID)
			done = done && (!unanswered || stored && !m.Edited)
		} else if clean := redact(tx, e.Chat, e.Content); clean == nil {
			continue
		} else if unanswered || !e.Quiet && e.State == Queued {
			done = false
		} else {
			e.Content = clean
			entries.Put(tx, key, e)
		}
	}
	return done
}
