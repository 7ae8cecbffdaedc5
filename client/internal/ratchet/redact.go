package ratchet

import (
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Redact applies a redactor to what is kept for resending.
func Redact(tx *profile.Tx, redact outbox.Redactor) {
	for key, k := range keptMessages.Scan(tx, profile.Range{}) {
		if clean := redact(tx, string(k.Header.To), k.Content); clean != nil {
			k.Content = clean
			keptMessages.Put(tx, key, k)
		}
	}
}

// WithResent returns a redactor that also looks into what is queued to be resent.
func WithResent(redact outbox.Redactor) outbox.Redactor {
	return func(tx *profile.Tx, chat string, content protocol.Doc) protocol.Doc {
		if typ, _ := content.Type(); typ != typeResent {
			return redact(tx, chat, content)
		}
		var k kept
		_ = protocol.DecodeNullable(content, &k, func(string) bool { return true }) // what is stored is valid
		if clean := redact(tx, string(k.Header.To), k.Content); clean != nil {
			return content.With("content", clean)
		}
		return nil
	}
}
