package client_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// faults runs the doctor, and returns the checks that failed or were repaired, and all that it said.
func faults(t *testing.T, u *testclient.User, repair bool) (checks []string, said string) {
	t.Helper()
	for _, f := range sure(u.Doctor(t.Context(), client.DoctorOptions{Repair: repair, Timeout: testclient.Patience})) {
		if !f.OK || f.Repaired {
			checks = append(checks, f.Check)
		}
		if f.Detail == "" || !f.OK && f.Advice == "" {
			t.Errorf("%+v does not say what is wrong, or what to do", f)
		}
		said += fmt.Sprintf("%+v\n", f)
	}
	return checks, said
}

func wantFaults(t *testing.T, u *testclient.User, repair bool, text string, want ...string) {
	t.Helper()
	if got, said := faults(t, u, repair); !slices.Equal(got, want) || !strings.Contains(said, text) {
		t.Errorf("faults in %v, want %v and %q:\n%s", got, want, text, said)
	}
}

func wantHealthy(t *testing.T, u *testclient.User) {
	t.Helper()
	wantFaults(t, u, false, "")
}

// tamper changes a table behind the store's back.
func tamper(u *testclient.User, table string, change func(b *bbolt.Bucket, firstKey, value []byte) error) {
	u.Stop()
	db := sure(bbolt.Open(filepath.Join(u.Options.Dir, "profile.db"), 0o600, nil))
	defer db.Close()
	u.Must(db.Update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(table))
		key, value := bucket.Cursor().First()
		return change(bucket, bytes.Clone(key), bytes.Clone(value))
	}))
}

func lose(b *bbolt.Bucket, key, _ []byte) error { return b.Delete(key) }

func garble(b *bbolt.Bucket, key, value []byte) error {
	value[len(value)-1] ^= 1
	return b.Put(key, value)
}

func TestDoctorFindsAndRepairsDamage(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	plantHistory(alice, bob.ID, 300)
	bob.Deliver(alice.ID, "a private word")
	wait.Until(t, "it has arrived", func() bool { return unreadOf(alice, t).Total == 1 })
	inStore(alice, func(store *profile.Store) { alice.Must(history.Index(ctx, store)) })
	alice.Open(offline)
	alice.Say(bob.ID, "queued")
	texts := alice.Texts(bob.ID)
	_, said := faults(t, alice, false)
	for _, secret := range []string{"Alice", "Bob", bob.ID, "private", "queued", sure(alice.Phrase(ctx, ""))[:20]} {
		if strings.Contains(said, secret) {
			t.Errorf("the doctor gave away %q:\n%s", secret, said)
		}
	}

	for _, c := range []struct {
		table  string
		change func(*bbolt.Bucket, []byte, []byte) error
		want   string
	}{
		{"message_places", lose, "indexes"}, {"message_docs", lose, "indexes"}, {"chat_order", lose, "indexes"},
		{"people_by_shape", lose, "indexes"}, {"outbox_unsent", lose, "indexes"}, {"outbox_counts", lose, "indexes"},
		{"totals", lose, "unread"},
		{"message_places", garble, "profile"}, {"search_pages", garble, "profile"}, {"changes", garble, "profile"}, {"totals", garble, "profile"},
	} {
		tamper(alice, c.table, c.change)
		alice.Open()
		for _, repair := range []bool{false, true} {
			if got, said := faults(t, alice, repair); len(got) == 0 || got[0] != c.want {
				t.Errorf("%s, repair %v: faults in %v, want %s:\n%s", c.table, repair, got, c.want, said)
			}
		}
		wantHealthy(t, alice)
	}

	inStore(alice, func(store *profile.Store) {
		alice.Must(store.Update(func(tx *profile.Tx) error {
			chat, _ := history.GetChat(tx, bob.ID)
			chat.Unread = 7
			profile.Table[history.Chat]("chats").Put(tx, tx.Blind(bob.ID), chat)
			profile.Table[bool]("unread").Put(tx, profile.Number(chat.Number, 9999, 0), false)
			return nil
		}))
	})
	alice.Open()
	wantFaults(t, alice, false, "repair", "unread")
	wantFaults(t, alice, true, "repaired", "unread")

	if chats, unread := sure(alice.Chats(ctx, 0)), unreadOf(alice, t); len(chats) != 2 || chats[0].Unread != 1 || unread.Total != 1 {
		t.Errorf("after repair: %d chats, and unread = %+v", len(chats), unread)
	}
	if hits := sure(alice.Search(ctx, client.Query{Words: "old 0"})); len(hits) != 1 {
		t.Errorf("search found %d", len(hits))
	}
	alice.Expect(bob.ID, texts...)
	alice.Open(online)
	bob.Expect(alice.ID, "a private word", "queued")
}

func TestDoctorAndBackupBringBackAnUnreadableMessage(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	plantHistory(alice, alice.ID, 3)
	path, _ := backUp(t, alice)
	tamper(alice, "messages", garble)
	alice.Open()
	_, err := alice.Messages(t.Context(), alice.ID, client.Page{})
	wantError(t, err, client.CodeProfileDamaged, "unreadable")
	wantFaults(t, alice, false, `1 in "messages"`, "profile", "indexes")
	wantFaults(t, alice, true, "restore a backup", "profile", "indexes")
	alice.Expect(alice.ID, "old 1", "old 2")
	sure(alice.Restore(t.Context(), path, client.BackupOptions{}))
	alice.Expect(alice.ID, "old 0", "old 1", "old 2")
	wantHealthy(t, alice)
}

func TestDoctorKeepsWhatItCannotRebuild(t *testing.T) {
	_, alice, _ := pair(t)
	tamper(alice, "credentials", garble)
	alice.Open(offline)
	for range 2 {
		wantFaults(t, alice, true, "recover with your last backup", "profile")
	}
}

func TestDoctorSeesBrokenPages(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	plantHistory(alice, alice.ID, 100)
	var page int64
	tamper(alice, "messages", func(b *bbolt.Bucket, _, _ []byte) error {
		page = int64(b.Root())
		return nil
	})
	file := sure(os.OpenFile(filepath.Join(alice.Options.Dir, "profile.db"), os.O_WRONLY, 0))
	sure(file.WriteAt(make([]byte, 512), page*int64(os.Getpagesize())))
	alice.Must(file.Close())
	alice.Open(offline)
	if got, said := faults(t, alice, true); len(got) == 0 || got[0] != "profile" || !strings.Contains(said, "new profile") {
		t.Errorf("faults in %v:\n%s", got, said)
	}
}

func TestDoctorRescuesTheKeyFile(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	keys := filepath.Join(alice.Options.Dir, "keys.json")
	alice.Open(offline)
	alice.Must(os.Remove(keys))
	wantFaults(t, alice, false, "would not open again", "keys")
	wantFaults(t, alice, true, "repaired", "keys")
	alice.Open()
	if runtime.GOOS != "windows" {
		alice.Deliver(alice.ID, "a note, whose commits start the journal")
		for _, name := range []string{"keys.json", "profile.db", "profile.db-journal"} {
			alice.Must(os.Chmod(filepath.Join(alice.Options.Dir, name), 0o644))
			wantFaults(t, alice, false, "other users of this computer have access to "+name, "keys")
			wantFaults(t, alice, true, "repaired", "keys")
		}
	}
	wantHealthy(t, alice)
}

func TestDoctorChecksTheStanding(t *testing.T) {
	server, alice, bob := pair(t)
	shifted := func(by time.Duration) testclient.Option {
		return func(o *client.Options) { o.Hooks.Now = func() time.Time { return time.Now().Add(by) } }
	}
	alice.Open(offline, shifted(4*time.Minute))
	wantFaults(t, alice, false, "date and time", "clock")
	alice.Open(shifted(-3 * time.Hour))
	wantFaults(t, alice, false, "3 hours behind", "clock", "relay")

	alice.Open(shifted(0))
	alice.Say(bob.ID, "stuck")
	phrase := sure(bob.Phrase(t.Context(), ""))
	bob.Open(offline)
	testclient.Create(t, client.Setup{Phrase: phrase, Link: server.Link()})
	wantFaults(t, bob, false, "does not let this device sign in", "relay")

	server.Stop()
	wantFaults(t, alice, false, "move to another", "relay")
	alice.Open(shifted(2 * time.Hour))
	wantFaults(t, alice, false, "1 waiting for over an hour", "relay", "outbox")
	alice.Open(shifted(350 * 24 * time.Hour))
	wantFaults(t, alice, false, "expires on", "relay", "route", "certificates", "outbox")
	alice.Open(shifted(400 * 24 * time.Hour))
	wantFaults(t, alice, false, "expired on", "relay", "route", "certificates", "outbox")
}

func TestDoctorOnTheEmbeddedRelay(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", "")
	alice.Open(offline)
	wantFaults(t, alice, false, "runs on this computer")
}
