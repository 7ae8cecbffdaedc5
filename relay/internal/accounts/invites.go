package accounts

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// admissionIndex is by the ID of a link, or of the account that made it, and then by newcomer.
const admissionIndex = relaystore.Table[protocol.None]("admitted by origin")

// MainLinkID names the relay's own link, whatever its token is.
const MainLinkID = "main"

// admission lets an account move in. It is zero if its origin is not known.
type admission struct {
	Link  string             `json:"link,omitzero"`
	Giver protocol.AccountID `json:"giver,omitzero"`
}

func (a admission) indexKeys(newcomer string) (keys []string) {
	for _, origin := range []string{a.Link, string(a.Giver)} {
		if origin != "" {
			keys = append(keys, origin+"/"+newcomer)
		}
	}
	return keys
}

func grantAdmission(tx relaystore.Tx, newcomer string, a admission, until time.Time) error {
	err := protocol.First(endAdmission(tx, newcomer), admitted.PutUntil(tx, newcomer, a, until))
	for _, key := range a.indexKeys(newcomer) {
		err = errors.Join(err, admissionIndex.PutUntil(tx, key, protocol.None{}, until))
	}
	return err
}

func endAdmission(tx relaystore.Tx, newcomer string) error {
	a, found, err := admitted.Get(tx, newcomer)
	if !found {
		return err
	}
	for _, key := range a.indexKeys(newcomer) {
		err = errors.Join(err, admissionIndex.Delete(tx, key))
	}
	return errors.Join(err, admitted.Delete(tx, newcomer))
}

// endAdmissionsFrom shuts out those whom a link or an account has admitted, and who have not moved in.
func endAdmissionsFrom(tx relaystore.Tx, origin string) (ended int, _ error) {
	pending, err := admissionIndex.Scan(tx, relaystore.Keys{Prefix: origin + "/"})
	for _, p := range pending {
		err = errors.Join(err, endAdmission(tx, strings.TrimPrefix(p.Key, origin+"/")))
	}
	return len(pending), err
}

func putToken(tx relaystore.Tx, giver protocol.AccountID, key string, expires time.Time) error {
	return errors.Join(tokens.PutUntil(tx, key, giver, expires), tokenIndex.PutUntil(tx, string(giver)+"/"+key, protocol.None{}, expires))
}

func endToken(tx relaystore.Tx, giver protocol.AccountID, key string) error {
	return errors.Join(tokens.Delete(tx, key), shares.Delete(tx, key), tokenIndex.Delete(tx, string(giver)+"/"+key))
}

// endInvitesOf closes every way in that an account has given out.
func endInvitesOf(tx relaystore.Tx, giver protocol.AccountID) error {
	prefix := string(giver) + "/"
	open, err := tokenIndex.Scan(tx, relaystore.Keys{Prefix: prefix})
	for _, token := range open {
		err = errors.Join(err, endToken(tx, giver, strings.TrimPrefix(token.Key, prefix)))
	}
	_, err2 := endAdmissionsFrom(tx, string(giver))
	return errors.Join(err, err2)
}

// mayGive reports whether an account's tokens count. Earlier versions kept those of one that left or was suspended.
func mayGive(r relaystore.Reader, giver protocol.AccountID) (bool, error) {
	account, _, err1 := accounts.Get(r, string(giver))
	suspended, err2 := Suspended(r, giver)
	return account.Resident && !suspended, errors.Join(err1, err2)
}

// Entry is a way in that the operator did not make: the token in a user's invite,
// or the place of a newcomer who has shown a link and not moved in yet.
type Entry struct {
	// ID is a [LinkID], or the newcomer's address.
	ID              string
	Giver, Newcomer protocol.AccountID
	Expires         time.Time
	Uses, Used      int
}

// Invites lists the tokens of accounts that have uses left. last is the key to go on after, or "" at the end.
func Invites(r relaystore.Reader, keys relaystore.Keys) (list []Entry, last string, _ error) {
	records, err := r.Scan(string(tokens), keys)
	for _, record := range records {
		giver, err1 := tokens.Decode(record)
		counts, err2 := mayGive(r, giver)
		shared, _, err3 := shares.Get(r, record.Key)
		last, err = record.Key, errors.Join(err, err1, err2, err3)
		if counts {
			list = append(list, Entry{ID: idOfKey(record.Key), Giver: giver, Expires: record.Expires, Uses: max(shared.Uses, 1), Used: shared.Used})
		}
	}
	return list, last, err
}

// Newcomers is like [Invites], for the accounts that are admitted and have not moved in.
func Newcomers(r relaystore.Reader, keys relaystore.Keys) (list []Entry, last string, _ error) {
	records, err := r.Scan(string(admitted), keys)
	for _, record := range records {
		a, problem := admitted.Decode(record)
		newcomer := protocol.AccountID(record.Key)
		list = append(list, Entry{newcomer.Address(), a.Giver, newcomer, record.Expires, 1, 0})
		last, err = record.Key, errors.Join(err, problem)
	}
	return list, last, err
}

// RevokeLink ends the operator's link or the invite with this ID, and the admissions of those who
// have shown it and not moved in. It reports whether there was anything to end.
func RevokeLink(ctx context.Context, store relaystore.Store, id string) (found bool, _ error) {
	prefix, err := hex.DecodeString(id)
	if err != nil || len(prefix) != linkIDSize {
		return false, nil //nolint:nilerr // no link has such an ID
	}
	err = store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		_, made, err1 := links.Get(tx, id)
		given, err2 := tokens.Scan(tx, relaystore.Keys{Prefix: string(prefix)})
		pending, err3 := endAdmissionsFrom(tx, id)
		found = made || len(given) > 0 || pending > 0
		err := errors.Join(err1, err2, err3, links.Delete(tx, id))
		for _, token := range given {
			err = errors.Join(err, endToken(tx, token.Value, token.Key))
		}
		return err
	})
	return found, err
}

// RevokeAdmission shuts out a newcomer who has not moved in, and reports whether there was one.
func RevokeAdmission(ctx context.Context, store relaystore.Store, newcomer protocol.AccountID) (found bool, _ error) {
	err := store.Update(ctx, routes.Scopes(newcomer), func(tx relaystore.Tx) (err error) {
		_, found, err = admitted.Get(tx, string(newcomer))
		if !found {
			return err
		}
		return endAdmission(tx, string(newcomer))
	})
	return found, err
}
