package client_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// shownIn returns those of the words that any file under dir has, in its name or its content.
func shownIn(t *testing.T, dir string, words []string) (shown []string) {
	t.Helper()
	var all []byte
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path) // a running profile's files come and go
			all = append(append(all, entry.Name()...), data...)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for _, word := range words {
		forms := []string{word, hex.EncodeToString([]byte(word))}
		for skip := range 3 {
			rest := word[skip:]
			forms = append(forms, base64.RawURLEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
		}
		if slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(all, []byte(form)) }) {
			shown = append(shown, word)
		}
	}
	return shown
}

// circle is a user with a passphrase who hosts a contact, a group, a channel and a file on her embedded relay.
type circle struct {
	host, friend   *testclient.User
	group, channel string
	// words are what her relay knows.
	words []string
}

func givePassphrase(text string) testclient.Option {
	return func(o *client.Options) { o.Passphrase = func() (string, error) { return text, nil } }
}

func newCircle(t *testing.T, opts ...testclient.Option) circle {
	ctx := testclient.Context(t)
	host := testclient.Create(t, client.Setup{Name: "Wilhelmina", Passphrase: storedPassphrase}, append(opts, givePassphrase(storedPassphrase))...)
	friend := testclient.New(t, "Bartholomew", "")
	host.Befriend(friend)
	group := sure(host.CreateGroup(ctx, client.NewGroup{Name: "Night shift crew"})).ID
	sure(host.InviteToGroup(ctx, group, client.GroupInviteOptions{Contact: friend.ID}))
	sure(friend.Accept(ctx, friend.AwaitRequest(host.ID).ID))
	friend.Deliver(group, "in the group")
	channel := sure(host.CreateChannel(ctx, client.NewChannel{Name: "Harbour gazette"}))
	host.Deliver(channel.ID, "The first issue")
	file := filepath.Join(t.TempDir(), "rota.txt")
	host.Must(os.WriteFile(file, []byte("Mondays"), 0o600))
	sure(host.SendFiles(ctx, friend.ID, client.Outgoing{Text: "The rota"}, file))
	friend.Expect(host.ID, "The rota")
	address := func(id string) string { return id[strings.LastIndex(id, ":")+1:] }
	return circle{host, friend, group, channel.ID, []string{
		host.Name, address(host.ID), address(friend.ID), "Night shift crew", "Harbour gazette", "The first issue",
	}}
}

func (c circle) wantNothingShown(t *testing.T, when string) {
	t.Helper()
	if shown := shownIn(t, c.host.Options.Dir, append([]string{c.friend.Name, "rota.txt"}, c.words...)); shown != nil {
		t.Errorf("%s, the profile's folder shows %q", when, shown)
	}
}

// wantRelayWhole uses what the relay has stored.
func (c circle) wantRelayWhole(t *testing.T) {
	t.Helper()
	c.host.Deliver(c.friend.ID, "still here")
	c.friend.Expect(c.host.ID, "The rota", "still here")
	for _, m := range c.friend.History(c.host.ID) {
		if len(m.Files) > 0 && string(sure(c.friend.ReadFile(testclient.Context(t), m.ID, 0))) != "Mondays" {
			t.Error("the file has changed")
		}
	}
	c.friend.Deliver(c.group, "again")
	c.host.Expect(c.group, "in the group", "again")
	c.host.Deliver(c.channel, "The second issue")
}

func TestAPlainRelaysFolderIsSealedAndGoesOn(t *testing.T) {
	t.Parallel()
	plain := filepath.Join(t.TempDir(), "relay") // for which no keys are lent
	c := newCircle(t, func(o *client.Options) {
		o.StartRelay = func(_ string, lan bool) (client.EmbeddedRelay, error) { return relay.Embed(plain, lan) }
	})
	c.host.Stop()
	if shown := shownIn(t, plain, c.words); !slices.Equal(shown, c.words) {
		t.Fatalf("a plain relay shows only %q", shown)
	}
	dir := c.host.Options.Dir
	c.host.Must(os.WriteFile(filepath.Join(plain, "partial-left"), []byte(c.host.Name), 0o600))
	c.host.Must(os.Rename(plain, filepath.Join(dir, "relay")))
	c.host.Must(os.Mkdir(filepath.Join(dir, "tor"), 0o700))
	c.host.Must(os.WriteFile(filepath.Join(dir, "tor", "state"), []byte("Guard in=bridges"), 0o600))
	c.words = append(c.words, "Guard in=bridges")

	c.host.Open(offline, func(o *client.Options) { o.StartRelay = nil })
	c.wantNothingShown(t, "once it has been opened")
	c.host.Open(online, func(o *client.Options) { o.StartRelay = testclient.Options(t, "").StartRelay })
	c.wantRelayWhole(t)
}

func TestNoFileOfAProfileShowsWhatItsRelayKnows(t *testing.T) {
	t.Parallel()
	c := newCircle(t)
	c.wantNothingShown(t, "while it runs")
	c.host.Stop()
	c.wantNothingShown(t, "after it has stopped")
	c.host.Open()
	c.wantRelayWhole(t)
}

func TestTheEmbeddedRelayOutlivesAChangeOfPassphrase(t *testing.T) {
	t.Parallel()
	for name, running := range map[string]bool{"running": true, "stopped": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCircle(t)
			start, dir := c.host.Options.StartRelay, filepath.Join(c.host.Options.Dir, "relay")
			before := embedding.KeysOf(dir)
			probe := before.Seal(nil, []byte("probe"))
			if !running {
				c.host.Open(offline, func(o *client.Options) { o.StartRelay = nil })
			}
			c.host.Must(c.host.ChangePassphrase(testclient.Context(t), storedPassphrase, "another"))
			c.host.Must(c.host.Reencrypt(testclient.Context(t)))
			c.host.Open(online, givePassphrase("another"), func(o *client.Options) { o.StartRelay = start })
			if _, err := embedding.KeysOf(dir).Open(nil, probe); err == nil {
				t.Fatal("the old key is still there")
			}
			c.wantRelayWhole(t)
		})
	}
}

func TestEveryVersionsRelayIsSealedWholeInAProfile(t *testing.T) {
	t.Parallel()
	content := func(t *testing.T, dir string) (items []relaystore.Item) {
		store := sure(relaystore.Open(filepath.Join(dir, "relay.db"), relaystore.Options{Sealer: embedding.KeysOf(dir)}))
		defer store.Close()
		for item, err := range relaystore.Items(t.Context(), store) {
			items = append(items, sure(item, err))
		}
		return items
	}
	for _, path := range sure(filepath.Glob("testdata/formats/*.zip")) {
		for _, folder := range []string{"relay", "killed"} {
			t.Run(filepath.Base(path)+"/"+folder, func(t *testing.T) {
				t.Parallel()
				s := unpack(t, path)
				s.copyIn(t, "alice/relay", os.DirFS(s.path(folder)))
				alice := s.open(t, "alice", offline)
				words := []string{sure(alice.Account(t.Context())).ID}
				if shownIn(t, s.path(folder), words) == nil || shownIn(t, s.path("alice"), words) != nil {
					t.Error("her ID should be in the plain folder, and only there")
				}
				if want := content(t, s.path(folder)); len(want) == 0 || !reflect.DeepEqual(content(t, s.path("alice/relay")), want) {
					t.Error("the content has changed")
				}
			})
		}
	}
}

// Each archive in testdata/formats/embedded is a profile with a group on its embedded relay.
func onStoredRelay(s *stored) testclient.Option {
	return func(o *client.Options) {
		s.profile("alice")(o)
		o.Hooks.Dial = nil
		o.StartRelay = func(dir string, lan bool) (client.EmbeddedRelay, error) {
			options := relay.Options{DataDir: dir}
			options.Hooks.Now = s.now
			return relay.EmbedHooked(options, lan)
		}
	}
}

func TestWriteEmbeddedArchive(t *testing.T) {
	if *newArchive == "" {
		t.Skip("-new-archive is not given")
	}
	s := &stored{dir: t.TempDir(), offset: time.Until(storedAt)}
	alice := testclient.Create(t, client.Setup{Name: "Alice", Passphrase: storedPassphrase}, onStoredRelay(s))
	alice.Deliver(sure(alice.CreateGroup(testclient.Context(t), client.NewGroup{Name: "crew"})).ID, "in the group")
	alice.Stop()
	s.pack(t, "testdata/formats/embedded")
}

func TestEveryVersionsEmbeddedRelayStillHosts(t *testing.T) {
	t.Parallel()
	for _, path := range archivesIn(t, "testdata/formats/embedded") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s := unpack(t, path)
			options := testclient.Options(t, "alice", onStoredRelay(s))
			alice := testclient.Adopt(t, sure(client.Open(testclient.Context(t), options)), options)
			chats := sure(alice.Chats(t.Context(), 0))
			crew := chats[slices.IndexFunc(chats, func(c client.Chat) bool { return c.Name == "crew" })].ID
			alice.Deliver(crew, "again")
			alice.Expect(crew, "in the group", "again")
			if shown := shownIn(t, s.dir, []string{alice.ID}); shown != nil {
				t.Errorf("the folder shows %q", shown)
			}
		})
	}
}
