package client_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestAnEarlierKeyFileIsUselessAfterAChangeOfPassphrase(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	alice.Say(bob.ID, "before")
	bob.Expect(alice.ID, "before")
	keys := filepath.Join(alice.Options.Dir, "keys.json")
	earlier := sure(os.ReadFile(keys))

	guest := sure(client.Open(ctx, alice.Options))
	alice.Must(guest.ChangePassphrase(ctx, "", "secret"))
	bob.Say(alice.ID, "after")
	alice.Expect(bob.ID, "before", "after")
	for status := sure(guest.Status(ctx)); status.Reencryption != nil; { // with nobody asking for it
		status = sure(guest.NextStatus(ctx, status))
	}
	alice.Must(guest.ChangePassphrase(ctx, "secret", ""))
	alice.Must(errors.Join(guest.Reencrypt(ctx), guest.Close()))
	if left := sure(alice.Status(ctx)).Reencryption; left != nil {
		t.Errorf("got %v", left)
	}
	alice.Open()
	alice.Expect(bob.ID, "before", "after")
	path, phrase := backUp(t, alice)
	inStore(alice, func(s *profile.Store) {
		sure(s.Verify(ctx, func(u profile.Unreadable) error { return errors.New("lost a record of " + u.Table) }))
	})
	alice.Must(os.WriteFile(keys, earlier, 0o600))
	if _, err := client.Open(ctx, alice.Options); err == nil || !strings.Contains(err.Error(), "change of passphrase") {
		t.Errorf("got %v", err)
	}
	recoverWithBackup(t, path, phrase, server.Link()).Expect(bob.ID, "before", "after")
}

func TestSyncFinishesAReencryptionThatWasCutShort(t *testing.T) {
	_, alice, _ := pair(t)
	ctx := testclient.Context(t)
	inStore(alice, func(s *profile.Store) {
		s.OnRekey(func(context.Context) error { return errors.New("killed") })
		if alice.Must(s.SetPassphrase("", false)); s.Rekey(ctx) == nil {
			t.Fatal("the test cannot tell")
		}
	})
	alice.Open(offline)
	syncNow(alice, t)
	inStore(alice, func(s *profile.Store) {
		if s.Retiring() {
			t.Error("the old key is still there")
		}
	})
}
