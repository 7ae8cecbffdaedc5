package ratchet

import (
	"slices"

	olmcrypto "maunium.net/go/mautrix/crypto/goolm/crypto"
	olm "maunium.net/go/mautrix/crypto/goolm/session"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/pqchain"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// knows refuses a sender who has never been a contact, so that strangers leave no state. Somebody
// who was removed or is blocked is still followed: else all that was dropped would be asked for later.
func (r *Ratchet) knows(tx *profile.Tx, in inbox.Incoming) error {
	if in.Own || peers.Has(tx, peerKey(tx, in.Envelope.From, in.Envelope.FromDevice)) {
		return nil
	}
	p := contacts.Get(tx, in.Envelope.From)
	return protocol.Require(p.Relation != contacts.Stranger || p.UpdatedAt != 0, "its sender is not a contact")
}

// reading is what came of opening one box.
type reading struct {
	box
	session *live // nil if it could not be read
	// used is the one-time key that started the session, and unknown is set if there was no such key.
	used    profile.Key
	unknown bool
	// started is set if the box began its session.
	started bool
}

// prepare implements [inbox.Wrapper].
func (r *Ratchet) prepare(outer inbox.Incoming) inbox.Unwrap {
	var m message
	err := protocol.Decode(outer.Content, &m)
	aad := outer.Envelope.AAD(r.self.Network)
	return func(tx *profile.Tx, in inbox.Incoming) (inbox.Incoming, func(), error) {
		if err != nil {
			return in, nil, err
		}
		return r.unwrap(tx, in, m, aad)
	}
}

func (r *Ratchet) unwrap(tx *profile.Tx, in inbox.Incoming, m message, aad []byte) (inbox.Incoming, func(), error) {
	at := slices.IndexFunc(m.Boxes, func(b box) bool { return b.Device == r.self.DeviceID })
	if at < 0 {
		return in, nil, protocol.Errorf(protocol.BadRequest, "it has no box for this device")
	}
	if err := r.knows(tx, in); err != nil {
		commit, err := r.forgotten(tx, in, m.Boxes[at], err)
		return in, commit, err
	}
	sender := getPeer(tx, in.Envelope.From, in.Envelope.FromDevice)
	read := reading{box: m.Boxes[at]}
	content, err := r.open(tx, sender, &read, in.Signer, m.Payload, aad)
	if err != nil {
		read.session = nil
	}
	typ, _ := content.Type()
	commit := func() { r.heard(tx, sender, read, typ == typeAck) }
	in.Content, in.ForwardSecret, in.PostQuantum = content, true, m.postQuantum()
	if err == nil && typ == typeResent {
		in, err = unwrapResent(in)
	}
	if typ, _ := in.Content.Type(); err == nil && (typ == TypeMessage || slices.Contains(inTheClear, typ)) {
		err = protocol.Errorf(protocol.BadRequest, "this type does not travel inside the ratchet")
	}
	return in, commit, err
}

func (r *Ratchet) open(tx *profile.Tx, sender peer, read *reading, signer protocol.Certificate, payload protocol.Payload, aad []byte) (_ protocol.Doc, err error) {
	defer func() {
		if recover() != nil { // the library indexes into what it is given
			err = errUnreadable
		}
	}()
	var session live
	if at := sender.find(read.Session); at >= 0 {
		session, err = sender.Sessions[at].load()
	} else if read.PreKey {
		session, err = r.inbound(tx, read, signer)
	}
	if session.olm == nil || err != nil {
		return nil, errUnreadable
	}
	read.session = &session
	key, err := session.open(read.box, sender.Device, aad, r.self.Now())
	if err != nil {
		return nil, err
	}
	plain, err := payload.Open(key, aad)
	if err != nil {
		return nil, errUnreadable
	}
	content, _ := protocol.Canonical(plain) // what is not JSON was read all the same, and has no type
	return content, nil
}

// inbound starts a session from its first message, which must be from the key in the sender's certificate.
func (r *Ratchet) inbound(tx *profile.Tx, read *reading, sender protocol.Certificate) (s live, err error) {
	read.started = true
	theirs := olmcrypto.Curve25519PublicKey(sender.EncryptionKey[:])
	s.olm, err = olm.NewInboundOlmSession(&theirs, []byte(read.Olm), func(public olmcrypto.Curve25519PublicKey) *olmcrypto.OneTimeKey {
		key := secretKey(tx, public)
		s, ok := packageSecrets.Get(tx, key)
		read.unknown = !ok
		if !ok {
			return nil
		}
		if !s.LastResort {
			read.used = key
		}
		return &olmcrypto.OneTimeKey{Key: keyPair(s.Private[:], s.Public[:])}
	}, r.identity)
	switch {
	case err != nil || s.id() != read.Session:
		return s, errUnreadable
	case read.PostQuantum == nil:
		return s, nil
	}
	secret, ok := kemSecrets.Get(tx, secretKey(tx, read.PostQuantum.KeyID))
	if !ok {
		read.used, read.unknown = nil, read.PostQuantum.KeyID != nil
		return s, errUnreadable
	}
	s.chain, err = pqchain.Answer(read.Session, secret.Private, secret.Shared, *read.PostQuantum, r.self.Now())
	return s, err
}

// unwrapResent returns the earlier message as if it had arrived itself.
func unwrapResent(in inbox.Incoming) (inbox.Incoming, error) {
	var again resent
	if err := protocol.DecodeNullable(in.Content, &again, func(string) bool { return true }); err != nil {
		return in, err
	}
	was, now := again.Header, in.Envelope.Header
	// Only our own devices get copies of what went to somebody else.
	if was.From != now.From || was.FromDevice != now.FromDevice || was.To != now.To && !in.Own {
		return in, protocol.Errorf(protocol.BadRequest, "what is resent was between other parties")
	}
	in.Envelope.Header, in.Content, in.Self = was, again.Content, in.Own && was.To == was.From
	in.PostQuantum = in.PostQuantum && again.PostQuantum
	return in, nil
}

// miss counts as missing what comes after the last that was heard, but for what was sent during a block.
func (p *peer) miss(tx *profile.Tx, through int64) {
	if after := max(p.Received, contacts.UnwantedUntil(tx, p.Account)); after < through {
		p.Missing = p.Missing.with(span{after, through})
	}
}

// heard stores what a box has told, whether or not it could be read.
func (r *Ratchet) heard(tx *profile.Tx, p peer, read reading, isAck bool) {
	wentBack := r.noteGoingBack(tx, &p, read.box)
	own := span{read.Previous, read.Number}
	for _, answered := range read.Answered {
		p.Missing = p.Missing.without(answered)
	}
	if read.Previous > p.Received {
		p.miss(tx, read.Previous)
	}
	p.Received = max(p.Received, read.Number)
	if read.session == nil {
		p.Missing = p.Missing.with(own)
		p.Renew, p.Broken = p.Renew || p.Broken != read.Session, read.Session
	} else {
		p.Missing = p.Missing.without(own)
		session := p.use(read.Session, *read.session, r.self.Now())
		if read.started && mayBeReread(tx, read.box) {
			session.ReadOnly = true
		}
		if read.started && read.PostQuantum != nil {
			spendKEMKey(tx, read.PostQuantum.KeyID, r.self.Now())
			pin(tx, p.Device)
		}
		r.release(tx, p.Device, read.box)
		if isAck {
			r.resend(tx, &p, read.Missing)
		}
	}
	p.save(tx)
	if wentBack {
		history.SkipSeqs(tx, r.self.Now())
		r.inbox.AskForMissed(tx)
	}
	if read.session != nil && read.used != nil || read.unknown {
		packageSecrets.Delete(tx, read.used)
		r.restock.Store(true)
		tx.OnCommit(r.work.Fire)
	}
	if !isAck || len(p.Missing)+len(p.Answered) > 0 {
		r.owe(tx, p.Account)
	}
}
