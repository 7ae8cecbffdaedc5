package inbox

import (
	"errors"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// applyItem returns the lookup that the item needs, or nil once it has been dealt with.
func (b *Inbox) applyItem(tx *profile.Tx, it item) Lookup {
	err := it.err
	if err == nil && it.Envelope.FromDevice != b.self.DeviceID {
		err = once(tx, it.Incoming, b.dispatch)
	}
	if lookup := pending(it.Incoming, err); lookup != nil {
		return lookup
	}
	if err != nil {
		b.log.Warn("a message was rejected", "sequence", it.sequence, "error", err)
	}
	return nil
}

// pending returns the lookup that err asks for, unless the message has had its one.
func pending(in Incoming, err error) Lookup {
	if lookup, ok := errors.AsType[Lookup](err); ok && !in.LookedUp {
		return lookup
	}
	return nil
}

// once runs handle, unless a message with the same sender and ID has been dealt with.
func once(tx *profile.Tx, in Incoming, handle Handler) error {
	key := seenKey(tx, in.Envelope)
	if seen.Has(tx, key) {
		return nil
	}
	err := handle(tx, in)
	// What could not be unwrapped may come again inside another message.
	if pending(in, err) == nil && !errors.Is(err, errWrapped) {
		seen.Put(tx, key, true)
	}
	return err
}

var errWrapped = errors.New("its wrapping could not be opened")

func seenKey(tx *profile.Tx, envelope protocol.Envelope) profile.Key {
	return tx.Blind(string(envelope.From), string(envelope.MessageID))
}

func (b *Inbox) dispatch(tx *profile.Tx, in Incoming) error {
	in.Own = in.Envelope.From == b.self.Account
	if in.Own {
		_, current := b.self.Devices()[in.Envelope.FromDevice]
		in.former = !current
		if in.former && !leaving.Has(tx, tx.Blind(string(in.Envelope.FromDevice))) {
			return Lookup(b.self.RefreshDevices)
		}
		in.Self = in.Envelope.To == b.self.Account
	}
	for _, fn := range b.onSender {
		fn(tx, in)
	}
	if in.unwrap == nil {
		return b.handle(tx, in)
	}
	inner, commit, err := in.unwrap(tx, in)
	switch {
	case err != nil:
		err = errors.Join(errWrapped, err)
	case inner.Envelope.MessageID == in.Envelope.MessageID:
		err = b.handle(tx, inner)
	default:
		err = once(tx, inner, b.handle)
	}
	if commit != nil && pending(in, err) == nil {
		commit()
	}
	return err
}

func (b *Inbox) handle(tx *profile.Tx, in Incoming) error {
	typ, err := in.Content.Type()
	if in.former && typ != protocol.TypeDirectMessage {
		return protocol.Errorf(protocol.Forbidden, "its device has been removed")
	}
	if handler := b.handlers[typ]; handler != nil {
		return handler(tx, in)
	}
	return err
}
