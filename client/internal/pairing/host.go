package pairing

import (
	"context"
	"crypto/ecdh"
	"slices"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Host is the first device's side. It is not safe for concurrent use, but for Close.
type Host struct {
	channel
	self      *account.Self
	key       *ecdh.PrivateKey
	challenge challenge
	// first is the only turn 0 that is ever answered, and reply that answer: with a second, whoever
	// sent it would know the nonce before committing.
	first *hello
	reply []byte
}

// Offer is a new device that asks to join.
type Offer struct {
	// Name is what it calls itself.
	Name string
	Code string
	// Certificate counts for nothing until a device state lists it.
	Certificate protocol.Certificate
}

// Open makes a link, on the device that holds the account key.
func Open(ctx context.Context, self *account.Self) (*Host, error) {
	conn, err := self.HomeConn(ctx)
	if err != nil {
		return nil, err
	}
	if !conn.Descriptor.Has(devicewire.CapLink) {
		return nil, fault.New(fault.NotAllowed, "devices cannot be linked through this relay").Try("move to a Godwit relay first")
	}
	h := &Host{self: self, challenge: challenge{Nonce: protocol.Key32(protocol.Random(32)), AccountKey: protocol.PublicKey(self.HeldKey().Public())}}
	h.key, h.postQuantum = newX25519(), slices.Contains(self.Device.Features, protocol.FeaturePostQuantum)
	h.connect, h.link = self.HomeConn, link.Device{
		Relay: link.Relay{Network: self.Network, RelayHint: conn.Target().Hint()},
		Key:   protocol.Key32(h.key.PublicKey().Bytes()), Secret: [16]byte(protocol.Random(16)),
		ExpiresAt: self.Now().Add(devicewire.LinkLife).Unix(),
	}
	_, err = session.Call[protocol.None](ctx, conn, devicewire.LinkOpen, h.meeting())
	return h, err
}

// Link returns the link.
func (h *Host) Link() link.Device { return h.link }

// Await waits for a device to use the link. If ctx ends, it can be called again.
func (h *Host) Await(ctx context.Context) (Offer, error) {
	if h.first == nil {
		if err := h.awaitFirst(ctx); err != nil {
			return Offer{}, err
		}
	}
	if err := h.put(ctx, 1, h.reply); err != nil {
		return Offer{}, err
	}
	a, err := receive[application](ctx, &h.channel, 2)
	if err != nil {
		return Offer{}, err
	}
	if a.commitment() != h.first.commitment || h.postQuantum && stripped(*h.first, a.opening) || protocol.CheckText("name", a.Name, protocol.MaxNameSize) != nil {
		return Offer{}, errForged
	}
	cert, err := h.self.Countersign(a.Certificate)
	if err != nil {
		return Offer{}, fault.New(fault.Refused, "the new device cannot be linked: %s", session.Explain(err))
	}
	if cert.SigningKey != a.SigningKey || cert.EncryptionKey != a.EncryptionKey {
		return Offer{}, errForged
	}
	return Offer{a.Name, h.code(h.challenge, a.opening), cert}, nil
}

func (h *Host) awaitFirst(ctx context.Context) error {
	data, err := h.await(ctx, 0)
	if err != nil {
		return err
	}
	return h.answer(data)
}

// answer takes turn 0, and makes turn 1.
func (h *Host) answer(data []byte) error {
	if len(data) < len(protocol.Key32{}) {
		return errForged
	}
	joiner, sealed := data[:len(protocol.Key32{})], data[len(protocol.Key32{}):]
	if err := h.agree(h.key, joiner, joiner); err != nil {
		return err
	}
	first, err := open[hello](&h.channel, 0, sealed)
	switch {
	case err != nil:
	case h.postQuantum && first.XWingKey != nil:
		h.reply, err = h.encapsulate(h.challenge, first.XWingKey)
	default:
		h.reply = seal(&h.channel, 1, h.challenge)
	}
	if err == nil {
		h.first = &first
	}
	return err
}

// Waiting fails if the new device has given up, or has waited too long.
func (h *Host) Waiting(ctx context.Context) error {
	_, err := call[devicewire.Turn](ctx, &h.channel, devicewire.LinkGet, h.turn(3))
	return err
}

// Welcome tells the device that has made an offer that it is in.
func (h *Host) Welcome(ctx context.Context, w Welcome) error {
	return h.put(ctx, 3, seal(&h.channel, 3, verdict{Welcome: &w}))
}

// Refuse tells the device that has made an offer why it is not.
func (h *Host) Refuse(ctx context.Context, why string) error {
	return h.put(ctx, 3, seal(&h.channel, 3, verdict{Refusal: why}))
}
