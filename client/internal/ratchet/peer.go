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

	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// peer is all that is kept for one other device. That it exists also says that the device has the
// ratchet, whatever a later certificate may say.
type peer struct {
	Account protocol.AccountID
	Device  protocol.DeviceID
	// Sessions has the one in use first. The others are kept for a day, for what is still on its way.
	Sessions []stored `json:",omitzero"`
	// Renew is set when the next message must start a new session, because Broken could not be read.
	Renew  bool   `json:",omitzero"`
	Broken string `json:",omitzero"`

	// Offered is a package that came in an offer. OfferedAt is when we last sent one, and OfferDue
	// is set while the device waits for ours.
	Offered   protocol.KeyPackage `json:",omitzero"`
	OfferedAt time.Time           `json:",omitzero"`
	OfferDue  bool                `json:",omitzero"`

	Sent, Received    int64
	Missing, Answered spans `json:",omitzero"`
	// Leaps are the spans of the last boxes that started sessions. Only a copy has used a number inside one.
	Leaps []span `json:",omitzero"`
	// Forked is set until the device has heard that it has forgotten messages of its own. ForkTold is
	// the first box that said so.
	Forked   bool  `json:",omitzero"`
	ForkTold int64 `json:",omitzero"`
}

// Clone lets an update hold on to the record. Spans and states are only ever replaced whole.
func (p peer) Clone() peer {
	p.Sessions = slices.Clone(p.Sessions)
	return p
}

type stored struct {
	ID     string
	State  []byte
	UsedAt time.Time
	// ReadOnly is set if a later state of this profile may have sent on it.
	ReadOnly bool `json:",omitzero"`
}

const (
	peers = profile.Table[peer](profile.SecretPrefix + "peers") // by blinded account and blinded device

	maxSessions = 4
	sessionRest = 24 * time.Hour
)

func peerKey(tx *profile.Tx, account protocol.AccountID, device protocol.DeviceID) profile.Key {
	return append(tx.Blind(string(account)), tx.Blind(string(device))...)
}

func getPeer(tx *profile.Tx, account protocol.AccountID, device protocol.DeviceID) peer {
	p, _ := peers.Get(tx, peerKey(tx, account, device))
	p.Account, p.Device = account, device
	return p
}

func (p peer) save(tx *profile.Tx) { peers.Put(tx, peerKey(tx, p.Account, p.Device), p) }

func (p peer) needsPackage() bool { return len(p.Sessions) == 0 || p.Renew || p.Sessions[0].ReadOnly }

func (s stored) load() (*olm.OlmSession, error) {
	session := olm.NewOlmSession()
	return session, session.UnpickleLibOlm(s.State)
}

// use stores a session in its present state, and makes it the one in use if it can be.
func (p *peer) use(session *olm.OlmSession, now time.Time) {
	if len(p.Missing) == 0 { // no key is kept for a message that nobody waits for
		chains := session.Ratchet.ReceiverChains
		session.Ratchet.SkippedMessageKeys, session.Ratchet.ReceiverChains = nil, chains[:min(len(chains), 1)]
	}
	current := stored{ID: string(session.ID()), State: session.PickleLibOlm(), UsedAt: now}
	if i := slices.IndexFunc(p.Sessions, func(s stored) bool { return s.ID == current.ID && s.ReadOnly }); i >= 0 {
		p.Sessions[i].State = current.State
		return
	}
	p.Sessions = slices.Insert(slices.DeleteFunc(p.Sessions, func(s stored) bool { return s.ID == current.ID }), 0, current)
	p.Sessions = p.Sessions[:min(len(p.Sessions), maxSessions)]
}

// retire drops the sessions that are no longer in use, and reports whether there were any.
func (p *peer) retire(now time.Time) bool {
	idle := slices.IndexFunc(p.Sessions, func(s stored) bool { return now.Sub(s.UsedAt) > sessionRest })
	if idle < 0 || len(p.Sessions) == 1 {
		return false
	}
	p.Sessions = p.Sessions[:max(idle, 1)]
	return true
}

func keyPair(private, public []byte) olmcrypto.Curve25519KeyPair {
	return olmcrypto.Curve25519KeyPair{PrivateKey: private, PublicKey: public}
}

// binding follows the content key inside Olm. A device ID is a hash of its account and both its keys.
func binding(from, to protocol.DeviceID) []byte {
	sum := sha256.Sum256([]byte(TypeMessage + "\x00" + string(from) + "\x00" + string(to)))
	return sum[:]
}

// sealKey advances the session in use, and returns the box for a content key.
func (p *peer) sealKey(session *olm.OlmSession, from protocol.DeviceID, key []byte, now time.Time) (box, error) {
	kind, sealed, err := session.Encrypt(slices.Concat(key, binding(from, p.Device)))
	if err != nil {
		return box{}, err
	}
	p.use(session, now)
	// Numbers follow the clock, so that a profile restored from a copy uses none twice.
	b := box{
		Device: p.Device, Session: p.Sessions[0].ID, PreKey: kind == id.OlmMsgTypePreKey, Olm: string(sealed),
		Number: max(p.Sent+1, now.UnixMicro()), Previous: p.Sent,
		Received: p.Received, Missing: p.Missing, Answered: p.Answered, Forked: p.Forked,
	}
	p.Sent, p.Answered = b.Number, nil
	if p.Forked && p.ForkTold == 0 {
		p.ForkTold = b.Number
	}
	return b, nil
}

var errUnreadable = errors.New("the ratchet message cannot be read")

// openKey returns the content key in a box. It changes only session.
func openKey(session *olm.OlmSession, b box, from protocol.DeviceID) ([]byte, error) {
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
