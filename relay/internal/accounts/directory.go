package accounts

import (
	"context"
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Directory says who lives on this relay, and who may reach them. It only reads, and is safe for
// concurrent use.
type Directory struct {
	core.Env
	routes         *routes.Table
	visitorsCreate bool

	homes core.Memo[Account]
	// endorsers holds, by the hash of a grant, a device whose signature on it has verified.
	endorsers *lru.Cache[[sha256.Size]byte, protocol.DeviceID]
}

// NewDirectory returns the directory. visitorsCreate lets accounts that live elsewhere create groups and channels.
func NewDirectory(env core.Env, table *routes.Table, visitorsCreate bool) *Directory {
	return &Directory{
		Env: env, routes: table, visitorsCreate: visitorsCreate,
		homes: core.NewMemo(accounts), endorsers: newCache[[sha256.Size]byte, protocol.DeviceID](),
	}
}

// Home returns an account of which this relay is the current home. Otherwise it
// refuses with route_stale, target_not_local or invalid_state.
func (d *Directory) Home(r relaystore.Reader, id protocol.AccountID) (Account, error) {
	known, err := d.routes.Known(r, id)
	if err != nil {
		return Account{}, err
	}
	account, err := d.homes.Get(r, string(id))
	home, unusable := known.Home(d.Now())
	switch {
	case err != nil:
		return Account{}, err
	case known.Conflict:
		return Account{}, unusable
	case unusable == nil && home != d.ID:
		return Account{}, protocol.Errorf(protocol.RouteStale, "the account lives on another relay")
	case unusable != nil || !account.Resident:
		return Account{}, protocol.Errorf(protocol.TargetNotLocal, "this relay is not known to be the account's home")
	}
	return account, nil
}

// Sender is [Directory.Home] for the caller of a write, whose device must still
// be current inside the transaction.
func (d *Directory) Sender(r relaystore.Reader, caller api.Session) (Account, error) {
	account, err := d.Home(r, caller.Account)
	if err == nil && !account.IsCurrent(caller.Device, d.Now()) {
		err = protocol.Errorf(protocol.Unauthorized, "the device is no longer one of the account's")
	}
	return account, err
}

// RequireHome refuses, as forbidden, an account that does not live here.
func (d *Directory) RequireHome(r relaystore.Reader, id protocol.AccountID) error {
	_, err := d.Home(r, id)
	if protocol.CodeOf(err).Routing() {
		return protocol.Errorf(protocol.Forbidden, "only accounts that live on this relay may do this").Because(protocol.ReasonNotHome)
	}
	return err
}

// MayCreate refuses an account that may not create a group or channel here.
func (d *Directory) MayCreate(r relaystore.Reader, id protocol.AccountID) error {
	switch notice, err := Retirement(r); {
	case err != nil:
		return err
	case !notice.IsZero():
		return errRetiring
	case d.visitorsCreate:
		return nil
	}
	return d.RequireHome(r, id)
}

// MayMessage refuses a sender whose credential, or lack of one, does not let it reach to. It gives a
// routing error if to does not live here.
func (d *Directory) MayMessage(r relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error {
	account, err := d.Home(r, to)
	if err != nil || from == to {
		return err
	}
	return d.Authorize(auth, from, to, account)
}

// Devices returns the current devices of an account that lives here, or a routing error. Their
// certificates have their fields but not their JSON.
func (d *Directory) Devices(r relaystore.Reader, id protocol.AccountID) (protocol.Devices, error) {
	account, err := d.Home(r, id)
	return account.Current(d.Now()), err
}

// atHome reads something of an account of which this relay must be the home.
func atHome[T any](ctx context.Context, d *Directory, id protocol.AccountID, fn func(relaystore.Reader, Account) (T, error)) (T, error) {
	return core.View(ctx, d.Store, func(r relaystore.Reader) (none T, _ error) {
		if err := d.Network.CheckAccount(id); err != nil {
			return none, err
		}
		account, err := d.Home(r, id)
		if err != nil {
			return none, err
		}
		return fn(r, account)
	})
}
