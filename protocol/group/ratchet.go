package group

import (
	"crypto/ecdh"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/protocol"
)

// TypeLocked is the $type of [Locked].
const TypeLocked = "godwit.group.ratchet.message"

// StepTime is how long one step of a [KeyChain] is written under.
const StepTime = time.Hour

// maxSteps bounds the work of stepping forward.
const maxSteps = 5 * 366 * 24

// StepAt returns the number of the step for a time.
func StepAt(t time.Time) int64 { return t.Unix() / int64(StepTime/time.Second) }

// ChainID names a key chain, and commits to its seed. It is 16 bytes in base64url.
type ChainID string

// UnmarshalText accepts only the canonical form.
func (id *ChainID) UnmarshalText(text []byte) error { return protocol.ReadID(id, "", text) }

// KeyChain is the group ratchet's hash chain at one step, from which all later ones follow.
type KeyChain struct {
	ID   ChainID        `json:"chain_id"`
	Step int64          `json:"step"`
	Key  protocol.Key32 `json:"key"`
}

func ratchetKey(secret []byte, label string, info []byte) protocol.Key32 {
	return derive(secret, "godwit.group.ratchet.v1 "+label, info)
}

// NewKeyChain returns the chain that has seed as its first step.
func NewKeyChain(seed protocol.Key32, step int64) KeyChain {
	id := ratchetKey(seed[:], "id", nil)
	return KeyChain{ChainID(protocol.Bytes(id[:16]).String()), step, seed}
}

// At returns the chain at a step, unless that lies behind it or years ahead.
func (c KeyChain) At(step int64) (KeyChain, bool) {
	if c.Step < 0 || step < c.Step || step-c.Step > maxSteps {
		return KeyChain{}, false
	}
	for ; c.Step < step; c.Step++ {
		c.Key = ratchetKey(c.Key[:], "step", nil)
	}
	return c, true
}

// MessageKey returns the key of one envelope's [Locked] at the chain's step.
func (c KeyChain) MessageKey(n protocol.Network, h Header, from Sender) protocol.Key32 {
	return ratchetKey(c.Key[:], "message", h.aad(n, from))
}

// Locked is an object inside the group ratchet.
type Locked struct {
	Chain   ChainID          `json:"chain_id"`
	Step    int64            `json:"step"`
	Payload protocol.Payload `json:"payload"`
}

// Lock returns what an envelope is to hold in the place of plaintext.
func (c KeyChain) Lock(n protocol.Network, random io.Reader, h Header, from Sender, plaintext []byte) (protocol.Doc, error) {
	key := c.MessageKey(n, h, from)
	payload, err := protocol.SealPayload(random, key[:], plaintext, h.aad(n, from))
	if err != nil {
		return nil, err
	}
	return protocol.Typed(TypeLocked, Locked{c.ID, c.Step, payload})
}

// Open decrypts the object with its message key.
func (l Locked) Open(n protocol.Network, h Header, from Sender, key protocol.Key32) ([]byte, error) {
	return l.Payload.Open(key[:], h.aad(n, from))
}

// Start hands a new chain to the members. A box opens only with a card's private key and a step of the parent
// together: a removed member lacks the first, and a later thief or a quantum computer the second.
type Start struct {
	Chain      ChainID                               `json:"chain_id"`
	Step       int64                                 `json:"step"`
	Parent     ChainID                               `json:"parent"`
	ParentStep int64                                 `json:"parent_step"`
	Enc        protocol.Key32                        `json:"enc"`
	Boxes      map[protocol.AccountID]protocol.Bytes `json:"boxes"`
}

// NewStart boxes a seed to the members' card keys, at the parent's step. It leaves out a key that is unusable.
func NewStart(parent KeyChain, seed, ephemeral protocol.Key32, keys map[protocol.AccountID]protocol.Key32) Start {
	private := x25519(ephemeral)
	s := Start{
		Chain: NewKeyChain(seed, parent.Step).ID, Step: parent.Step, Parent: parent.ID, ParentStep: parent.Step,
		Enc: PublicKey(ephemeral), Boxes: map[protocol.AccountID]protocol.Bytes{},
	}
	for account, public := range keys {
		if key, err := s.boxKey(private, public, parent, account); err == nil {
			s.Boxes[account], _ = keybox.Encrypt(key[:], make([]byte, keybox.NonceSize), seed[:], nil) // the sizes are right
		}
	}
	return s
}

func (s Start) boxKey(private *ecdh.PrivateKey, public protocol.Key32, parent KeyChain, account protocol.AccountID) (protocol.Key32, error) {
	shared, err := keybox.Agree(private, public[:])
	id, _ := protocol.ParseBytes(string(s.Chain)) // it was checked when it was read
	return ratchetKey(slices.Concat(shared, parent.Key[:]), "box", slices.Concat([]byte(id), []byte(account))), err
}

var errNoBox = errors.New("the start has no box that these keys open")

// Open returns the new chain. parent may be at any step up to the one that the start names.
func (s Start) Open(parent KeyChain, account protocol.AccountID, private protocol.Key32) (KeyChain, error) {
	parent, ok := parent.At(s.ParentStep)
	key, err := s.boxKey(x25519(private), s.Enc, parent, account)
	if !ok || err != nil {
		return KeyChain{}, errNoBox
	}
	seed, err := keybox.Decrypt(key[:], make([]byte, keybox.NonceSize), s.Boxes[account], nil)
	if err != nil || len(seed) != keybox.KeySize {
		return KeyChain{}, errNoBox
	}
	c := NewKeyChain(protocol.Key32(seed), s.Step)
	return c, protocol.Require(c.ID == s.Chain, "the box holds another seed than the chain's")
}

// Ratcheted is an operation's word that every member has the group ratchet. No value of it makes the operation invalid.
type Ratcheted struct {
	RawRatchet protocol.Doc `json:"godwit_ratchet,omitzero"`
}

// Vouch returns that word if allAble, and else none.
func Vouch(allAble bool) Ratcheted {
	if !allAble {
		return Ratcheted{}
	}
	return Ratcheted{protocol.Doc("true")}
}

// AllAble reports whether the word is given.
func (r Ratcheted) AllAble() bool { return string(r.RawRatchet) == "true" }
