package inbox

// Guard puts a gate before the handlers of these types, which are registered already.
func (b *Inbox) Guard(gate func(Handler) Handler, types ...string) {
	for _, typ := range types {
		b.handlers[typ] = gate(b.handlers[typ])
	}
}
