package ratchet

import (
	"slices"
	"time"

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

// needsPackage reports whether the next message starts a session. postQuantum demands one with a chain.
func (p peer) needsPackage(postQuantum bool) bool {
	return len(p.Sessions) == 0 || p.Renew || p.Sessions[0].ReadOnly || postQuantum && p.Sessions[0].Chain.IsZero()
}

// find returns the index of a session, or -1.
func (p peer) find(id string) int {
	return slices.IndexFunc(p.Sessions, func(s stored) bool { return s.ID == id })
}

// use stores a session in its present state, and makes it the one in use if it can be. It returns its record.
func (p *peer) use(id string, session live, now time.Time) *stored {
	at := p.find(id)
	current := stored{ID: id}
	if at >= 0 {
		current = p.Sessions[at]
		p.Sessions = slices.Delete(p.Sessions, at, at+1)
	}
	if len(p.Missing) == 0 { // no key is kept for a message that nobody waits for
		session.forgetLate()
		current.LateSince = time.Time{}
	} else if current.LateSince.IsZero() {
		current.LateSince = now
	}
	current.State, current.Chain, current.Bearer = session.olm.PickleLibOlm(), session.chain, session.bearer
	if !current.ReadOnly {
		at, current.UsedAt = 0, now
		if current.Chain.IsZero() && len(p.Sessions) > 0 && !p.Sessions[0].Chain.IsZero() {
			at = 1
		}
	}
	p.Sessions = slices.Insert(p.Sessions, at, current)
	p.Sessions = p.Sessions[:min(len(p.Sessions), maxSessions)]
	return &p.Sessions[at]
}

// retire drops the sessions that are no longer in use, and the keys of messages that are a day
// late. It reports whether there were any.
func (p *peer) retire(now time.Time) (changed bool) {
	idle := slices.IndexFunc(p.Sessions, func(s stored) bool { return now.Sub(s.UsedAt) > sessionRest })
	if idle >= 0 && len(p.Sessions) > 1 {
		p.Sessions, changed = p.Sessions[:max(idle, 1)], true
	}
	for i, s := range p.Sessions {
		if s.LateSince.IsZero() || now.Sub(s.LateSince) <= sessionRest {
			continue
		}
		if session, err := s.load(); err == nil {
			session.forgetLate()
			s.State, s.Chain, s.LateSince = session.olm.PickleLibOlm(), session.chain, time.Time{}
			p.Sessions[i], changed = s, true
		}
	}
	return changed
}

// sealKey advances a session, and returns the box for a content key.
func (p *peer) sealKey(tx *profile.Tx, session live, m sealing) (box, error) {
	b, err := session.seal(tx, m, p.Device)
	if err != nil {
		return b, err
	}
	p.use(b.Session, session, m.now)
	// Numbers follow the clock, so that a profile restored from a copy uses none twice.
	b.Number, b.Previous = max(p.Sent+1, m.now.UnixMicro()), p.Sent
	b.Received, b.Missing, b.Answered, b.Forked = p.Received, p.Missing, p.Answered, p.Forked
	p.Sent, p.Answered = b.Number, nil
	if p.Forked && p.ForkTold == 0 {
		p.ForkTold = b.Number
	}
	return b, nil
}
