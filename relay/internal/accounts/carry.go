package accounts

import (
	"context"

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// ServeCarriedKeys is a [module.Register]. It lets a device take the last-resort key packages of its
// account's other devices along in a move: without one, nobody could start a session with a device
// that is away.
func ServeCarriedKeys(h *module.Host) {
	s := &Service{Env: h.Env}
	api.Handle(h.API, devicewire.KeysCarry, api.DeviceSession, func(ctx context.Context, call *api.Call, p devicewire.CarriedKeys) (devicewire.CarriedKeys, error) {
		return module.Update(ctx, s.Store, []string{string(call.Account)}, func(tx relaystore.Tx) (held devicewire.CarriedKeys, _ error) {
			devices, err := h.Devices(tx, call.Account)
			if err != nil {
				return held, err
			}
			for _, cert := range devices {
				last, err := s.lastResort(tx, cert.CertificateBody, p.Packages)
				if err != nil {
					return held, err
				}
				if !last.IsZero() {
					held.Packages = append(held.Packages, last)
				}
			}
			return held, nil
		})
	})
	h.Capabilities = append(h.Capabilities, devicewire.CapCarry)
}

// lastResort returns a device's last-resort package. If it has none, a valid one among offered becomes that.
func (s *Service) lastResort(tx relaystore.Tx, owner protocol.CertificateBody, offered []protocol.KeyPackage) (last protocol.KeyPackage, _ error) {
	id := owner.ID(s.Network)
	key := stockKey(owner.Account, id)
	stock, err := s.liveStock(tx, key)
	if err != nil {
		return last, err
	}
	if stock.LastResort != nil {
		err := last.UnmarshalJSON(stock.LastResort.JSON)
		return last, err
	}
	for _, p := range offered {
		if p.LastResort && p.Device == id && p.Verify(s.Network, owner, s.Now()) == nil {
			err := stock.change(protocol.PublishKeys{Packages: []protocol.KeyPackage{p}})
			return p, protocol.First(err, keyStocks.PutUntil(tx, key, stock, s.Now().Add(protocol.MaxKeyPackageLife)))
		}
	}
	return last, nil
}
