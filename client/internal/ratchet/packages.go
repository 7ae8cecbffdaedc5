package ratchet

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// The relay's stock of one-time packages is filled to fullStock once it is below half of that.
	fullStock = 30
	// packageLife is long, so that a device that stays away can still be written to.
	packageLife    = 365 * 24 * time.Hour
	lastResortLife = 7 * 24 * time.Hour
)

// packageSecret is the private half of a key package.
type packageSecret struct {
	Private, Public protocol.Key32
	LastResort      bool `json:",omitzero"`
	MadeAt          time.Time
	// GoneAt is when the home relay was first seen not to have it: claimed, replaced, or left behind.
	GoneAt time.Time `json:",omitzero"`
	// KEM is the ID of the shared X-Wing key that it was published with.
	KEM []byte `json:",omitzero"`
}

const packageSecrets = profile.Table[packageSecret](profile.SecretPrefix + "packages") // by blinded public key

// spent reports whether no first message for the package is awaited any more. A last-resort key opens
// the first messages of many sessions, so it goes soon; one that comes later is asked for again.
func (s packageSecret) spent(now time.Time) bool {
	wait := outbox.MaxAge
	if s.LastResort {
		wait = 24 * time.Hour
	}
	return !s.GoneAt.IsZero() && now.Sub(s.GoneAt) > wait
}

func secretKey(tx *profile.Tx, public []byte) profile.Key { return tx.Blind(string(public)) }

// newPackage stores a private key, and returns its package.
func (r *Ratchet) newPackage(tx *profile.Tx, s packageSecret, piece protocol.KEMPiece) (protocol.KeyPackage, error) {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return protocol.KeyPackage{}, err
	}
	s.Private, s.Public, s.MadeAt = protocol.Key32(key.Bytes()), protocol.Key32(key.PublicKey().Bytes()), r.self.Now()
	packageSecrets.Put(tx, secretKey(tx, s.Public[:]), s)
	return r.signPackage(protocol.KeyPackageBody{
		Account: r.self.Account, Device: r.self.DeviceID, Key: s.Public, KEMPiece: piece,
		LastResort: s.LastResort, ExpiresAt: s.MadeAt.Add(packageLife).Unix(),
	})
}

func (r *Ratchet) signPackage(body protocol.KeyPackageBody) (protocol.KeyPackage, error) {
	return protocol.SignNew[protocol.KeyPackage](r.self.Network, protocol.TypeKeyPackage, body, r.self.Device, "device_signature")
}

// stockCheck is the connection on which the packages were checked, and what the certificate declared then.
type stockCheck struct {
	home        *session.Conn
	postQuantum bool
}

// PublishKeyPackages makes sure that the home relay has packages, and only such as this device has the keys to.
// It asks once on each connection, and again when one has been used.
func (r *Ratchet) PublishKeyPackages(ctx context.Context) error {
	home, err := r.self.HomeConn(ctx)
	if err != nil || !r.enabled() || !home.Descriptor.Has(protocol.CapKeyPackages) {
		return err
	}
	if err := r.stocking.Take(ctx); err != nil {
		return err
	}
	defer r.stocking.Release()
	check := stockCheck{home, declaresPostQuantum(r.self.State().Certificate)}
	if !r.restock.Swap(false) && r.stocked == check {
		return nil
	}
	r.stocked = stockCheck{}
	stock, err := session.Call[protocol.KeyStock](ctx, home, protocol.KeysPublish, protocol.PublishKeys{})
	if err != nil {
		return err
	}
	var change protocol.PublishKeys
	if err := r.self.Store.Update(func(tx *profile.Tx) (err error) {
		change, err = r.replenish(tx, stock, home.Descriptor.Has(protocol.CapWholeKeys))
		return err
	}); err != nil {
		return err
	}
	if len(change.Drop)+len(change.Packages) > 0 {
		if _, err := session.Call[protocol.KeyStock](ctx, home, protocol.KeysPublish, change); err != nil {
			return err
		}
	}
	r.stocked = check
	return nil
}

// replenish compares the relay's stock with the stored keys, and returns what is to change there.
// takesWhole says whether the relay holds a package with a whole X-Wing key.
func (r *Ratchet) replenish(tx *profile.Tx, stock protocol.KeyStock, takesWhole bool) (change protocol.PublishKeys, err error) {
	now := r.self.Now()
	var shared sharedKey
	if r.postQuantum(tx) {
		shared = currentSharedKey(tx, now)
	}
	withWhole := takesWhole && shared.Shared
	if withWhole && (stock.Whole == nil || stock.LastResort == nil || *stock.Whole != *stock.LastResort) {
		stock.LastResort = nil // the two are replaced together
	}
	var usable []protocol.Key32
	var hasLastResort bool
	for key, s := range packageSecrets.Scan(tx, profile.Range{}) {
		switch age, current := now.Sub(s.MadeAt), slices.Equal(s.KEM, shared.id); {
		case !s.GoneAt.IsZero():
		case current && s.LastResort && stock.LastResort != nil && *stock.LastResort == s.Public && age < lastResortLife:
			hasLastResort = true
		case current && !s.LastResort && slices.Contains(stock.OneTime, s.Public) && age < packageLife/2:
			usable = append(usable, s.Public)
		default:
			s.GoneAt = now
			packageSecrets.Put(tx, key, s)
		}
	}
	for _, key := range stock.OneTime[:min(len(stock.OneTime), protocol.MaxKeyPackages)] {
		if !slices.Contains(usable, key) {
			change.Drop = append(change.Drop, key)
		}
	}
	var wanted []packageSecret
	if len(usable) < fullStock/2 {
		wanted = make([]packageSecret, fullStock-len(usable))
	}
	if !hasLastResort {
		wanted = append(wanted, packageSecret{LastResort: true})
	}
	for _, s := range wanted {
		made, err := r.stockPackages(tx, s, &shared, withWhole)
		if err != nil {
			return change, err
		}
		change.Packages = append(change.Packages, made...)
	}
	if shared.Shared && len(wanted) > 0 {
		shared.save(tx)
	}
	return change, nil
}

// stockPackages returns a new package for the relay, with its part of the shared key. A last-resort
// one has none, but may come a second time with all of it.
func (r *Ratchet) stockPackages(tx *profile.Tx, s packageSecret, shared *sharedKey, withWhole bool) ([]protocol.KeyPackage, error) {
	var piece protocol.KEMPiece
	if shared.Shared && !s.LastResort {
		piece = shared.nextPiece()
	}
	s.KEM = shared.id
	small, err := r.newPackage(tx, s, piece)
	if err != nil || !s.LastResort || !withWhole {
		return []protocol.KeyPackage{small}, err
	}
	body := small.KeyPackageBody
	body.KEMKey = shared.public
	whole, err := r.signPackage(body)
	return []protocol.KeyPackage{small, whole}, err
}

// claim takes one of a device's packages from its relay. whole asks for the one with a whole X-Wing key, where that can be had.
func (r *Ratchet) claim(ctx context.Context, owner protocol.Certificate, auth protocol.Authorization, whole bool) (protocol.KeyPackage, error) {
	home, err := r.self.HomeConn(ctx)
	if err != nil {
		return protocol.KeyPackage{}, err
	}
	if !home.Descriptor.Has(protocol.CapKeyPackages) {
		return protocol.KeyPackage{}, protocol.Errorf(protocol.MethodNotFound, "this relay has no key packages")
	}
	network, now := r.self.Network, r.self.Now()
	body := protocol.KeyClaimBody{Account: owner.Account, Device: owner.ID(network), Signer: r.self.State().Certificate, CreatedAt: now.Unix()}
	body.Whole = whole && home.Descriptor.Has(protocol.CapWholeKeys)
	if owner.Account != r.self.Account {
		body.Authorization = auth
	}
	request, err := protocol.SignNew[protocol.KeyClaim](network, protocol.TypeKeyClaim, body, r.self.Device, "device_signature")
	if err != nil {
		return protocol.KeyPackage{}, err
	}
	claimed, err := session.Call[protocol.KeyPackage](ctx, home, protocol.KeysClaim, request)
	if err == nil {
		err = session.InvalidAnswer(protocol.KeysClaim, claimed.Verify(network, owner.CertificateBody, now))
	}
	return claimed, err
}
