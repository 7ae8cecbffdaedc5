package ratchet

import (
	"context"
	"errors"
	"slices"
	"time"

	olm "maunium.net/go/mautrix/crypto/goolm/session"

	"github.com/godwit-im/godwit/client/internal/pqchain"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// maxPieceClaims leaves room for others who claim at the same time.
	maxPieceClaims = 8
	// keylessPause keeps a waiting message from using up the claims that a relay allows.
	keylessPause = time.Minute
)

var errNoKEMKey = protocol.Errorf(protocol.NotFound, "the device has no post-quantum key on its relay")

// startKeys is what a session with a device is started from.
type startKeys struct {
	olm protocol.KeyPackage
	// kem is its X-Wing key, and shared is set if that is not a one-time one.
	kem    []byte
	shared bool
}

// need is a device with which a session has to be started, and what is at hand for that.
type need struct {
	reader      peer
	cert        protocol.Certificate
	postQuantum bool
	startKeys
}

// needOf reports whether the next message to a device starts a session.
func (r *Ratchet) needOf(tx *profile.Tx, id protocol.DeviceID, cert protocol.Certificate) (need, bool) {
	n := need{reader: getPeer(tx, cert.Account, id), cert: cert, postQuantum: r.postQuantum(tx) && hasPostQuantum(tx, id, cert)}
	if !n.reader.needsPackage(n.postQuantum) {
		return n, false
	}
	now := r.self.Now()
	if !n.reader.Offered.IsZero() && n.reader.Offered.ExpiresAt > now.Unix() {
		n.olm = n.reader.Offered
	}
	if given, ok := givenKeys.Get(tx, peerKey(tx, cert.Account, id)); ok && now.Before(given.ExpiresAt) {
		n.kem = given.Public
	}
	return n, true
}

// keysFor gets what is not at hand from the device's relay, or else asks the device and fails.
func (r *Ratchet) keysFor(ctx context.Context, n need, auth protocol.Authorization) (startKeys, error) {
	err := r.claimKeys(ctx, &n, auth)
	switch code := protocol.CodeOf(err); {
	case err == nil:
		return n.startKeys, nil
	case code == "" && fault.CodeOf(err) != fault.BadRelay:
		return startKeys{}, err
	// Their relay or ours keeps no packages, or has none that is valid. So the device itself is asked.
	case (!code.Temporary() || code == protocol.BadGateway) && !code.Routing() && r.self.Now().Sub(n.reader.OfferedAt) > offerInterval:
		r.warn("a key package could not be asked for", r.sendOffer(ctx, n.cert.Account, []protocol.DeviceID{n.reader.Device}, true))
	}
	whose := "their"
	if n.cert.Account == r.self.Account {
		whose = "your"
	}
	return startKeys{}, fault.New(fault.Unfinished, "waiting for a key from one of %s devices, to keep this forward secret: %s", whose, session.Explain(err))
}

func (r *Ratchet) claimKeys(ctx context.Context, n *need, auth protocol.Authorization) (err error) {
	lacksKEM := n.postQuantum && n.kem == nil
	if since, ok := r.keyless.Load(n.reader.Device); ok && lacksKEM && time.Since(since.(time.Time)) < keylessPause {
		return errNoKEMKey
	}
	pieces := pieces{}
	if n.olm.IsZero() {
		n.olm, err = r.claim(ctx, n.cert, auth, false)
		pieces.add(n.olm)
	}
	if err != nil || !lacksKEM {
		return err
	}
	for range maxPieceClaims {
		claimed, err := r.claim(ctx, n.cert, auth, true)
		if err != nil {
			return err
		}
		n.kem, n.shared = pieces.add(claimed), true
		if n.kem != nil {
			return session.InvalidAnswer(protocol.KeysClaim, pqchain.CheckKey(n.kem))
		}
		if claimed.KEMPiece.Data == nil {
			break
		}
	}
	r.keyless.Store(n.reader.Device, time.Now())
	return errNoKEMKey
}

// pieces gathers X-Wing keys, by their IDs.
type pieces map[string][protocol.KEMPieces][]byte

// add returns the key that a verified package has or completes, if any.
func (p pieces) add(from protocol.KeyPackage) []byte {
	piece := from.KEMPiece
	if piece.Data == nil {
		return from.KEMKey
	}
	parts := p[string(piece.KeyID)]
	parts[piece.Index] = piece.Data
	p[string(piece.KeyID)] = parts
	if key := slices.Concat(parts[:]...); slices.Equal(pqchain.KeyID(key), piece.KeyID) {
		return key
	}
	return nil
}

// outbound returns the session to send on, which it starts if need be.
func (r *Ratchet) outbound(tx *profile.Tx, reader *peer, cert protocol.Certificate, with startKeys) (s live, err error) {
	postQuantum := r.postQuantum(tx) && hasPostQuantum(tx, reader.Device, cert)
	switch {
	case !reader.needsPackage(postQuantum):
		return reader.Sessions[0].load()
	case with.olm.IsZero() || postQuantum && with.kem == nil:
		return s, errors.New("the session has just been found broken")
	}
	reader.Renew, reader.Offered = false, protocol.KeyPackage{}
	s.olm, err = olm.NewOutboundOlmSession(r.identity, cert.EncryptionKey[:], with.olm.Key[:])
	if err == nil && postQuantum {
		givenKeys.Delete(tx, peerKey(tx, reader.Account, reader.Device))
		s.chain, err = pqchain.Start(s.id(), with.kem, with.shared, r.self.Now())
	}
	if err != nil {
		return s, errors.New("a device's key package is unusable")
	}
	return s, nil
}
