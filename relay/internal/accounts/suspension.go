package accounts

import (
	"context"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const suspensions = relaystore.Table[protocol.None]("suspended") // by account

// reasonSuspended marks the refusal of an account that the operator has suspended.
const reasonSuspended protocol.Reason = "suspended"

var errSuspended = refuse(reasonSuspended, "the relay's operator has suspended this account")

// Suspend ends an account's sessions and keeps it from signing in, or lifts that. Its invites end for good.
// Messages for it are still kept, and it can still move to another relay.
func Suspend(ctx context.Context, store relaystore.Store, account protocol.AccountID, on bool) error {
	return store.Update(ctx, routes.Scopes(account), func(tx relaystore.Tx) error {
		if !on {
			if suspended, err := Suspended(tx, account); !suspended {
				return err
			}
			return protocol.First(endInvitesOf(tx, account), suspensions.Delete(tx, string(account)))
		}
		return protocol.First(endInvitesOf(tx, account), api.RevokeAll(tx, account), suspensions.Put(tx, string(account), protocol.None{}))
	})
}

// Suspended reports whether the operator has suspended an account.
func Suspended(r relaystore.Reader, account protocol.AccountID) (bool, error) {
	_, found, err := suspensions.Get(r, string(account))
	return found, err
}
