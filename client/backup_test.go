package client_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// sure returns a value that a test cannot go on without.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func backUp(t testing.TB, u *testclient.User) (path, phrase string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "backup.age")
	sure(u.Backup(t.Context(), path, client.BackupOptions{}))
	return path, sure(u.Phrase(t.Context(), ""))
}

func recoverWithBackup(t *testing.T, path, phrase, link string) *testclient.User {
	t.Helper()
	options := testclient.Options(t, "recovered")
	c, _, err := client.Recover(testclient.Context(t), options, client.Setup{Phrase: phrase, Link: link}, client.Recovery{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	return testclient.Adopt(t, c, options)
}

// inStore runs fn on the store of a user who is stopped for it, and stays so.
func inStore(u *testclient.User, fn func(*profile.Store)) {
	u.Stop()
	store := sure(sure(profile.Unlock(u.Options.Dir, nil)).Open())
	defer store.Close()
	fn(store)
}

// plantHistory gives a chat n messages from an earlier year, a minute apart, without a relay's help.
func plantHistory(u *testclient.User, chat string, n int) {
	inStore(u, func(store *profile.Store) {
		start := time.Now().Add(-time.Duration(n+1) * time.Minute)
		for from := 0; from < n; from += 5000 {
			u.Must(store.Update(func(tx *profile.Tx) error {
				for i := from; i < min(from+5000, n); i++ {
					at := start.Add(time.Duration(i) * time.Minute)
					history.Append(tx, history.Message{ID: history.NewID(), Chat: chat, From: protocol.AccountID(chat), Text: fmt.Sprint("old ", i), SentAt: at}, at)
				}
				return nil
			}))
		}
	})
	u.Open()
}

func TestRecoveryWithBackupAfterLosingDeviceAndRelay(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	lost, bobs, fresh := testnet.Relay(t), testnet.Relay(t), testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", lost.Link()), testclient.New(t, "Bob", bobs.Link())
	alice.Befriend(bob)
	alice.Must(alice.SetAlias(ctx, bob.ID, "Bobby"))
	alice.Must(alice.SetVerified(ctx, bob.ID, true))
	alice.Deliver(bob.ID, "one")
	bob.Expect(alice.ID, "one")
	bob.Deliver(alice.ID, "two")
	alice.Expect(bob.ID, "one", "two")

	group := sure(bob.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	sure(bob.InviteToGroup(ctx, group, client.GroupInviteOptions{Contact: alice.ID}))
	sure(alice.Accept(ctx, alice.AwaitRequest(bob.ID).ID))
	alice.Deliver(group, "in the group")
	channel := sure(bob.CreateChannel(ctx, client.NewChannel{Name: "news"}))
	sure(alice.FollowChannel(ctx, channel.Link))
	post := bob.Deliver(channel.ID, "first post")
	alice.Expect(channel.ID, "first post")
	alice.Must(alice.SaveDraft(ctx, bob.ID, client.Draft{Text: "half a thought"}))
	before, chats := unreadOf(alice, t), sure(alice.Chats(ctx, 0))

	path, phrase := backUp(t, alice)
	alice.Stop()
	lost.Stop()
	bob.Must(bob.RotateGroup(ctx, group))
	again := recoverWithBackup(t, path, strings.ToUpper(phrase), fresh.Link())

	if again.ID != alice.ID || again.Name != "Alice" {
		t.Fatalf("recovered %s, %q", again.ID, again.Name)
	}
	if got := sure(again.Contacts(ctx)); len(got) != 1 || got[0].Alias != "Bobby" || !got[0].Verified {
		t.Errorf("contacts = %+v", got)
	}
	if got := unreadOf(again, t); got != before || got.Total != 2 {
		t.Errorf("unread = %+v, and was %+v", got, before)
	}
	for _, was := range chats {
		if now := sure(again.Chat(ctx, was.ID)); now.Name != was.Name || now.Unread != was.Unread || now.Draft != was.Draft {
			t.Errorf("chat = %+v, and was %+v", now, was)
		}
	}
	again.Deliver(bob.ID, "three")
	bob.Expect(alice.ID, "one", "two", "three")
	bob.Deliver(alice.ID, "four")
	again.Expect(bob.ID, "one", "two", "three", "four")
	if requests := sure(bob.Requests(ctx)); len(requests) != 0 || sure(bob.Chat(ctx, alice.ID)).Note != "" {
		t.Errorf("Bob was asked for something: %+v", requests)
	}
	again.Deliver(group, "back again")
	bob.Expect(group, "in the group", "back again")
	bob.Deliver(group, "welcome")
	again.Expect(group, "in the group", "back again", "welcome")
	sure(bob.Edit(ctx, post, "edited post"))
	bob.Deliver(channel.ID, "second post")
	again.Expect(channel.ID, "edited post", "second post")
	wantHealthy(t, again)
}

func TestRecoveryOntoTheEmbeddedRelayKeepsTheChatList(t *testing.T) {
	t.Parallel()
	ctx, server := testclient.Context(t), testnet.Relay(t)
	alice := testclient.New(t, "Alice", "")
	var friends []*testclient.User
	for _, name := range []string{"Bob", "Carol", "Dana", "Erin"} {
		friend := testclient.New(t, name, server.Link())
		friend.Befriend(alice)
		alice.Deliver(friend.ID, "hello")
		friends = append(friends, friend)
	}
	alice.Must(alice.Organize(ctx, friends[1].ID, client.Organizing{Pinned: new(true), Muted: new(true)}))
	alice.Must(alice.RemoveContact(ctx, friends[2].ID))
	list := func(u *testclient.User) (lines []string) {
		for _, c := range sure(u.Chats(ctx, 0)) {
			lines = append(lines, fmt.Sprintln(c.Name, c.Pinned, c.Muted, c.ReadOnly, c.Note))
		}
		return lines
	}
	want := list(alice)
	path, phrase := backUp(t, alice)
	alice.Stop()

	again := recoverWithBackup(t, path, phrase, "")
	if got := list(again); !slices.Equal(got, want) {
		t.Errorf("the chats are %q, and were %q", got, want)
	}
	again.Expect(friends[2].ID, "hello")
	again.Deliver(friends[0].ID, "back")
	friends[0].Expect(alice.ID, "hello", "back")
	syncNow(again, t)
	syncNow(friends[3], t)
	friends[3].Deliver(alice.ID, "unprompted")
	again.Expect(friends[3].ID, "hello", "unprompted")
}

func TestRequestsSurviveRecovery(t *testing.T) {
	t.Parallel()
	ctx, server := testclient.Context(t), testnet.Relay(t)
	alice, asker, asked := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Asker", server.Link()), testclient.New(t, "Asked", server.Link())
	sure(asker.AddContact(ctx, alice.InviteLink(), "let me in"))
	sure(alice.AddContact(ctx, asked.InviteLink(), "hello"))
	alice.AwaitRequest(asker.ID)
	asked.AwaitRequest(alice.ID)
	path, phrase := backUp(t, alice)
	alice.Stop()

	again := recoverWithBackup(t, path, phrase, server.Link())
	if got := again.AwaitRequest(asker.ID); got.Note != "let me in" {
		t.Errorf("request = %+v", got)
	}
	sure(again.Accept(ctx, asker.ID))
	asker.AwaitContact(alice.ID)
	syncNow(again, t)
	syncNow(asked, t)
	sure(asked.Accept(ctx, alice.ID))
	again.AwaitContact(asked.ID)
}

func TestRestoreMergesWithWhatCameSince(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	plantHistory(alice, bob.ID, 300)
	early, phrase := backUp(t, alice)
	bob.Deliver(alice.ID, "between the backups")
	wait.Until(t, "it has arrived", func() bool { return unreadOf(alice, t).Total == 1 })
	late, _ := backUp(t, alice)
	want := alice.Texts(bob.ID)
	alice.Stop()

	again := recoverWithBackup(t, early, phrase, server.Link())
	again.Deliver(bob.ID, "after the recovery")
	want = append(want, "after the recovery")
	for round, added := range []int{1, 0} {
		if got := sure(again.Restore(ctx, late, client.BackupOptions{})); got.Added != added || got.Messages != 301 {
			t.Errorf("round %d: %+v", round, got)
		}
		again.Expect(bob.ID, want...)
		if got := unreadOf(again, t); got.Total != 1 || got.Chats != 1 {
			t.Errorf("round %d: unread = %+v", round, got)
		}
	}
	if hits := sure(again.Search(ctx, client.Query{Words: "between"})); len(hits) != 1 {
		t.Errorf("search found %d", len(hits))
	}
	wantHealthy(t, again)
}

func TestRestoreUndoesNothing(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	carol := testclient.New(t, "Carol", server.Link())
	alice.Befriend(carol)
	regretted := alice.Deliver(bob.ID, "regretted")
	bob.Deliver(alice.ID, "read later")
	carol.Deliver(alice.ID, "from Carol")
	alice.Expect(bob.ID, "regretted", "read later")
	alice.Expect(carol.ID, "from Carol")
	path, _ := backUp(t, alice)

	sure(alice.Delete(ctx, regretted))
	alice.Must(alice.MarkRead(ctx, sure(alice.Chat(ctx, bob.ID)).Last.ID))
	alice.Must(alice.Block(ctx, bob.ID))
	alice.Must(alice.RemoveContact(ctx, carol.ID))
	if got := sure(alice.Restore(ctx, path, client.BackupOptions{})); got.Added != 0 {
		t.Errorf("restored %+v", got)
	}
	alice.Expect(bob.ID, "read later")
	if contacts, unread := sure(alice.Contacts(ctx)), unreadOf(alice, t); len(contacts) != 0 || unread.Total != 1 {
		t.Errorf("contacts = %+v, unread = %+v", contacts, unread)
	}
}

func TestInterruptedRestoreGoesOnAcrossOwners(t *testing.T) {
	t.Parallel()
	ctx, server := testclient.Context(t), testnet.Relay(t)
	alice := testclient.New(t, "Alice", server.Link())
	plantHistory(alice, alice.ID, 900)
	want := alice.Texts(alice.ID)
	path, phrase := backUp(t, alice)
	alice.Stop()

	again := testclient.Create(t, client.Setup{Phrase: phrase, Link: server.Link()})
	again.Say(again.ID, "newer")
	guest := sure(client.Open(ctx, again.Options))
	defer guest.Close()
	stopping, stop := context.WithCancel(ctx)
	_, err := guest.Restore(stopping, path, client.BackupOptions{Progress: func(p client.BackupProgress) {
		if !p.Checking && p.Done > 0 {
			stop()
		}
	}})
	if got := len(again.Texts(again.ID)); err != context.Canceled || got < 2 || got > 900 { //nolint:errorlint // a context's error is returned as it is
		t.Fatalf("%v after %d messages", err, got)
	}
	var last client.BackupProgress
	sure(guest.Restore(ctx, path, client.BackupOptions{Progress: func(p client.BackupProgress) {
		if last = p; !p.Checking && p.Done > 300 {
			again.Stop()
		}
	}}))
	if last != (client.BackupProgress{Done: 900, Total: 900}) {
		t.Errorf("the last progress was %+v", last)
	}
	again.Open()
	again.Expect(again.ID, append(want, "newer")...)
}

func TestDamagedBackupChangesNothing(t *testing.T) {
	t.Parallel()
	ctx, server := testclient.Context(t), testnet.Relay(t)
	alice := testclient.New(t, "Alice", server.Link())
	plantHistory(alice, alice.ID, 3000)
	path, phrase := backUp(t, alice)
	others, _ := backUp(t, testclient.New(t, "Bob", server.Link()))
	alice.Stop()
	again := testclient.Create(t, client.Setup{Phrase: phrase, Link: server.Link()})
	again.Open(offline)
	cursor, whole := sure(again.Cursor(ctx)), sure(os.ReadFile(path))
	const chunk = 64<<10 + 16
	header := bytes.Index(whole, []byte("\n--- ")) + 49 + 16
	if len(whole) < header+chunk {
		t.Fatalf("%d bytes are too few to be cut between chunks", len(whole))
	}
	flip := func(at int) []byte { return slices.Concat(whole[:at], []byte{whole[at] ^ 1}, whole[at+1:]) }
	pages := pagesOf(t, path, phrase)

	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":            {nil, "not a Godwit backup"},
		"text":             {[]byte("hello\n"), "not a Godwit backup"},
		"cut in header":    {whole[:40], "cut off"},
		"cut at a chunk":   {whole[:header+chunk], "cut off"},
		"last byte gone":   {whole[:len(whole)-1], "cut off"},
		"first chunk":      {flip(header + 10), "altered"},
		"last chunk":       {flip(len(whole) - 20), "altered"},
		"added to":         {append(slices.Clone(whole), 0), "altered"},
		"another account":  {sure(os.ReadFile(others)), "another account"},
		"without its end":  {sealed(phrase, pages[:len(pages)-1]), "cut off"},
		"without a header": {sealed(phrase, pages[1:]), "altered"},
		"newer":            {sealed(phrase, []string{`{"format":2}`}), "newer Godwit"},
		"unstamped":        {sealed(phrase, []string{`{}`}), "unreadable"},
	} {
		file := filepath.Join(t.TempDir(), "file")
		again.Must(os.WriteFile(file, c.file, 0o600))
		if _, err := again.Restore(ctx, file, client.BackupOptions{}); client.ErrorCode(err) == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", name, err, c.want)
		}
		dir := filepath.Join(t.TempDir(), "new")
		_, _, err := client.Recover(ctx, client.Options{Dir: dir}, client.Setup{Phrase: phrase, Link: server.Link()}, client.Recovery{Path: file})
		if _, missing := os.Stat(dir); err == nil || missing == nil {
			t.Errorf("%s: recovery gave %v, and left a folder: %v", name, err, missing == nil)
		}
	}
	_, err := again.Restore(ctx, t.TempDir(), client.BackupOptions{})
	wantError(t, err, client.CodeBadInput, "is not a file")
	_, err = again.Restore(ctx, path+".missing", client.BackupOptions{})
	wantError(t, err, client.CodeBadInput, "cannot be read")
	if now := sure(again.Cursor(ctx)); now != cursor || len(again.Texts(again.ID)) != 0 {
		t.Errorf("the profile has changed: cursor %d, and was %d", now, cursor)
	}
}

// pagesOf opens a backup as the manual says that anybody with the phrase can.
func pagesOf(t *testing.T, path, phrase string) []string {
	t.Helper()
	packed := sure(age.Decrypt(bytes.NewReader(sure(os.ReadFile(path))), sure(age.NewScryptIdentity(phrase))))
	return strings.Split(strings.TrimSuffix(string(sure(io.ReadAll(sure(gzip.NewReader(packed))))), "\n"), "\n")
}

func sealed(phrase string, pages []string) []byte {
	var file bytes.Buffer
	recipient := sure(age.NewScryptRecipient(phrase))
	recipient.SetWorkFactor(1)
	w := sure(age.Encrypt(&file, recipient))
	packed := gzip.NewWriter(w)
	sure(io.WriteString(packed, strings.Join(pages, "\n")+"\n"))
	sure(0, protocol.First(packed.Close(), w.Close()))
	return file.Bytes()
}

func TestBackupNeverClonesADevice(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	alice.Deliver(bob.ID, "kept")
	alice.Open(offline)
	alice.Say(bob.ID, "never sent")
	sure(alice.SetDisappearing(ctx, bob.ID, time.Hour))
	alice.Say(bob.ID, "fleeting")
	path, phrase := backUp(t, alice)
	plain := strings.Join(pagesOf(t, path, phrase), "\n")
	inStore(alice, func(store *profile.Store) {
		self := sure(account.Load(store, time.Now))
		for _, secret := range []string{
			string(protocol.MustEncode(self.SigningSeed)), string(protocol.MustEncode(self.EncryptionKey)), phrase, "fleeting",
		} {
			if strings.Contains(plain, secret) {
				t.Errorf("the backup holds %s", secret)
			}
		}
	})

	again := recoverWithBackup(t, path, phrase, server.Link())
	unsent := slices.DeleteFunc(again.History(bob.ID), func(m client.Message) bool { return m.Text != "never sent" })
	if len(unsent) != 1 || unsent[0].State != client.Failed || !unsent[0].MayHaveArrived {
		t.Fatalf("the queued message came back as %+v", unsent)
	}
	again.Deliver(bob.ID, "new")
	bob.Expect(alice.ID, "kept", "new")
	sure(again.Retry(ctx, unsent[0].ID))
	bob.Expect(alice.ID, "kept", "new", "never sent")
}

func TestAttachmentsAfterRecovery(t *testing.T) {
	server, alice, bob := pair(t)
	ctx, file := testclient.Context(t), filepath.Join(t.TempDir(), "notes.txt")
	alice.Must(os.WriteFile(file, []byte("hello"), 0o600))
	sent := sure(alice.SendFiles(ctx, bob.ID, client.Outgoing{Text: "uploaded"}, file))
	sure(alice.Wait(ctx, sent.ID, client.TargetAccepted))
	alice.Open(offline)
	unsent := sure(alice.SendFiles(ctx, bob.ID, client.Outgoing{Text: "not uploaded"}, file))
	path, phrase := backUp(t, alice)
	alice.Stop()

	again := recoverWithBackup(t, path, phrase, server.Link())
	if content, err := again.ReadFile(ctx, sent.ID, 0); string(content) != "hello" {
		t.Errorf("the file came back as %q, %v", content, err)
	}
	// Its file was on the lost device alone. That must not hold up the chat.
	if retried, err := again.Retry(ctx, unsent.ID); err == nil {
		awaitState(again, t, retried.ID, client.Failed)
	}
	again.Deliver(bob.ID, "next")
	bob.Expect(alice.ID, "uploaded", "next")
}

func TestBackupGuardsFileAndPassphrase(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	alice := testclient.Create(t, client.Setup{Name: "Alice", Link: testnet.Relay(t).Link(), Passphrase: "open"})
	dir := t.TempDir()
	path := filepath.Join(dir, "backup")
	_, err := alice.Backup(ctx, path, client.BackupOptions{})
	wantError(t, err, client.CodePassphraseNeeded, "passphrase")

	alice.Must(alice.ChangePassphrase(ctx, "open", ""))
	alice.Must(os.WriteFile(path, []byte("precious"), 0o600))
	_, err = alice.Backup(ctx, path, client.BackupOptions{})
	wantError(t, err, client.CodeBadInput, "exists already")
	_, err = alice.Backup(ctx, filepath.Join(dir, "no", "such"), client.BackupOptions{})
	wantError(t, err, client.CodeBadInput, "cannot be written")
	stopping, stop := context.WithCancel(ctx)
	_, err = alice.Backup(stopping, path, client.BackupOptions{Overwrite: true, Progress: func(client.BackupProgress) { stop() }})
	if files := sure(os.ReadDir(dir)); err == nil || len(files) != 1 || string(sure(os.ReadFile(path))) != "precious" {
		t.Errorf("an interrupted backup gave %v, and left %v", err, files)
	}
	sure(alice.Backup(ctx, path, client.BackupOptions{Overwrite: true}))
	sure(alice.Restore(ctx, path, client.BackupOptions{}))
}

func TestChangingThePassphrase(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	alice.Say(alice.ID, "still here")
	typing := func(text string) testclient.Option {
		return func(o *client.Options) { o.Passphrase = func() (string, error) { return text, nil } }
	}
	alice.Must(alice.ChangePassphrase(ctx, "", "first"))
	wantError(t, alice.ChangePassphrase(ctx, "guess", "second"), client.CodeWrongPassphrase, "passphrase")
	alice.Must(alice.ChangePassphrase(ctx, "first", "caf\u00e9"))
	alice.Stop()
	typing("first")(&alice.Options)
	_, err := client.Open(ctx, alice.Options)
	wantError(t, err, client.CodeWrongPassphrase, "passphrase")
	alice.Open(typing("cafe\u0301"))
	alice.Must(alice.ChangePassphrase(ctx, "caf\u00e9", ""))
	alice.Open(func(o *client.Options) { o.Passphrase = nil })
	alice.Expect(alice.ID, "still here")
	if got := sure(alice.Account(ctx)).Protection; got != client.ByFileMode {
		t.Errorf("protection = %s", got)
	}
}
