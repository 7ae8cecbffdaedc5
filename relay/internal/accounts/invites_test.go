package accounts

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Format 2 kept the tokens of a suspended or departed account, and no origin in an admission.
func TestEntriesThatTheReleasedVersionStored(t *testing.T) {
	ctx, later := t.Context(), time.Now().Add(time.Hour)
	store, err := relaystore.Open(filepath.Join(t.TempDir(), "relay.db"), relaystore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var id [4]protocol.AccountID // resident, suspended, departed, newcomer
	update := func(fn func(relaystore.Tx) error) {
		t.Helper()
		if err := store.Update(ctx, nil, fn); err != nil {
			t.Fatal(err)
		}
	}
	for i := range id {
		key := neo.GenerateKey()
		id[i] = protocol.OpenNetwork.Account(key.Public().ScriptHash())
	}
	update(func(tx relaystore.Tx) (err error) {
		put := func(table, key, value string) {
			err = errors.Join(err, tx.Put(table, relaystore.Record{Key: key, Value: []byte(value), Expires: later}))
		}
		for i, giver := range id[:3] {
			put("accounts", string(giver), fmt.Sprintf(`{"resident":%t}`, i < 2))
			put("tokens", tokenKey([]byte(giver)), `"`+string(giver)+`"`)
			put("tokens by account", string(giver)+"/"+tokenKey([]byte(giver)), "{}")
		}
		put("suspended", string(id[1]), "{}")
		put("admitted", string(id[3]), "{}")
		return err
	})
	s := &Service{}
	for range 2 { // reinstating revives nothing
		update(func(tx relaystore.Tx) error {
			invites, _, err1 := Invites(tx, relaystore.Keys{})
			newcomers, _, err2 := Newcomers(tx, relaystore.Keys{})
			if len(invites) != 1 || invites[0].Giver != id[0] || len(newcomers) != 1 || newcomers[0].Newcomer != id[3] {
				t.Errorf("listed %v and %v", invites, newcomers)
			}
			for _, giver := range id[1:3] {
				if _, err := s.redeem(tx, []byte(giver)); !errors.Is(err, errBadToken) {
					t.Errorf("redeeming the token of %s: %v", giver, err)
				}
			}
			return errors.Join(err1, err2)
		})
		if err := Suspend(ctx, store, id[1], false); err != nil {
			t.Fatal(err)
		}
	}
	link, err1 := RevokeLink(ctx, store, LinkID([]byte(id[0])))
	place, err2 := RevokeAdmission(ctx, store, id[3])
	if err := errors.Join(err1, err2); err != nil || !link || !place {
		t.Errorf("revoking: %t, %t, %v", link, place, err)
	}
}
