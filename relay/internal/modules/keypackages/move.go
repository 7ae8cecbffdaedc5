package keypackages

import (
	"context"

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// exchangeLastResorts lets a device take the last-resort key packages of its account's other devices
// along in a move: without one, nobody could start a session with a device that is away.
func (s *Service) exchangeLastResorts(ctx context.Context, call *api.Call, p devicewire.CarriedKeys) (devicewire.CarriedKeys, error) {
	return core.Update(ctx, s.Store, []string{string(call.Account)}, func(tx relaystore.Tx) (held devicewire.CarriedKeys, _ error) {
		devices, err := s.directory.Devices(tx, call.Account)
		if err != nil {
			return held, err
		}
		for _, cert := range devices {
			last, lastErr := s.lastResort(tx, cert.CertificateBody, p.Packages, false)
			whole, err := s.lastResort(tx, cert.CertificateBody, p.Whole, true)
			if err := protocol.First(lastErr, err); err != nil {
				return held, err
			}
			if !last.IsZero() {
				held.Packages = append(held.Packages, last)
			}
			if !whole.IsZero() {
				held.Whole = append(held.Whole, whole)
			}
		}
		return held, nil
	})
}

// lastResort returns a device's small or whole last-resort package. If it has none, a valid one among offered becomes that.
func (s *Service) lastResort(tx relaystore.Tx, owner protocol.CertificateBody, offered []protocol.KeyPackage, whole bool) (last protocol.KeyPackage, _ error) {
	id := owner.ID(s.Network)
	key := deviceKey(owner.Account, id)
	set, err := s.unexpired(tx, key)
	if err != nil {
		return last, err
	}
	if held := *set.lasting(whole); held != nil {
		err := last.UnmarshalJSON(held.JSON)
		return last, err
	}
	for _, p := range offered {
		if p.LastResort && p.Whole() == whole && p.Device == id && p.Verify(s.Network, owner, s.Now()) == nil {
			err := set.change(protocol.PublishKeys{Packages: []protocol.KeyPackage{p}})
			return p, protocol.First(err, packageSets.PutUntil(tx, key, set, s.Now().Add(protocol.MaxKeyPackageLife)))
		}
	}
	return last, nil
}
