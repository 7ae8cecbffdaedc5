package accounts

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// shares is by hash, for those of the tokens that admit a number of newcomers.
const shares = relaystore.Table[share]("shared tokens")

// maxOpenPlaces is how many newcomers one account's shared tokens may still admit.
const maxOpenPlaces = 1000

type share struct {
	Uses    int       `json:"uses"`
	Used    int       `json:"used,omitzero"`
	Expires time.Time `json:"expires"`
}

// openPlaces counts the newcomers whom an account's shared tokens would still admit.
func openPlaces(r relaystore.Reader, giver protocol.AccountID) (places int64, _ error) {
	prefix := string(giver) + "/"
	open, err := tokenIndex.Scan(r, relaystore.Keys{Prefix: prefix})
	for _, token := range open {
		s, _, problem := shares.Get(r, token.Key[len(prefix):])
		places, err = places+int64(s.Uses-s.Used), errors.Join(err, problem)
	}
	return places, err
}

func (s *Service) shareToken(ctx context.Context, call *api.Call, p protocol.ShareParams) (none protocol.None, _ error) {
	key, expires := tokenKey(p.Token), time.Unix(p.ExpiresAt, 0)
	return none, s.Store.Update(ctx, routes.Scopes(call.Account), func(tx relaystore.Tx) error {
		giver, taken, err := tokens.Get(tx, key)
		if err != nil || giver == call.Account {
			return err
		}
		needed, err := s.mayInvite(tx, call.Account, p.ExpiresAt)
		if err != nil || !needed {
			return err
		}
		switch places, err := openPlaces(tx, call.Account); {
		case err != nil:
			return err
		case taken:
			return protocol.Errorf(protocol.StateConflict, "that token is another account's")
		case p.Uses > maxOpenPlaces-places:
			return protocol.Errorf(protocol.Forbidden, "one account's links admit at most %d newcomers at a time, and yours admit %d", maxOpenPlaces, places)
		}
		return errors.Join(putToken(tx, call.Account, key, expires), shares.PutUntil(tx, key, share{Uses: int(p.Uses), Expires: expires}, expires))
	})
}

// useToken takes one use of an account's token, and ends it with the last.
func useToken(tx relaystore.Tx, giver protocol.AccountID, key string) error {
	s, _, err := shares.Get(tx, key)
	s.Used++
	switch {
	case err != nil:
		return err
	case s.Used >= s.Uses:
		return endToken(tx, giver, key)
	}
	return shares.PutUntil(tx, key, s, s.Expires)
}

// endSharedToken needs no session, as a group's owner may live anywhere. Only those who could use the
// token up, and those who can revoke its invite, know the hash.
func (s *Service) endSharedToken(ctx context.Context, _ *api.Call, p protocol.TokenEndParams) (none protocol.None, _ error) {
	key := string(p.Hash)
	shared, err := core.View(ctx, s.Store, func(r relaystore.Reader) (bool, error) {
		_, found, err := shares.Get(r, key)
		return found, err
	})
	if !shared {
		return none, err
	}
	return none, s.Store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		giver, _, err1 := tokens.Get(tx, key)
		_, err2 := endAdmissionsFrom(tx, idOfKey(key))
		return errors.Join(err1, err2, endToken(tx, giver, key))
	})
}
