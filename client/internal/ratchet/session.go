package ratchet

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	olmcrypto "maunium.net/go/mautrix/crypto/goolm/crypto"
	olm "maunium.net/go/mautrix/crypto/goolm/session"
	"maunium.net/go/mautrix/id"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/pqchain"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// stored is a session at rest.
type stored struct {
	ID     string
	State  []byte
	UsedAt time.Time
	// ReadOnly is set if a later state of this profile may have sent on it.
	ReadOnly bool `json:",omitzero"`
	// LateSince is when it began to keep keys for messages that were overtaken.
	LateSince time.Time `json:",omitzero"`

	Chain  pqchain.Chain `json:",omitzero"`
	Bearer bearer        `json:",omitzero"`
}

// live is a session in use: Olm's half and, unless it is zero, the post-quantum one.
type live struct {
	olm    *olm.OlmSession
	chain  pqchain.Chain
	bearer bearer
}

// bearer is the last message that had the chain's large values.
type bearer struct {
	Entry, Attempt string `json:",omitzero"`
	// Arrived is set once the reader's relay is known to have it.
	Arrived bool `json:",omitzero"`
}

func (b bearer) arrived(tx *profile.Tx) bool {
	if b.Arrived || b.Entry == "" {
		return b.Arrived
	}
	e, ok := outbox.Get(tx, b.Entry)
	return ok && e.State == outbox.TargetAccepted && e.Attempt != nil && e.Attempt.ID == b.Attempt
}

func (s stored) load() (live, error) {
	session := olm.NewOlmSession()
	return live{session, s.Chain, s.Bearer}, session.UnpickleLibOlm(s.State)
}

func (s live) id() string { return string(s.olm.ID()) }

// forgetLate erases the keys of messages that were overtaken.
func (s *live) forgetLate() {
	chains := s.olm.Ratchet.ReceiverChains
	s.olm.Ratchet.SkippedMessageKeys, s.olm.Ratchet.ReceiverChains = nil, chains[:min(len(chains), 1)]
	s.chain.ForgetLate()
}

func keyPair(private, public []byte) olmcrypto.Curve25519KeyPair {
	return olmcrypto.Curve25519KeyPair{PrivateKey: private, PublicKey: public}
}

// binding follows the content key inside Olm. A device ID is a hash of its account and both its keys.
func binding(from, to protocol.DeviceID) []byte {
	sum := sha256.Sum256([]byte(TypeMessage + "\x00" + string(from) + "\x00" + string(to)))
	return sum[:]
}

// sealing is what the boxes of one message share.
type sealing struct {
	from     protocol.DeviceID
	key, aad []byte
	message  bearer
	// follows is set if it goes out behind another in one window, and so arrives only if that does.
	follows bool
	now     time.Time
}

// seal advances the session, and returns a box that has the content key but no numbers.
func (s *live) seal(tx *profile.Tx, m sealing, to protocol.DeviceID) (box, error) {
	b, key := box{Device: to, Session: s.id()}, m.key
	if !s.chain.IsZero() {
		if s.chain.Waiting() && !m.follows {
			s.bearer.Arrived = s.bearer.arrived(tx)
		}
		header, boxKey := s.chain.Seal(!m.follows && !s.bearer.Arrived, m.now)
		switch {
		case !s.chain.Waiting():
			s.bearer = bearer{}
		case header.Large() && (s.chain.Pending == 1 || !s.bearer.Arrived):
			s.bearer = m.message
		}
		b.PostQuantum, key = &header, boxKey.Mask(key, m.aad)
	}
	kind, sealed, err := s.olm.Encrypt(slices.Concat(key, binding(m.from, to)))
	b.PreKey, b.Olm = kind == id.OlmMsgTypePreKey, string(sealed)
	return b, err
}

var errUnreadable = errors.New("the ratchet message cannot be read")

// open advances the session, and returns the content key in a box.
func (s *live) open(b box, from protocol.DeviceID, aad []byte, now time.Time) ([]byte, error) {
	if s.chain.IsZero() != (b.PostQuantum == nil) {
		return nil, errUnreadable
	}
	key, err := openOlm(s.olm, b, from)
	if err != nil || b.PostQuantum == nil {
		return key, err
	}
	boxKey, err := s.chain.Open(b.Session, *b.PostQuantum, now)
	if err != nil {
		return nil, errUnreadable
	}
	return boxKey.Mask(key, aad), nil
}

// openOlm returns what Olm has of a content key: all of it, or that under the chain's mask.
func openOlm(session *olm.OlmSession, b box, from protocol.DeviceID) ([]byte, error) {
	kind := id.OlmMsgTypeMsg
	if b.PreKey {
		kind = id.OlmMsgTypePreKey
	}
	plain, err := session.Decrypt(b.Olm, kind)
	key, ok := bytes.CutSuffix(plain, binding(from, b.Device))
	if err != nil || !ok || len(key) != keybox.KeySize {
		return nil, errUnreadable
	}
	return key, nil
}
