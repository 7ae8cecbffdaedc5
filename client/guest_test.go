package client_test

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/client"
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
