package transfer

import (
	"crypto/hkdf"
	"crypto/sha256"

	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// A relay may have kept a transfer's parts, with messages that are deleted later. So what opens them
// is stored only in secret tables, only while the transfer lasts, and between devices with X-Wing it is never sent.

// keys is the secret part of [incoming].
type keys struct {
	Key protocol.Key32
	// Spare and Seed give the key under which the transfer may start again. Seed is an X-Wing key.
	Spare, Seed protocol.Key32 `json:",omitzero"`
}

const receivingKeys = profile.Cell[keys](profile.SecretPrefix + "history_incoming")

// name stands for a transfer's key where that would not be safe.
func (s series) name() protocol.Key32 { return s.derive("name", 0) }

// capsule is the X-Wing ciphertext with which a transfer starts again. It is uploaded before part 0.
type capsule struct {
	Label      protocol.Key32
	Ciphertext []byte
	Sent       bool `json:",omitzero"`
}

func capsuleLabel(spare protocol.Key32) protocol.Key32 { return series(spare).derive("xwing", 0) }

// encapsulate returns the key under which a transfer starts again, for the holder of an X-Wing key.
func encapsulate(spare protocol.Key32, public []byte) (protocol.Key32, *capsule, error) {
	secret, ciphertext, err := xwing.Encapsulate(public, label)
	if err != nil {
		return protocol.Key32{}, nil, protocol.Errorf(protocol.BadRequest, "the X-Wing key is not valid")
	}
	return mix(spare, secret), &capsule{Label: capsuleLabel(spare), Ciphertext: ciphertext}, nil
}

// decapsulate returns the key that [encapsulate] has.
func (k keys) decapsulate(ciphertext []byte) (protocol.Key32, error) {
	secret, err := xwing.Seed(k.Seed).Decapsulate(ciphertext, label)
	if err != nil {
		return protocol.Key32{}, errDamaged
	}
	return mix(k.Spare, secret), nil
}

func mix(spare protocol.Key32, secret []byte) protocol.Key32 {
	key, _ := hkdf.Extract(sha256.New, secret, spare[:]) // fails only for short secrets
	return protocol.Key32(key)
}
