package inbox

import "github.com/godwit-im/godwit/storage/profile"

// Intercept gives handler the messages of a $type that have a field, and leaves the rest to the
// handler that the type has already.
func (b *Inbox) Intercept(typ, field string, handler Handler) {
	usual := b.handlers[typ]
	b.handlers[typ] = func(tx *profile.Tx, in Incoming) error {
		if in.Content.Get(field) == nil || in.Own {
			return usual(tx, in)
		}
		return handler(tx, in)
	}
}
