package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func join(t *testing.T, options client.Options, opts ...testclient.Option) (*client.Client, error) {
	for _, opt := range opts {
		opt(&options)
	}
	c, err := client.Open(testclient.Context(t), options)
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

func screen(o *client.Options) { o.Screen = true }

func TestScreensJoinAndLeave(t *testing.T) {
	_, alice, bob := pair(t)
	first, err := join(t, alice.Options, screen)
	alice.Must(err)
	_, err = join(t, alice.Options, screen)
	alice.Must(err)
	if owner, ok := client.Running(t.Context(), alice.Options.Dir); !ok || owner.Screen || owner.PID != os.Getpid() {
		t.Errorf("the owner is %+v, %v", owner, ok)
	}
	if stays, err := first.StaysOn(t.Context()); err != nil || !stays {
		t.Errorf("stays on: %v, %v", stays, err)
	}

	alice.Deliver(bob.ID, "as a guest")
	if chats, err := first.Chats(t.Context(), 1); err != nil || chats[0].Last.Text != "as a guest" {
		t.Errorf("the screen has %+v, %v", chats, err)
	}
	_, err = alice.FindChat(t.Context(), "nobody")
	wantError(t, err, client.CodeNotFound, "no chat is called")
	alice.Must(first.Close())
	bob.Deliver(alice.ID, "to the owner again")
	alice.Expect(bob.ID, "as a guest", "to the owner again")
}

func TestManyAtOnceWithNothingRunning(t *testing.T) {
	_, alice, bob := pair(t)
	alice.Stop()
	var want []string
	var senders sync.WaitGroup
	for i := range 20 {
		text := fmt.Sprintf("%02d", i)
		want = append(want, text)
		senders.Go(func() {
			c, err := join(t, alice.Options, offline)
			if err != nil {
				t.Error(err)
				return
			}
			defer c.Close()
			m, err := c.Send(t.Context(), bob.ID, client.Outgoing{Text: text})
			if err == nil {
				_, err = c.Wait(testclient.Context(t), m.ID, client.TargetAccepted)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	syncNow(bob, t)
	if got := slices.Sorted(slices.Values(bob.Texts(alice.ID))); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestThePhraseNeedsThePassphraseEvenForAGuest(t *testing.T) {
	t.Parallel()
	alice := testclient.Create(t, client.Setup{Name: "Alice", Link: testnet.Relay(t).Link(), Passphrase: "open sesame"})
	guest, err := join(t, alice.Options, offline)
	alice.Must(err)
	_, err = guest.Phrase(t.Context(), "")
	wantError(t, err, client.CodePassphraseNeeded, "passphrase")
	_, err = guest.Phrase(t.Context(), "Open sesame")
	wantError(t, err, client.CodeWrongPassphrase, "passphrase")
	if phrase, err := guest.Phrase(t.Context(), "open sesame"); err != nil || client.CheckPhrase(phrase) != nil {
		t.Errorf("got %v", err)
	}
	alice.Stop()
	_, err = guest.Chats(t.Context(), 0)
	wantError(t, err, client.CodePassphraseNeeded, "passphrase")
}

func TestScreensDisturbNoConnectionAndNoRelay(t *testing.T) {
	t.Parallel()
	var dials, starts atomic.Int32
	count := func(o *client.Options) {
		o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		o.StartRelay = func(dir string, lan bool) (client.EmbeddedRelay, error) {
			starts.Add(1)
			return relay.Embed(dir, lan)
		}
	}
	for _, link := range []string{"", testnet.Relay(t).Link()} {
		alice := testclient.New(t, "Alice", link, count)
		alice.AwaitStatus(isOnline)
		syncNow(alice, t)
		dialled, started := dials.Load(), starts.Load()
		for range 3 {
			c, err := join(t, alice.Options, count, screen)
			alice.Must(err)
			_, err = c.Sync(testclient.Context(t))
			alice.Must(errors.Join(err, c.Close()))
		}
		syncNow(alice, t)
		if dials.Load() != dialled || starts.Load() != started {
			t.Errorf("%d more connections and %d more relays", dials.Load()-dialled, starts.Load()-started)
		}
		alice.Stop()
	}
}

func TestAScreenTakesTheProfileFromAShortCommand(t *testing.T) {
	alice := stopped(t)
	command, err := join(t, alice.Options, offline)
	alice.Must(err)
	c, err := join(t, alice.Options, screen)
	alice.Must(err)
	_, err = command.Chats(t.Context(), 0)
	alice.Must(err)
	stays, err := c.StaysOn(t.Context())
	if owner, _ := client.Running(t.Context(), alice.Options.Dir); !owner.Screen || stays || err != nil {
		t.Errorf("the owner is %+v; stays on: %v, %v", owner, stays, err)
	}
	_, err = join(t, alice.Options, screen, func(o *client.Options) { o.Proxy = "127.0.0.1:1" })
	wantError(t, err, client.CodeNotAllowed, "proxy")
}

func TestAGuestScreenTakesOverWithNoPrompt(t *testing.T) {
	t.Parallel()
	alice := testclient.Create(t, client.Setup{Name: "Alice", Link: testnet.Relay(t).Link(), Passphrase: "open sesame"})
	prompts := 0
	c, err := join(t, alice.Options, screen, offline, func(o *client.Options) {
		o.Passphrase = func() (string, error) { prompts++; return "open sesame", nil }
	})
	alice.Must(err)
	alice.Must(c.ChangePassphrase(t.Context(), "open sesame", "another"))
	alice.Stop()
	if _, err := c.Chats(t.Context(), 0); err != nil || prompts != 1 {
		t.Errorf("got %v after %d prompts", err, prompts)
	}
}

func TestAGuestSendsAndSavesFiles(t *testing.T) {
	_, alice, bob := pair(t)
	guest, err := join(t, alice.Options, offline)
	alice.Must(err)
	contents, dir := []string{strings.Repeat("large\xff", 1<<17), "small"}, t.TempDir()
	var paths []string
	for i, content := range contents {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		alice.Must(os.WriteFile(paths[i], []byte(content), 0o600))
	}
	_, err = guest.SendFiles(t.Context(), bob.ID, client.Outgoing{}, paths[1], paths[1], paths[0])
	wantError(t, err, client.CodeBadInput, "same content")
	m, err := guest.SendFiles(t.Context(), bob.ID, client.Outgoing{}, paths...)
	alice.Must(err)
	saved, err := guest.SaveFiles(t.Context(), m.ID, t.TempDir())
	alice.Must(err)
	for i, want := range contents {
		if got, _ := os.ReadFile(saved[i]); string(got) != want {
			t.Errorf("file %d has %d bytes", i, len(got))
		}
	}
}
