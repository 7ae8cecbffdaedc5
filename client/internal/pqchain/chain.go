// Package pqchain is the post-quantum half of a ratchet session: a hash chain for each direction,
// which X-Wing seeds and renews. It does no I/O. docs/extensions/post-quantum.md specifies it.
package pqchain

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

const (
	label = protocol.FeaturePostQuantum

	// A renewal is asked for this early, so that the answer comes within 50 messages and a week.
	renewAfterBoxes = 24
	renewAfter      = 3 * 24 * time.Hour

	// maxSkip is Olm's limit too, and maxSkipped is above the number of keys that Olm keeps.
	maxSkip    = 2000
	maxSkipped = 64
)

// Header is the part of a box that belongs to the chain.
type Header struct {
	Epoch int64 `json:"epoch,omitzero"`
	Index int64 `json:"index"`
	// Heard is the epoch that the sender has reached in the reader's chain.
	Heard int64 `json:"heard,omitzero"`
	// Encapsulation starts Epoch. For the first, KeyID names the reader's key.
	Encapsulation protocol.Bytes `json:"encapsulation,omitzero"`
	KeyID         protocol.Bytes `json:"key_id,omitzero"`
	// NextKey is for the epoch after Heard.
	NextKey protocol.Bytes `json:"next_key,omitzero"`
}

// Check implements [protocol.Checker].
func (h Header) Check() error {
	absentOr := func(b []byte, size int) bool { return b == nil || len(b) == size }
	return protocol.Require(min(h.Epoch, h.Index, h.Heard) >= 0 && absentOr(h.Encapsulation, encapsulationSize) &&
		absentOr(h.KeyID, idSize) && absentOr(h.NextKey, protocol.KEMKeySize), "a box's post-quantum numbers or sizes are out of range")
}

// Large reports whether the header has an encapsulation or a key.
func (h Header) Large() bool { return h.Encapsulation != nil || h.NextKey != nil }

// BoxKey is the chain's key for one box.
type BoxKey protocol.Key32

// Mask hides a content key, or uncovers it. The envelope's AAD takes part, so that a profile which
// has gone back to an earlier copy uses no mask twice.
func (k BoxKey) Mask(contentKey, aad []byte) []byte {
	mask := mac(protocol.Key32(k), aad...)
	subtle.XORBytes(mask[:], mask[:], contentKey)
	return mask[:]
}

func mac(key protocol.Key32, data ...byte) protocol.Key32 {
	h := hmac.New(sha256.New, key[:])
	h.Write(data)
	return protocol.Key32(h.Sum(nil))
}

// direction is the chain one way. Link gives the key of the box at Index, and of none before.
type direction struct {
	Epoch, Index int64 `json:",omitzero"`
	Root, Link   protocol.Key32
}

func startEpoch(epoch int64, salt, secret []byte) direction {
	keys, err := hkdf.Key(sha256.New, secret, salt, label, 64)
	if err != nil {
		panic(err) // the length is within its limit
	}
	return direction{Epoch: epoch, Root: protocol.Key32(keys[:32]), Link: protocol.Key32(keys[32:])}
}

func (d direction) renewed(secret []byte) direction { return startEpoch(d.Epoch+1, d.Root[:], secret) }

func (d *direction) step() protocol.Key32 {
	key := mac(d.Link, 1)
	d.Link = mac(d.Link, 2)
	d.Index++
	return key
}

// skipped is the key of a box that was overtaken.
type skipped struct {
	Epoch, Index int64
	Key          protocol.Key32
}

// Chain is one side's state. Its slices are only ever replaced whole, so a copy is independent.
type Chain struct {
	Send, Receive direction
	// Former is Receive as its last epoch ended. It and Skipped are for boxes that come late.
	Former  direction `json:",omitzero"`
	Skipped []skipped `json:",omitzero"`

	// Boxes counts both ways from Since, when Receive began its epoch.
	Boxes int
	Since time.Time

	// Encapsulation and KeyID are those of Send's epoch, until the other side has reached it.
	Encapsulation, KeyID []byte `json:",omitzero"`
	// Next is the key that was offered for Receive's next epoch.
	Next PrivateKey `json:",omitzero"`
	// Pending counts the boxes since one of those was made, and RepeatedAt is when they were last sent.
	Pending    int       `json:",omitzero"`
	RepeatedAt time.Time `json:",omitzero"`
}

func seeded(secret []byte, send, receive string, shared bool, now time.Time) Chain {
	c := Chain{Send: startEpoch(0, []byte(send), secret), Receive: startEpoch(0, []byte(receive), secret), Since: now}
	if shared { // that key outlives its use, so it is left behind at once
		c.Boxes = renewAfterBoxes
	}
	return c
}

// Start begins the chain of a new session, from the other side's key. shared says that this is not a one-time key.
func Start(session string, public []byte, shared bool, now time.Time) (Chain, error) {
	encapsulation, secret, err := encapsulate(public, session)
	if err != nil {
		return Chain{}, err
	}
	c := seeded(secret, "starter", "answerer", shared, now)
	c.Encapsulation, c.KeyID = encapsulation, KeyID(public)
	return c, nil
}

// Answer is the other side of [Start]. The header is then to be opened like any other.
func Answer(session string, key PrivateKey, shared bool, h Header, now time.Time) (Chain, error) {
	secret, err := decapsulate(key, h.Encapsulation, session)
	if err != nil {
		return Chain{}, err
	}
	return seeded(secret, "answerer", "starter", shared, now), nil
}

// IsZero reports whether this is no chain.
func (c Chain) IsZero() bool { return c.Send == direction{} }

// Waiting reports whether the other side has yet to show that it has a large value.
func (c Chain) Waiting() bool { return c.Encapsulation != nil || c.Next != PrivateKey{} }

// Seal returns the header and the key of the next box. Large values are repeated ever more seldom,
// unless repeat is set.
func (c *Chain) Seal(repeat bool, now time.Time) (Header, BoxKey) {
	c.Boxes++
	if c.Next == (PrivateKey{}) && (c.Boxes >= renewAfterBoxes || now.Sub(c.Since).Abs() >= renewAfter) {
		c.Next, c.Pending = NewKey(), 0
	}
	h := Header{Epoch: c.Send.Epoch, Index: c.Send.Index, Heard: c.Receive.Epoch}
	if c.Waiting() {
		c.Pending++
		powerOfTwo := c.Pending&(c.Pending-1) == 0
		if repeat || c.Pending <= 4 || powerOfTwo || now.Sub(c.RepeatedAt) > 24*time.Hour {
			h.Encapsulation, h.KeyID, c.RepeatedAt = c.Encapsulation, c.KeyID, now
			if c.Next != (PrivateKey{}) {
				h.NextKey = Public(c.Next)
			}
		}
	}
	return h, BoxKey(c.Send.step())
}

var errNoKey = errors.New("the chain has no key for this box")

// Open returns the key of a box. The chain is to be kept only if that key then opens the message.
func (c *Chain) Open(session string, h Header, now time.Time) (BoxKey, error) {
	if h.Epoch == c.Receive.Epoch+1 && c.Next != (PrivateKey{}) {
		secret, err := decapsulate(c.Next, h.Encapsulation, session)
		if err != nil {
			return BoxKey{}, err
		}
		c.Former, c.Receive = c.Receive, c.Receive.renewed(secret)
		c.Next, c.Boxes, c.Since = PrivateKey{}, 0, now
	}
	key, err := c.take(h)
	if err != nil {
		return BoxKey{}, err
	}
	c.Boxes++
	if h.Heard != c.Send.Epoch {
		return BoxKey(key), nil
	}
	c.Encapsulation, c.KeyID = nil, nil
	if h.NextKey != nil {
		encapsulation, secret, err := encapsulate(h.NextKey, session)
		if err != nil {
			return BoxKey{}, err
		}
		c.Send, c.Encapsulation, c.Pending = c.Send.renewed(secret), encapsulation, 0
	}
	return BoxKey(key), nil
}

// take removes a box's key from the chain, and keeps those that it passes.
func (c *Chain) take(h Header) (protocol.Key32, error) {
	if at := slices.IndexFunc(c.Skipped, func(s skipped) bool { return s.Epoch == h.Epoch && s.Index == h.Index }); at >= 0 {
		key := c.Skipped[at].Key
		c.Skipped = slices.Concat(c.Skipped[:at], c.Skipped[at+1:])
		return key, nil
	}
	d := &c.Receive
	if h.Epoch != d.Epoch {
		d = &c.Former
	}
	if *d == (direction{}) || h.Epoch != d.Epoch || h.Index < d.Index || h.Index-d.Index > maxSkip {
		return protocol.Key32{}, errNoKey
	}
	passed := slices.Clip(c.Skipped)
	for index := d.Index; index < h.Index; index++ {
		passed = append(passed, skipped{d.Epoch, index, d.step()})
	}
	c.Skipped = passed[max(0, len(passed)-maxSkipped):]
	return d.step(), nil
}

// ForgetLate erases the keys of all boxes that were overtaken.
func (c *Chain) ForgetLate() { c.Former, c.Skipped = direction{}, nil }
