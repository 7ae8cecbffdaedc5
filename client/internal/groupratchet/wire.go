package groupratchet

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// The $type values.
const (
	typeCards   = "godwit.group.ratchet.cards"
	typeStart   = "godwit.group.ratchet.start"
	typeRequest = "godwit.group.ratchet.request"
	typeAnswer  = "godwit.group.ratchet.answer"
	// TypeKeys goes to the account's own devices.
	TypeKeys = "godwit.group.ratchet.keys"
)

// Handles reports whether group messages of a type are for [Group.Receive].
func Handles(typ string) bool {
	return slices.Contains([]string{typeCards, typeStart, typeRequest, typeAnswer}, typ)
}

// carrying is the part that every object has. Cards are left unread, so that a bad one does not spoil the rest.
type carrying struct {
	Cards []protocol.Doc `json:"cards"`
}

type directory struct {
	carrying
	For []protocol.DeviceID `json:"for,omitempty"`
}

type start struct {
	carrying
	group.Start
	// Head is the administration's, as far as the sender had read. See [Group.hasSeen].
	Head protocol.Digest `json:"head"`
}

type request struct {
	carrying
	plea
}

// plea is what a device asks for.
type plea struct {
	Key      protocol.Bytes      `json:"key"`
	First    int64               `json:"first,omitzero"`
	Not      []protocol.DeviceID `json:"not,omitempty"`
	AllCards bool                `json:"all_cards,omitzero"`
}

const maxNot = 16

// Check implements [protocol.Checker].
func (p plea) Check() error {
	return protocol.Require(xwing.CheckPublic(p.Key) == nil && len(p.Not) <= maxNot, "a request has an X-Wing key, and turns down at most 16 devices")
}

func (p plea) id() string {
	sum := sha256.Sum256(p.Key)
	return protocol.Bytes(sum[:16]).String()
}

type answer struct {
	carrying
	Device  protocol.DeviceID `json:"device_id"`
	Request string            `json:"request"`
	Head    protocol.Digest   `json:"head"`
	// More is set if another part follows.
	More   bool           `json:"more,omitzero"`
	Sealed protocol.Bytes `json:"sealed"`
}

// gift is what an answer seals.
type gift struct {
	Chains     []chain              `json:"chains,omitempty"`
	Keys       protocol.Bytes       `json:"keys,omitempty"`
	Through    int64                `json:"through"`
	HeldBackBy []protocol.AccountID `json:"held_back_by,omitempty"`
}

// keySize is that of a sequence with its message key.
const keySize = 8 + keybox.KeySize

// Check implements [protocol.Checker].
func (g gift) Check() error {
	return protocol.Require(len(g.Chains) <= maxChains && len(g.Keys)%keySize == 0, "an answer has too many chains, or a part of a key")
}

func appendKey(keys []byte, sequence int64, key protocol.Key32) []byte {
	return append(binary.BigEndian.AppendUint64(keys, uint64(sequence)), key[:]...)
}

func (g gift) messageKeys() map[int64]protocol.Key32 {
	keys := map[int64]protocol.Key32{}
	for entry := range slices.Chunk(g.Keys, keySize) {
		keys[int64(binary.BigEndian.Uint64(entry))] = protocol.Key32(entry[8:])
	}
	return keys
}

func answerInfo(id group.ID, asker protocol.DeviceID) string {
	return typeAnswer + "\x00" + string(id) + "\x00" + string(asker)
}

func (g gift) seal(id group.ID, asker protocol.DeviceID, to plea) ([]byte, error) {
	return xwing.Seal(to.Key, answerInfo(id, asker), protocol.MustEncode(g))
}

func (a answer) open(id group.ID, seed protocol.Key32) (g gift, err error) {
	plain, err := xwing.Seed(seed).Open(a.Sealed, answerInfo(id, a.Device))
	if err == nil {
		err = protocol.Decode(plain, &g)
	}
	return g, err
}

func typed[T any](typ string, body T) protocol.Doc {
	return protocol.MustEncode(body).With("$type", protocol.MustEncode(typ))
}
