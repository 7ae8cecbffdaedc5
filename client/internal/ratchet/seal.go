package ratchet

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Parcel is a message on its way into an envelope.
type Parcel struct {
	Entry outbox.Entry
	// To and Copy are the devices that get a key box: the recipient's, and the sender's own.
	To, Copy      protocol.Devices
	Authorization protocol.Authorization
	// Follows is set if it goes out behind another in one window.
	Follows bool

	// Secret is set by [Ratchet.Prepare] if the parcel goes inside the ratchet.
	Secret bool
	// PostQuantum is set by it if the box for every device is post-quantum.
	PostQuantum bool
	// theirs is what all of the recipient's devices have.
	theirs layers
	keys   map[protocol.DeviceID]startKeys
}

// readers returns the devices that are to read the parcel.
func (p Parcel) readers(self protocol.DeviceID) protocol.Devices {
	readers := maps.Clone(p.To)
	maps.Copy(readers, p.Copy)
	delete(readers, self)
	return readers
}

// ErrNobody means that a parcel is for no current device, and is to be dropped.
var ErrNobody = protocol.Errorf(protocol.Forbidden, "the device that it was for has been removed")

// Prepare decides whether a parcel goes inside the ratchet, and gets the key packages that this needs.
// If one cannot be had it fails: a device that has the ratchet is never written to without it.
func (r *Ratchet) Prepare(ctx context.Context, p *Parcel) error {
	typ, _ := p.Entry.Content.Type()
	if err := r.adoptOrphans(protocol.AccountID(p.Entry.Chat), p.To); err != nil {
		return err
	}
	if typ == typeAck {
		if err := r.giveUpOnRemoved(protocol.AccountID(p.Entry.Chat), p.To); err != nil {
			return err
		}
	}
	if err := r.pinDeclared(*p); err != nil {
		return err
	}
	var needs []need
	if err := r.self.Store.View(func(tx *profile.Tx) error {
		p.theirs = layersOf(tx, p.To)
		if err := r.narrow(tx, p, typ); err != nil {
			return err
		}
		all := layersOf(tx, p.readers(r.self.DeviceID))
		p.Secret = r.enabled() && all.ratchet && !slices.Contains(inTheClear, typ)
		p.PostQuantum = p.Secret && all.postQuantum && r.postQuantum(tx)
		if p.Secret {
			for id, cert := range p.readers(r.self.DeviceID) {
				if n, ok := r.needOf(tx, id, cert); ok {
					needs = append(needs, n)
				}
			}
		}
		return nil
	}); err != nil {
		return err
	}
	p.keys = map[protocol.DeviceID]startKeys{}
	var first error
	for _, n := range needs {
		found, err := r.keysFor(ctx, n, p.Authorization)
		p.keys[n.reader.Device], first = found, protocol.First(first, err)
	}
	return first
}

// narrow cuts the ratchet's own messages down to the devices that they concern.
func (r *Ratchet) narrow(tx *profile.Tx, p *Parcel, typ string) error {
	var concerns func(protocol.DeviceID, protocol.Certificate) bool
	switch typ {
	case typeAck:
		concerns = func(id protocol.DeviceID, cert protocol.Certificate) bool {
			reader := getPeer(tx, cert.Account, id)
			return reader.Received > 0 || len(reader.Answered)+len(reader.Missing) > 0 || unheard(tx, cert.Account)
		}
	case typeResent:
		concerns = func(id protocol.DeviceID, _ protocol.Certificate) bool {
			return p.Entry.Content.Get("device_id").Equal(protocol.MustEncode(id))
		}
	default:
		return nil
	}
	p.To = maps.Clone(p.To)
	maps.DeleteFunc(p.To, func(id protocol.DeviceID, cert protocol.Certificate) bool { return !concerns(id, cert) })
	if len(p.To) == 0 {
		return ErrNobody
	}
	return nil
}

// Wrap returns what goes into a parcel's envelope.
// The sessions advance in tx, so the envelope must be stored, or sent, only if that commits.
func (r *Ratchet) Wrap(tx *profile.Tx, p Parcel, header protocol.Header, content protocol.Doc) (protocol.Doc, error) {
	if header.To != r.self.Account {
		note(tx, header.To, p.theirs)
	}
	if !p.Secret {
		return r.giveKeys(tx, p.To, r.courier.Fill(tx, content, false)), nil
	}
	keep, content, err := r.original(tx, p, header, content)
	if err != nil {
		return nil, err
	}
	boxes := sealing{
		from: r.self.DeviceID, key: protocol.Random(keybox.KeySize), aad: header.AAD(r.self.Network),
		message: bearer{Entry: p.Entry.ID, Attempt: string(header.MessageID)}, follows: p.Follows, now: r.self.Now(),
	}
	var m message
	m.Payload, err = protocol.SealPayload(rand.Reader, boxes.key, content, boxes.aad)
	if err != nil {
		return nil, err
	}
	readers := p.readers(r.self.DeviceID)
	for _, id := range slices.Sorted(maps.Keys(readers)) {
		reader := getPeer(tx, readers[id].Account, id)
		if keep == nil && reader.Received == 0 && unheard(tx, reader.Account) {
			reader.Missing = nil
			reader.miss(tx, protocol.MaxInteger)
		}
		current, err := r.outbound(tx, &reader, readers[id], p.keys[id])
		if err != nil {
			return nil, err
		}
		b, err := reader.sealKey(tx, current, boxes)
		if err != nil {
			return nil, err
		}
		m.Boxes = append(m.Boxes, b)
		reader.save(tx)
		if keep != nil {
			keptMessages.Put(tx, keptKey(tx, id, b.Number), *keep)
		}
	}
	if keep != nil {
		r.settleInPassing(tx, header.To)
	}
	return protocol.Typed(TypeMessage, m)
}
