package ratchet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func without(capabilities ...string) testnet.Option {
	return func(o *relay.Options) { o.Hooks.Without = capabilities }
}

// protection returns the texts of a chat's post-quantum messages, and what is said of the chat. It leaves the client closed.
func protection(t *testing.T, u *testclient.User, chat string) (texts []string, s history.Secrecy) {
	t.Helper()
	takeOver(t, u, func(d device) {
		u.Must(d.Store.View(func(tx *profile.Tx) error {
			stored, _ := history.GetChat(tx, chat)
			for _, m := range history.Page(tx, stored, nil, true, 1000) {
				if m.PostQuantum {
					texts = append(texts, m.Text)
				}
			}
			s = d.Direct.Ratchet.Secrecy(tx, chat)
			return nil
		}))
	})
	slices.Sort(texts)
	return texts, s
}

func wantPostQuantum(t *testing.T, u *testclient.User, chat string, want ...string) {
	t.Helper()
	if got, _ := protection(t, u, chat); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%s has %q as post-quantum, want %q", u.Name, got, want)
	}
}

// forgetGivenKeys makes a device as one that was linked after the consent.
func forgetGivenKeys(d device) { d.user.Must(d.Store.Update(ratchet.ForgetGivenKeys)) }

func TestTheFirstMessageNeedsNobodyOnline(t *testing.T) {
	old := []testnet.Option{without(protocol.CapWholeKeys)}
	for name, c := range map[string]struct {
		hers, his      []testnet.Option
		given, drained bool
	}{
		"from the consent":              {old, old, true, true},
		"from a whole package":          {nil, nil, false, true},
		"from pieces":                   {old, old, false, false},
		"from pieces, through my relay": {old, nil, false, false},
		"from pieces, on theirs":        {nil, old, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, bob := testclient.New(t, "Alice", testnet.Relay(t, c.hers...).Link()), testclient.New(t, "Bob", testnet.Relay(t, c.his...).Link())
			alice.Befriend(bob)
			bob.Stop()
			if c.drained {
				takeOver(t, bob, func(d device) { d.replaceStock() })
			}
			if !c.given {
				takeOver(t, alice, forgetGivenKeys)
				alice.Open()
			}
			alice.Deliver(bob.ID, "first")
			wantPostQuantum(t, alice, bob.ID, "first")
			bob.Open()
			bob.Expect(alice.ID, "first")
			wantPostQuantum(t, bob, alice.ID, "first")
		})
	}
}

func TestAWholePackageGoesAlongInAMove(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	away := bob.Link("Away").AwaitHistory()
	away.Stop()
	next := testnet.Relay(t)
	bob.Must(bob.Move(testclient.Context(t), next.Link()))
	bob.Befriend(alice)
	alice.Deliver(bob.ID, "first")
	wantPostQuantum(t, alice, bob.ID, "first")
}

func TestWithheldKeysMeanWaiting(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t, without(protocol.CapWholeKeys))
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	takeOver(t, bob, func(d device) { d.replaceStock() }) // which leaves a package for Olm
	takeOver(t, alice, forgetGivenKeys)
	alice.Open()
	id := alice.Say(bob.ID, "never with less")
	wait.Until(t, "it says why", func() bool {
		m, err := alice.Message(t.Context(), id)
		return err == nil && m.State == client.Queued && strings.Contains(m.Reason, "post-quantum")
	})
	bob.Open()
	bob.Expect(alice.ID, "never with less")
	wantPostQuantum(t, bob, alice.ID, "never with less")
}

func TestAnEarlierCertificateChangesNothing(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	var cert protocol.Certificate
	var id protocol.DeviceID
	takeOver(t, bob, func(d device) { cert, id = d.State().Certificate, d.DeviceID })
	takeOver(t, alice, func(d device) {
		d.seal(bob.ID, "declared")
		for _, features := range [][]string{{protocol.FeatureRatchet}, nil} {
			cert.Features = features
			parcel := ratchet.Parcel{Entry: outbox.Entry{Chat: bob.ID}, To: protocol.Devices{id: cert}}
			if alice.Must(d.Direct.Ratchet.Prepare(t.Context(), &parcel)); !parcel.PostQuantum {
				t.Errorf("a certificate with %q gets the weaker form", features)
			}
		}
	})
}

func TestOneWeakBoxHoldsAChatBackUntilItsDeviceIsUpgraded(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	old := bob.Link("Old", released).AwaitHistory()
	old.Deliver(alice.ID, "from the old one")
	alice.Expect(bob.ID, "from the old one")
	alice.Deliver(bob.ID, "weak")
	for u, chat := range map[*testclient.User]string{alice: bob.ID, bob: alice.ID, old: alice.ID} {
		u.Expect(chat, "from the old one", "weak")
		if texts, s := protection(t, u, chat); texts != nil || !s.ForwardSecret || s.PostQuantum || !slices.Equal(s.HeldBackBy, []protocol.AccountID{protocol.AccountID(bob.ID)}) {
			t.Errorf("%s has %q as post-quantum, and %+v", u.Name, texts, s)
		}
	}
	alice.Open()
	bob.Open()
	old.Open(func(o *client.Options) { o.Hooks.Released = false })
	var last string
	for round := 0; ; round++ {
		last = fmt.Sprint("try ", round)
		alice.Deliver(bob.ID, last)
		wait.Until(t, "it arrives", func() bool { return slices.Contains(old.Texts(alice.ID), last) })
		if _, s := protection(t, alice, bob.ID); s.PostQuantum && s.HeldBackBy == nil {
			break
		} else if round == 20 {
			t.Fatalf("the chat is still %+v", s)
		}
		alice.Open()
	}
	wantPostQuantum(t, old, alice.ID, last)
}

func TestWhatIsResentKeepsItsProtection(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	// All that had the encapsulation are lost, so the one that comes cannot be read.
	takeOver(t, alice, func(d device) { d.send(d.seal(bob.ID, numbered(6)...)[5]) })
	alice.Open()
	bob.Expect(alice.ID, numbered(6)...)
	wantPostQuantum(t, bob, alice.ID, numbered(6)...)
}

func TestARefusedWindowTakesNoKeyWithIt(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	takeOver(t, alice, func(d device) {
		window := make([]outbox.Entry, 32)
		alice.Must(d.Store.Update(func(tx *profile.Tx) (err error) {
			for i, text := range numbered(len(window)) {
				window[i] = outbox.Entry{ID: history.NewID(), Chat: bob.ID}
				err = protocol.First(err, d.Sending.Queue(tx, history.Message{ID: window[i].ID, Chat: bob.ID, Text: text}))
			}
			return err
		}))
		var requests []protocol.Doc
		for range 2 {
			requests = nil
			events := d.Direct.Seal(t.Context(), window)
			alice.Must(d.Store.Update(func(tx *profile.Tx) error {
				for _, ev := range events {
					attempt, err := ev.Seal(tx)
					if err != nil {
						return err
					}
					requests = append(requests, attempt.Request)
				}
				return nil
			}))
		}
		d.send(requests...)
	})
	bob.Expect(alice.ID, numbered(32)...) // with Alice away, so nothing is resent
}

func TestAPlaceholderIsFilledOnlyInsideTheLayer(t *testing.T) {
	const typ = "example.secret"
	for name, c := range map[string]struct {
		opts []testclient.Option
		want []string
	}{"with it": {nil, []string{`"swordfish 2"`}}, "without": {[]testclient.Option{released}, nil}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, bob := pair(t, c.opts...)
			bob.Stop()
			fills := 0
			complete := func(d device) {
				d.Direct.Complete(typ, func(_ *profile.Tx, placeholder protocol.Doc) protocol.Doc {
					fills++
					return placeholder.With("secret", protocol.MustEncode(fmt.Sprint("swordfish ", fills)))
				})
			}
			takeOver(t, alice, func(d device) { // the first sending is lost
				complete(d)
				entry := outbox.Entry{ID: history.NewID(), Chat: bob.ID, Quiet: true, Content: protocol.Doc(`{"$type":"` + typ + `"}`)}
				ev := d.Direct.Seal(t.Context(), []outbox.Entry{entry})[0]
				alice.Must(d.Store.Update(func(tx *profile.Tx) error {
					_, err := ev.Seal(tx)
					return err
				}))
				d.send(d.seal(bob.ID, "next")...)
			})
			if text := rob(t, alice).Text; strings.Contains(text, "swordfish") || !strings.Contains(text, typ) {
				t.Error("more or less than the placeholder is stored")
			}
			var got []string
			read := func(d device) {
				d.Inbox.Handle(typ, func(_ *profile.Tx, in inbox.Incoming) error {
					got = append(got, string(in.Content.Get("secret")))
					return nil
				})
				bob.Must(d.Inbox.Fetch(t.Context(), d.home))
				d.Direct.Ratchet.Sync(t.Context())
			}
			takeOver(t, bob, read)
			takeOver(t, alice, func(d device) {
				complete(d)
				alice.Must(d.Inbox.Fetch(t.Context(), d.home))
				ctx, stop := context.WithCancel(t.Context())
				var sender sync.WaitGroup
				sender.Go(func() { d.Outbox.Run(ctx) })
				defer sender.Wait()
				defer stop()
				wait.Until(t, "it is resent", func() bool {
					entries, err := profile.Read(d.Store, outbox.List)
					return err == nil && len(entries) == 0
				})
			})
			if takeOver(t, bob, read); !slices.Equal(got, c.want) {
				t.Errorf("Bob got %q, want %q", got, c.want)
			}
		})
	}
}

func TestASharedKeyIsReplacedAndErasedAfterItsUse(t *testing.T) {
	t.Parallel()
	alice, bob, _, forward := laterPair(t)
	before := rob(t, bob)
	takeOver(t, alice, func(d device) {
		forgetGivenKeys(d)
		d.send(d.seal(bob.ID, "swordfish")...)
	})
	bob.Open()
	bob.Expect(alice.ID, "swordfish")
	traffic := record(t, bob)
	readable := func() int {
		got, _ := traffic.readable(rob(t, bob).With(before.OnlyX25519()))
		return got
	}
	if readable() != 1 {
		t.Fatal("the shared key opens nothing, so this test shows nothing")
	}
	forward(13 * time.Hour)
	takeOver(t, bob, func(d device) { bob.Must(d.Direct.Ratchet.PublishKeyPackages(t.Context())) })
	forward(25 * time.Hour)
	wait.Until(t, "it is erased", func() bool {
		bob.Open()
		_, err := bob.Sync(t.Context())
		bob.Must(err)
		return readable() == 0
	})
}
