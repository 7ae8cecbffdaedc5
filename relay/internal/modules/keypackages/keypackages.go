// Package keypackages holds the key packages with which others start a session with a device that is away.
package keypackages

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// packageSet is one device's key packages.
type packageSet struct {
	OneTime    []storedPackage `json:"one_time"` // oldest first
	LastResort *storedPackage  `json:"last_resort,omitzero"`
	// Whole is the last-resort one with a whole X-Wing key. It is too large for those who do not ask for it.
	Whole *storedPackage `json:"whole,omitzero"`
}

// lasting returns the place of one of the two packages that are never used up.
func (k *packageSet) lasting(whole bool) **storedPackage {
	if whole {
		return &k.Whole
	}
	return &k.LastResort
}

type storedPackage struct {
	Key       protocol.Key32 `json:"key"`
	ExpiresAt int64          `json:"expires_at"`
	JSON      jsontext.Value `json:"json"`
}

type claimCount struct {
	Count int       `json:"count"`
	Until time.Time `json:"until"`
}

const (
	packageSets = relaystore.Table[packageSet]("key packages")       // by account and device
	claimCounts = relaystore.Table[claimCount]("key package claims") // by those, and the claiming account

	// One account gets oneTimeClaims of a device's one-time packages in an hour, then the last-resort
	// one, and after maxClaims none.
	oneTimeClaims = 16
	maxClaims     = 256
)

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{protocol.CapKeyPackages, protocol.CapWholeKeys, devicewire.CapCarry}

// Service is the module.
type Service struct {
	core.Env
	directory *accounts.Directory
	forwarder *accounts.Forwarder
}

// New registers the methods, for clients and for other relays.
func New(env core.Env, m *mesh.Mesh, directory *accounts.Directory, forwarder *accounts.Forwarder) *Service {
	s := &Service{env, directory, forwarder}
	api.Handle(env.API, protocol.KeysPublish, api.DeviceSession, s.publishKeys)
	api.Handle(env.API, protocol.KeysClaim, api.DeviceSession, s.claimKey)
	api.Handle(env.API, devicewire.KeysCarry, api.DeviceSession, s.exchangeLastResorts)
	mesh.Handle(m, protocol.KeysClaim.Name, s.serveClaim)
	return s
}

// DeviceEnded implements [core.DeviceEnded].
func (s *Service) DeviceEnded(ctx context.Context, account protocol.AccountID, device protocol.DeviceID) error {
	return s.Store.Update(ctx, []string{string(account)}, func(tx relaystore.Tx) error { return packageSets.Delete(tx, deviceKey(account, device)) })
}

func deviceKey(account protocol.AccountID, device protocol.DeviceID) string {
	return string(account) + "/" + string(device)
}

// unexpired returns a device's packages without those that have expired.
func (s *Service) unexpired(r relaystore.Reader, key string) (packageSet, error) {
	set, _, err := packageSets.Get(r, key)
	expired := func(p storedPackage) bool { return p.ExpiresAt <= s.Now().Unix() }
	set.OneTime = slices.DeleteFunc(set.OneTime, expired)
	if set.LastResort != nil && expired(*set.LastResort) {
		set.LastResort = nil
	}
	if set.Whole != nil && expired(*set.Whole) {
		set.Whole = nil
	}
	return set, err
}

func (s *Service) publishKeys(ctx context.Context, call *api.Call, p protocol.PublishKeys) (list protocol.KeyStock, err error) {
	for _, offered := range p.Packages {
		if err := offered.Verify(s.Network, call.Certificate.CertificateBody, s.Now()); err != nil {
			return list, err
		}
	}
	key := deviceKey(call.Account, call.Device)
	read := func(r relaystore.Reader) (packageSet, error) {
		if _, err := s.directory.Sender(r, call.Session); err != nil {
			return packageSet{}, err
		}
		return s.unexpired(r, key)
	}
	var set packageSet
	if len(p.Drop)+len(p.Packages) == 0 {
		set, err = core.View(ctx, s.Store, read)
	} else {
		set, err = core.Update(ctx, s.Store, []string{string(call.Account)}, func(tx relaystore.Tx) (packageSet, error) {
			set, err := read(tx)
			if err == nil {
				err = set.change(p)
			}
			if err != nil {
				return set, err
			}
			return set, packageSets.PutUntil(tx, key, set, s.Now().Add(protocol.MaxKeyPackageLife))
		})
	}
	for _, held := range set.OneTime {
		list.OneTime = append(list.OneTime, held.Key)
	}
	if set.LastResort != nil {
		list.LastResort = &set.LastResort.Key
	}
	if set.Whole != nil {
		list.Whole = &set.Whole.Key
	}
	return list, err
}

func (k *packageSet) change(p protocol.PublishKeys) error {
	k.OneTime = slices.DeleteFunc(k.OneTime, func(held storedPackage) bool { return slices.Contains(p.Drop, held.Key) })
	for _, offered := range p.Packages {
		next := storedPackage{offered.Key, offered.ExpiresAt, jsontext.Value(offered.JSON())}
		if offered.LastResort {
			*k.lasting(offered.Whole()) = &next
		} else if !slices.ContainsFunc(k.OneTime, func(held storedPackage) bool { return held.Key == next.Key }) {
			k.OneTime = append(k.OneTime, next)
		}
	}
	if len(k.OneTime) > protocol.MaxKeyPackages {
		return protocol.Errorf(protocol.RateLimited, "that would be %d one-time key packages; a device may have %d", len(k.OneTime), protocol.MaxKeyPackages)
	}
	return nil
}

func (s *Service) checkClaim(c protocol.KeyClaim) error {
	return protocol.First(s.Network.CheckAccount(c.Account), c.Verify(s.Network), s.CheckClock(c.CreatedAt))
}

func (s *Service) claimKey(ctx context.Context, call *api.Call, c protocol.KeyClaim) (none protocol.KeyPackage, _ error) {
	if c.Signer.Account != call.Account || c.Signer.ID(s.Network) != call.Device {
		return none, protocol.Errorf(protocol.Forbidden, "the claim is not signed by the session's device")
	}
	if err := s.checkClaim(c); err != nil {
		return none, err
	}
	// Only the client has the certificate that the package's signature is checked against.
	return accounts.AskHome(ctx, s.forwarder, c.Account, protocol.KeysClaim.Name, c.JSON(),
		func() (protocol.KeyPackage, error) { return s.takeKey(ctx, c) },
		func(p protocol.KeyPackage) error {
			return protocol.First(
				protocol.Require(p.Account == c.Account && p.Device == c.Device, "it is another device's key package"),
				protocol.Require(c.Whole || !p.Whole(), "a whole package was not asked for"),
			)
		})
}

func (s *Service) serveClaim(ctx context.Context, _ mesh.Call, c protocol.KeyClaim) (protocol.KeyPackage, error) {
	if err := s.checkClaim(c); err != nil {
		return protocol.KeyPackage{}, err
	}
	return s.takeKey(ctx, c)
}

// mayClaim demands the right to message the account, and that the device is one of its own.
func (s *Service) mayClaim(r relaystore.Reader, c protocol.KeyClaim) error {
	account, err := s.directory.Home(r, c.Account)
	if err != nil {
		return err
	}
	devices := account.Current(s.Now())
	if _, own := devices[c.Signer.ID(s.Network)]; !own {
		if err := s.directory.Authorize(c.Authorization, c.Signer.Account, c.Account, account); err != nil {
			return err
		}
	}
	if _, current := devices[c.Device]; !current {
		return protocol.Errorf(protocol.DeviceUnknown, "the account has no such device")
	}
	return nil
}

func (s *Service) takeKey(ctx context.Context, c protocol.KeyClaim) (protocol.KeyPackage, error) {
	key := deviceKey(c.Account, c.Device)
	countKey := key + "/" + string(c.Signer.Account)
	return core.Update(ctx, s.Store, []string{string(c.Account)}, func(tx relaystore.Tx) (taken protocol.KeyPackage, _ error) {
		if err := s.mayClaim(tx, c); err != nil {
			return taken, err
		}
		set, setErr := s.unexpired(tx, key)
		claims, counting, err := claimCounts.Get(tx, countKey)
		if err := protocol.First(setErr, err); err != nil {
			return taken, err
		}
		if c.Whole && set.Whole != nil {
			err := taken.UnmarshalJSON(set.Whole.JSON)
			return taken, err
		}
		claims.Count++
		if !counting {
			claims.Until = s.Now().Add(time.Hour)
		}
		found := set.LastResort
		switch {
		case claims.Count > maxClaims:
			return taken, protocol.Errorf(protocol.RateLimited, "too many key packages were claimed").After(claims.Until.Sub(s.Now()))
		case claims.Count <= oneTimeClaims && len(set.OneTime) > 0:
			found, set.OneTime = &set.OneTime[0], set.OneTime[1:]
			err = packageSets.PutUntil(tx, key, set, s.Now().Add(protocol.MaxKeyPackageLife))
		case found == nil:
			return taken, protocol.Errorf(protocol.NotFound, "the device has no key package").Because(protocol.ReasonNoKeyPackage)
		}
		err = protocol.First(err, claimCounts.PutUntil(tx, countKey, claims, claims.Until), taken.UnmarshalJSON(found.JSON))
		return taken, err
	})
}
