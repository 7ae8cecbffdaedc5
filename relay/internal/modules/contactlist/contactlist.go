// Package contactlist keeps each home account's sealed list of contacts, which it cannot read.
package contactlist

import (
	"context"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	parts = relaystore.Table[protocol.ContactListPart]("contact lists") // by account and number

	// life outlasts a route, so a list goes only after its account has.
	life = 500 * 24 * time.Hour
)

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{protocol.CapContactList}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	RequireHome(relaystore.Reader, protocol.AccountID) error
}

type service struct {
	core.Env
	accounts Accounts
}

// Serve registers the module's methods.
func Serve(env core.Env, accounts Accounts) {
	s := service{env, accounts}
	api.Handle(env.API, protocol.ContactListPut, api.DeviceSession, s.put)
	api.Handle(env.API, protocol.ContactListGet, api.DeviceSession, s.get)
}

func keyOf(account protocol.AccountID, number int64) string {
	return fmt.Sprintf("%s/%02d", account, number)
}

func (s service) put(ctx context.Context, call *api.Call, part protocol.ContactListPart) (none protocol.None, _ error) {
	return none, s.Store.Update(ctx, []string{string(call.Account)}, func(tx relaystore.Tx) error {
		if err := s.accounts.RequireHome(tx, call.Account); err != nil {
			return err
		}
		if len(part.Sealed) == 0 {
			return parts.Delete(tx, keyOf(call.Account, part.Number))
		}
		return parts.PutUntil(tx, keyOf(call.Account, part.Number), part, s.Now().Add(life))
	})
}

func (s service) get(ctx context.Context, call *api.Call, from protocol.ContactListPart) (protocol.ContactListPart, error) {
	return core.View(ctx, s.Store, func(r relaystore.Reader) (none protocol.ContactListPart, _ error) {
		if err := s.accounts.RequireHome(r, call.Account); err != nil {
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
