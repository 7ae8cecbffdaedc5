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
func (r *Ratchet) newPackage(tx *profile.Tx, s packageSecret) (protocol.KeyPackage, error) {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return protocol.KeyPackage{}, err
	}
	s.Private, s.Public, s.MadeAt = protocol.Key32(key.Bytes()), protocol.Key32(key.PublicKey().Bytes()), r.self.Now()
	packageSecrets.Put(tx, secretKey(tx, s.Public[:]), s)
	return protocol.SignNew[protocol.KeyPackage](r.self.Network, protocol.TypeKeyPackage, protocol.KeyPackageBody{
		Account: r.self.Account, Device: r.self.DeviceID, Key: s.Public,
		LastResort: s.LastResort, ExpiresAt: s.MadeAt.Add(packageLife).Unix(),
	}, r.self.Device, "device_signature")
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
	if !r.restock.Swap(false) && r.stocked == home {
		return nil
	}
	r.stocked = nil
	stock, err := session.Call[protocol.KeyStock](ctx, home, protocol.KeysPublish, protocol.PublishKeys{})
	if err != nil {
		return err
	}
	var change protocol.PublishKeys
	if err := r.self.Store.Update(func(tx *profile.Tx) (err error) {
		change, err = r.replenish(tx, stock)
		return err
	}); err != nil {
		return err
	}
	if len(change.Drop)+len(change.Packages) > 0 {
		if _, err := session.Call[protocol.KeyStock](ctx, home, protocol.KeysPublish, change); err != nil {
			return err
		}
	}
	r.stocked = home
	return nil
}

// replenish compares the relay's stock with the stored keys, and returns what is to change there.
func (r *Ratchet) replenish(tx *profile.Tx, stock protocol.KeyStock) (change protocol.PublishKeys, err error) {
	now := r.self.Now()
	var usable []protocol.Key32
	var hasLastResort bool
	for key, s := range packageSecrets.Scan(tx, profile.Range{}) {
		switch age := now.Sub(s.MadeAt); {
		case !s.GoneAt.IsZero():
		case s.LastResort && stock.LastResort != nil && *stock.LastResort == s.Public && age < lastResortLife:
			hasLastResort = true
		case !s.LastResort && slices.Contains(stock.OneTime, s.Public) && age < packageLife/2:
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
		made, err := r.newPackage(tx, s)
		if err != nil {
			return change, err
		}
		change.Packages = append(change.Packages, made)
	}
	return change, nil
}

// claim takes one of a device's packages from its relay.
func (r *Ratchet) claim(ctx context.Context, owner protocol.Certificate, auth protocol.Authorization) (protocol.KeyPackage, error) {
	home, err := r.self.HomeConn(ctx)
	if err != nil {
		return protocol.KeyPackage{}, err
	}
	if !home.Descriptor.Has(protocol.CapKeyPackages) {
		return protocol.KeyPackage{}, protocol.Errorf(protocol.MethodNotFound, "this relay has no key packages")
	}
	network, now := r.self.Network, r.self.Now()
	body := protocol.KeyClaimBody{Account: owner.Account, Device: owner.ID(network), Signer: r.self.State().Certificate, CreatedAt: now.Unix()}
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
