package accounts

import (
	"context"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	links = relaystore.Table[Link]("operator links") // by [LinkID]
	// mainTokens holds the token that has replaced [Config.Token], if one has.
	mainTokens   = relaystore.Table[protocol.Bytes]("main token")
	mainTokenKey = "token"
	linkIDSize   = 5

	// atRetirement counts the residents at the time that the relay began to retire.
	atRetirement = "at retirement"
)

// Link is a registration link that the operator made.
type Link struct {
	Token protocol.Bytes `json:"token"`
	Label string         `json:"label,omitzero"`
	Made  time.Time      `json:"made"`
	// MaxUses is 0, and Expires zero, for no limit.
	MaxUses int       `json:"max_uses,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	Used    int       `json:"used,omitzero"`
}

// Admits reports whether the link lets one more account in.
func (l Link) Admits(now time.Time) bool {
	return (l.MaxUses == 0 || l.Used < l.MaxUses) && (l.Expires.IsZero() || now.Before(l.Expires))
}

// LinkID names a link without giving its token away.
func LinkID(token []byte) string { return idOfKey(tokenKey(token)) }

func idOfKey(key string) string { return hex.EncodeToString([]byte(key)[:linkIDSize]) }

// Links lists the operator's links by their IDs.
func Links(r relaystore.Reader) ([]relaystore.Keyed[Link], error) {
	return links.Scan(r, relaystore.Keys{})
}

// ChangeLink stores what change returns for a link, which is nil if there is none.
func ChangeLink(ctx context.Context, store relaystore.Store, id string, change func(*Link) (*Link, error)) error {
	return store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		var l *Link
		if stored, found, err := links.Get(tx, id); err != nil {
			return err
		} else if found {
			l = &stored
		}
		l, err := change(l)
		if err != nil {
			return err
		}
		return links.Put(tx, id, *l)
	})
}

// MainToken returns the token of the relay's own link, which is first until it is replaced.
func MainToken(r relaystore.Reader, first []byte) ([]byte, error) {
	token, replaced, err := mainTokens.Get(r, mainTokenKey)
	if !replaced {
		return first, err
	}
	return token, nil
}

// ReplaceMainToken revokes the relay's own link, and gives it a new one.
func ReplaceMainToken(ctx context.Context, store relaystore.Store, token []byte) error {
	return store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		_, err := endAdmissionsFrom(tx, MainLinkID)
		return errors.Join(err, mainTokens.Put(tx, mainTokenKey, token))
	})
}

// redeem uses up one admission of a token: the relay's own, the operator's or an account's.
func (s *Service) redeem(tx relaystore.Tx, token []byte) (admission, error) {
	key := tokenKey(token)
	main, err1 := MainToken(tx, s.cfg.Token)
	link, _, err2 := links.Get(tx, LinkID(token))
	giver, given, err3 := tokens.Get(tx, key)
	counts, err4 := mayGive(tx, giver)
	switch err := errors.Join(err1, err2, err3, err4); {
	case err != nil || subtle.ConstantTimeCompare(token, main) == 1:
		return admission{Link: MainLinkID}, err
	case subtle.ConstantTimeCompare(token, link.Token) == 1 && link.Admits(s.Now()):
		link.Used++
		return admission{Link: LinkID(token)}, links.Put(tx, LinkID(token), link)
	case given && counts:
		return admission{LinkID(token), giver}, useToken(tx, giver, key)
	}
	return admission{}, errBadToken
}

// Moved counts the accounts that have left since the relay began to retire.
func Moved(r relaystore.Reader) (int, error) {
	then, _, err1 := counters.Get(r, atRetirement)
	now, err2 := Count(r)
	return max(then-now, 0), errors.Join(err1, err2)
}

// noteRetirement starts the count of [Moved], unless it is running.
func noteRetirement(tx relaystore.Tx) error {
	_, running, err1 := counters.Get(tx, atRetirement)
	n, err2 := Count(tx)
	if err := errors.Join(err1, err2); err != nil || running {
		return err
	}
	return counters.Put(tx, atRetirement, n)
}

// List returns accounts that live or lived here, in the order of their IDs.
func List(r relaystore.Reader, keys relaystore.Keys) ([]relaystore.Keyed[Account], error) {
	return accounts.Scan(r, keys)
}

// Nickname returns the name in an account's profile, which is its own text, or "".
func Nickname(r relaystore.Reader, id protocol.AccountID) (string, error) {
	stored, found, err := profiles.Get(r, string(id))
	if !found {
		return "", err
	}
	var result struct {
		Profile struct {
			Nickname string `json:"nickname"`
		} `json:"profile"`
	}
	err = json.Unmarshal(stored.Result, &result)
	return result.Profile.Nickname, err
}
