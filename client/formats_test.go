package client_test

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// Each archive in testdata/formats holds what one version of Godwit stored: two profiles and their
// relay's folder, as a stop and as a kill leave them, and a backup of the first profile and of the relay.
// An archive is never changed or removed. A version that changes a format adds one.
var newArchive = flag.String("new-archive", "", "write testdata/formats/`NAME`.zip")

const (
	storedPassphrase = "correct horse"
	// storedPort is what the profiles know. Nothing listens there: see [stored].
	storedPort = 7443
)

// storedAt is when every archive was made, by the clocks of its parties.
var storedAt = time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)

// stored runs the parties in a folder at a time of their own, so that nothing in an archive ever
// expires, and leads the stored port to a free one.
type stored struct {
	dir     string
	offset  time.Duration
	address atomic.Value
}

func (s *stored) path(name string) string { return filepath.Join(s.dir, name) }
func (s *stored) now() time.Time          { return time.Now().Add(s.offset) }

type storedListener struct{ net.Listener }

func (storedListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: storedPort}
}

func (s *stored) relay(t testing.TB, folder string) *testnet.Server {
	return testnet.Relay(t, testnet.Clock(s.now), func(o *relay.Options) {
		o.DataDir, o.Listen = s.path(folder), storedListener{}.Addr().String()
		o.Hooks.Listen = func(network, address string) (net.Listener, error) {
			listener, err := net.Listen(network, "127.0.0.1:0")
			if err != nil || address != o.Listen {
				return listener, err
			}
			s.address.Store(listener.Addr().String())
			return storedListener{listener}, nil
		}
	})
}

func (s *stored) profile(folder string) testclient.Option {
	return func(o *client.Options) {
		o.Dir, o.Hooks.Now = s.path(folder), s.now
		o.Passphrase = func() (string, error) { return storedPassphrase, nil }
		o.Hooks.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, s.address.Load().(string))
		}
	}
}

func (s *stored) open(t *testing.T, folder string, opts ...testclient.Option) *testclient.User {
	options := testclient.Options(t, folder, append(opts, s.profile(folder))...)
	return testclient.Adopt(t, sure(client.Open(testclient.Context(t), options)), options)
}

func TestWriteArchive(t *testing.T) {
	if *newArchive == "" {
		t.Skip("-new-archive is not given")
	}
	s, ctx := &stored{dir: t.TempDir(), offset: time.Until(storedAt)}, testclient.Context(t)
	server := s.relay(t, "relay")
	alice := testclient.Create(t, client.Setup{Name: "Alice", Link: server.Link(), Passphrase: storedPassphrase}, s.profile("alice"))
	bob := testclient.New(t, "Bob", server.Link(), s.profile("bob"))
	alice.Befriend(bob)
	alice.Must(alice.SetAlias(ctx, bob.ID, "Bobby"))
	alice.Must(alice.Organize(ctx, bob.ID, client.Organizing{Pinned: new(true)}))

	first := sure(alice.Send(ctx, bob.ID, client.Outgoing{Text: "Café at nine?", Key: "first"}))
	bob.Expect(alice.ID, "Café at nine?")
	sure(bob.React(ctx, bob.History(alice.ID)[len(bob.History(alice.ID))-1].ID, "👍", true))
	notes := filepath.Join(t.TempDir(), "notes.txt")
	bob.Must(os.WriteFile(notes, []byte("two flat whites"), 0o600))
	sure(bob.SendFiles(ctx, alice.ID, client.Outgoing{Text: "The order"}, notes))
	alice.Expect(bob.ID, first.Text, "The order")

	group := sure(bob.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	sure(bob.InviteToGroup(ctx, group, client.GroupInviteOptions{Contact: alice.ID}))
	sure(alice.Accept(ctx, alice.AwaitRequest(bob.ID).ID))
	alice.Deliver(group, "in the group")
	bob.Expect(group, "in the group")
	channel := sure(bob.CreateChannel(ctx, client.NewChannel{Name: "news"}))
	sure(alice.FollowChannel(ctx, channel.Link))
	bob.Deliver(channel.ID, "first post")
	alice.Expect(channel.ID, "first post")
	alice.Must(alice.SaveDraft(ctx, bob.ID, client.Draft{Text: "half a thought"}))
	syncNow(alice, t)
	sure(alice.Backup(ctx, s.path("alice.backup"), client.BackupOptions{Passphrase: storedPassphrase}))
	alice.Must(os.WriteFile(s.path("alice.phrase"), []byte(sure(alice.Phrase(ctx, storedPassphrase))), 0o600))

	alice.Stop()
	bob.Deliver(alice.ID, "left on the relay")
	var dead atomic.Bool // so that his journal stays
	bob.Open(offline, func(o *client.Options) {
		o.Hooks.Commit = func() error { return protocol.Require(!dead.Load(), "killed") }
	})
	bob.Must(bob.SaveDraft(ctx, alice.ID, client.Draft{Text: "left"}))
	bob.Say(alice.ID, "left in the outbox")
	dead.Store(true)
	bob.Stop()
	alice.Must(relay.Backup(ctx, s.path("relay"), s.path("relay.backup")))
	killed := fstest.MapFS{}
	for _, name := range []string{"relay.db", "relay.db-journal"} {
		killed[name] = &fstest.MapFile{Data: sure(os.ReadFile(s.path("relay/" + name)))}
	}
	s.copyIn(t, "killed", killed)
	server.Stop()

	s.pack(t, "testdata/formats")
}

// pack writes the parties as a new archive in dir.
func (s *stored) pack(t *testing.T, dir string) {
	file := sure(os.OpenFile(filepath.Join(dir, *newArchive+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	archive := zip.NewWriter(file)
	if err := errors.Join(archive.AddFS(os.DirFS(s.dir)), archive.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
}

// archivesIn lists the archives in dir, of which there must be some.
func archivesIn(t *testing.T, dir string) []string {
	archives := sure(filepath.Glob(filepath.Join(dir, "*.zip")))
	if len(archives) == 0 {
		t.Fatal("there is no archive")
	}
	return archives
}

// copyIn fills a folder with files that only their owner can read.
func (s *stored) copyIn(t testing.TB, folder string, files fs.FS) {
	err := os.CopyFS(s.path(folder), files)
	if err == nil {
		err = filepath.WalkDir(s.path(folder), func(path string, entry fs.DirEntry, _ error) error {
			return os.Chmod(path, sure(entry.Info()).Mode()&0o700)
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// unpack returns an archive's parties, an hour after it was made.
func unpack(t testing.TB, path string) *stored {
	s := &stored{dir: t.TempDir(), offset: time.Until(storedAt.Add(time.Hour))}
	archive := sure(zip.OpenReader(path))
	defer archive.Close()
	s.copyIn(t, ".", archive)
	return s
}

// wantAlicesPast checks what both her profile and her backup hold, and returns her chats by name.
func wantAlicesPast(t *testing.T, alice *testclient.User) map[string]string {
	t.Helper()
	ctx, chats := testclient.Context(t), map[string]string{}
	for _, chat := range sure(alice.Chats(ctx, 0)) {
		chats[chat.Name] = chat.ID
	}
	if chat := sure(alice.Chat(ctx, chats["Bobby"])); !chat.Pinned || chat.Unread != 1 || chat.Draft.Text != "half a thought" {
		t.Errorf("the chat with Bob is %+v", chat)
	}
	alice.Expect(chats["Bobby"], "Café at nine?", "The order")
	alice.Expect(chats["crew"], "in the group")
	alice.Expect(chats["news"], "first post")
	hits := sure(alice.Search(ctx, client.Query{Words: "cafe"}))
	if len(hits) != 1 || len(hits[0].Message.Reactions) != 1 || hits[0].Message.Reactions[0].Emoji != "👍" {
		t.Errorf("the search found %+v", hits)
	}
	return chats
}

// wantLifeToGoOn takes up what was under way, and uses every key that was stored.
func wantLifeToGoOn(t *testing.T, s *stored) {
	ctx, alice := testclient.Context(t), s.open(t, "alice", offline)
	chats := wantAlicesPast(t, alice)
	alice.Open(online)
	bob := s.open(t, "bob")
	said := []string{"Café at nine?", "The order", "left on the relay", "left in the outbox"}
	alice.Expect(bob.ID, said...)
	sure(alice.Send(ctx, bob.ID, client.Outgoing{Text: said[0], Key: "first"})) // a repeat
	alice.Deliver(bob.ID, "still here")
	bob.Expect(alice.ID, append(said, "still here")...)

	history := alice.History(bob.ID)
	order := history[slices.IndexFunc(history, func(m client.Message) bool { return len(m.Files) > 0 })]
	if got := string(sure(alice.ReadFile(ctx, order.ID, 0))); got != "two flat whites" || !order.ForwardSecret {
		t.Errorf("%+v has the file %q", order, got)
	}
	bob.Deliver(chats["crew"], "again")
	alice.Expect(chats["crew"], "in the group", "again")
	bob.Deliver(chats["news"], "second post")
	alice.Expect(chats["news"], "first post", "second post")
	wantHealthy(t, alice)
	wantHealthy(t, bob)
}

func TestWhatEveryVersionStoredStillOpens(t *testing.T) {
	t.Parallel()
	for _, path := range archivesIn(t, "testdata/formats") {
		name := strings.TrimSuffix(filepath.Base(path), ".zip")
		for _, folder := range []string{"relay", "killed"} {
			t.Run(name+"/profiles and "+folder, func(t *testing.T) {
				t.Parallel()
				s := unpack(t, path)
				s.relay(t, folder)
				wantLifeToGoOn(t, s)
			})
		}
		t.Run(name+"/relay's backup", func(t *testing.T) {
			t.Parallel()
			s := unpack(t, path)
			if err := relay.Restore(t.Context(), s.path("restored"), s.path("relay.backup"), ""); err != nil {
				t.Fatal(err)
			}
			s.relay(t, "restored")
			wantLifeToGoOn(t, s)
		})
		t.Run(name+"/backup", func(t *testing.T) {
			t.Parallel()
			s := unpack(t, path)
			setup := client.Setup{Phrase: string(sure(os.ReadFile(s.path("alice.phrase")))), Link: s.relay(t, "relay").Link()}
			options := testclient.Options(t, "recovered", s.profile("recovered"))
			c, _, err := client.Recover(testclient.Context(t), options, setup, client.Recovery{Path: s.path("alice.backup")})
			if err != nil {
				t.Fatal(err)
			}
			alice := testclient.Adopt(t, c, options)
			bob := wantAlicesPast(t, alice)["Bobby"]
			alice.Deliver(bob, "back again")
		})
	}
}
