package accounts

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// keyStock is one device's key packages.
type keyStock struct {
	OneTime    []storedPackage `json:"one_time"` // oldest first
	LastResort *storedPackage  `json:"last_resort,omitzero"`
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
	keyStocks   = relaystore.Table[keyStock]("key packages")         // by account and device
	claimCounts = relaystore.Table[claimCount]("key package claims") // by those, and the claiming account

	// One account gets oneTimeClaims of a device's one-time packages in an hour, then the last-resort
	// one, and after maxClaims none.
	oneTimeClaims = 16
	maxClaims     = 256
)

// ServeKeyPackages adds the methods for key packages, and the other extensions that need the service.
func (s *Service) ServeKeyPackages(h *module.Host) {
	s.serveOffers(h)
	api.Handle(s.API, protocol.KeysPublish, api.DeviceSession, s.publishKeys)
	api.Handle(s.API, protocol.KeysClaim, api.DeviceSession, s.claimKey)
	mesh.Handle(s.mesh, protocol.KeysClaim.Name, func(ctx context.Context, _ mesh.Call, c protocol.KeyClaim) (protocol.KeyPackage, error) {
		if err := s.checkClaim(c); err != nil {
			return protocol.KeyPackage{}, err
		}
		return s.takeKey(ctx, c)
	})
	h.Capabilities = append(h.Capabilities, protocol.CapKeyPackages)
	h.DeviceEnded = append(h.DeviceEnded, func(ctx context.Context, account protocol.AccountID, device protocol.DeviceID) error {
		return s.Store.Update(ctx, []string{string(account)}, func(tx relaystore.Tx) error { return keyStocks.Delete(tx, stockKey(account, device)) })
	})
}

func stockKey(account protocol.AccountID, device protocol.DeviceID) string {
	return string(account) + "/" + string(device)
}

// liveStock returns a device's packages without those that have expired.
func (s *Service) liveStock(r relaystore.Reader, key string) (keyStock, error) {
	stock, _, err := keyStocks.Get(r, key)
	expired := func(p storedPackage) bool { return p.ExpiresAt <= s.Now().Unix() }
	if stock.OneTime = slices.DeleteFunc(stock.OneTime, expired); stock.LastResort != nil && expired(*stock.LastResort) {
		stock.LastResort = nil
	}
	return stock, err
}

func (s *Service) publishKeys(ctx context.Context, call *api.Call, p protocol.PublishKeys) (list protocol.KeyStock, err error) {
	for _, offered := range p.Packages {
		if err := offered.Verify(s.Network, call.Certificate.CertificateBody, s.Now()); err != nil {
			return list, err
		}
	}
	key := stockKey(call.Account, call.Device)
	read := func(r relaystore.Reader) (keyStock, error) {
		if _, err := s.Sender(r, call.Session); err != nil {
			return keyStock{}, err
		}
		return s.liveStock(r, key)
	}
	var stock keyStock
	if len(p.Drop)+len(p.Packages) == 0 {
		stock, err = module.View(ctx, s.Store, read)
	} else {
		stock, err = module.Update(ctx, s.Store, []string{string(call.Account)}, func(tx relaystore.Tx) (keyStock, error) {
			stock, err := read(tx)
			if err == nil {
				err = stock.change(p)
			}
			if err != nil {
				return stock, err
			}
			return stock, keyStocks.PutUntil(tx, key, stock, s.Now().Add(protocol.MaxKeyPackageLife))
		})
	}
	for _, held := range stock.OneTime {
		list.OneTime = append(list.OneTime, held.Key)
	}
	if stock.LastResort != nil {
		list.LastResort = &stock.LastResort.Key
	}
	return list, err
}

func (k *keyStock) change(p protocol.PublishKeys) error {
	k.OneTime = slices.DeleteFunc(k.OneTime, func(held storedPackage) bool { return slices.Contains(p.Drop, held.Key) })
	for _, offered := range p.Packages {
		next := storedPackage{offered.Key, offered.ExpiresAt, jsontext.Value(offered.JSON())}
		if offered.LastResort {
			k.LastResort = &next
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
	return askHome(ctx, s, c.Account, protocol.KeysClaim.Name, c.JSON(),
		func() (protocol.KeyPackage, error) { return s.takeKey(ctx, c) },
		func(p protocol.KeyPackage) error {
			return protocol.Require(p.Account == c.Account && p.Device == c.Device, "it is another device's key package")
		})
}

// mayClaim demands the right to message the account, and that the device is one of its own.
func (s *Service) mayClaim(r relaystore.Reader, c protocol.KeyClaim) error {
	account, err := s.Home(r, c.Account)
	if err != nil {
		return err
	}
	devices := account.Current(s.Now())
	if _, own := devices[c.Signer.ID(s.Network)]; !own {
		if err := s.Authorize(c.Authorization, c.Signer.Account, c.Account, account); err != nil {
			return err
		}
	}
	if _, current := devices[c.Device]; !current {
		return protocol.Errorf(protocol.DeviceUnknown, "the account has no such device")
	}
	return nil
}

func (s *Service) takeKey(ctx context.Context, c protocol.KeyClaim) (protocol.KeyPackage, error) {
	key := stockKey(c.Account, c.Device)
	countKey := key + "/" + string(c.Signer.Account)
	return module.Update(ctx, s.Store, []string{string(c.Account)}, func(tx relaystore.Tx) (taken protocol.KeyPackage, _ error) {
		if err := s.mayClaim(tx, c); err != nil {
			return taken, err
		}
		stock, stockErr := s.liveStock(tx, key)
		claims, counting, err := claimCounts.Get(tx, countKey)
		if err := protocol.First(stockErr, err); err != nil {
			return taken, err
		}
		if claims.Count++; !counting {
			claims.Until = s.Now().Add(time.Hour)
		}
		found := stock.LastResort
		switch {
		case claims.Count > maxClaims:
			return taken, protocol.Errorf(protocol.RateLimited, "too many key packages were claimed").After(claims.Until.Sub(s.Now()))
		case claims.Count <= oneTimeClaims && len(stock.OneTime) > 0:
			found, stock.OneTime = &stock.OneTime[0], stock.OneTime[1:]
			err = keyStocks.PutUntil(tx, key, stock, s.Now().Add(protocol.MaxKeyPackageLife))
		case found == nil:
			return taken, protocol.Errorf(protocol.NotFound, "the device has no key package").Because(protocol.ReasonNoKeyPackage)
		}
		err = protocol.First(err, claimCounts.PutUntil(tx, countKey, claims, claims.Until), taken.UnmarshalJSON(found.JSON))
		return taken, err
	})
}
