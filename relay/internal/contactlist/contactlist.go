// Package contactlist keeps each home account's sealed list of contacts, which it cannot read.
package contactlist

import (
	"context"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	parts = relaystore.Table[protocol.ContactListPart]("contact lists") // by account and number

	// life outlasts a route, so a list goes only after its account has.
	life = 500 * 24 * time.Hour
)

type service struct{ *module.Host }

// Register adds the module to a relay.
func Register(h *module.Host) {
	s := service{h}
	api.Handle(h.API, protocol.ContactListPut, api.DeviceSession, s.put)
	api.Handle(h.API, protocol.ContactListGet, api.DeviceSession, s.get)
	h.Capabilities = append(h.Capabilities, protocol.CapContactList)
}

func keyOf(account protocol.AccountID, number int64) string {
	return fmt.Sprintf("%s/%02d", account, number)
}

func (s service) put(ctx context.Context, call *api.Call, part protocol.ContactListPart) (none protocol.None, _ error) {
	return none, s.Store.Update(ctx, []string{string(call.Account)}, func(tx relaystore.Tx) error {
		if err := s.RequireHome(tx, call.Account); err != nil {
			return err
		}
		if len(part.Sealed) == 0 {
			return parts.Delete(tx, keyOf(call.Account, part.Number))
		}
		return parts.PutUntil(tx, keyOf(call.Account, part.Number), part, s.Now().Add(life))
	})
}

func (s service) get(ctx context.Context, call *api.Call, from protocol.ContactListPart) (protocol.ContactListPart, error) {
	return module.View(ctx, s.Store, func(r relaystore.Reader) (none protocol.ContactListPart, _ error) {
		if err := s.RequireHome(r, call.Account); err != nil {
			return none, err
		}
		keys := relaystore.Keys{Prefix: string(call.Account) + "/", Limit: 1}
		if from.Number > 0 {
			keys.After = keyOf(call.Account, from.Number-1)
		}
		found, err := parts.Scan(r, keys)
		if len(found) == 0 {
			return none, err
		}
		return found[0].Value, err
	})
}
