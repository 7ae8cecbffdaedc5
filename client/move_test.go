package client_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// apart returns two contacts, each on a relay of their own.
func apart(t *testing.T, opts ...testnet.Option) (hers, his *testnet.Server, alice, bob *testclient.User) {
	t.Helper()
	t.Parallel()
	hers, his = testnet.Relay(t, opts...), testnet.Relay(t, opts...)
	alice, bob = testclient.New(t, "Alice", hers.Link()), testclient.New(t, "Bob", his.Link())
	alice.Befriend(bob)
	return hers, his, alice, bob
}

func move(u *testclient.User, t *testing.T, link string) {
	t.Helper()
	u.Must(u.Move(testclient.Context(t), link))
	u.Must(u.WaitMove(testclient.Context(t)))
}

func wantHome(u *testclient.User, t *testing.T, home *testnet.Server) {
	t.Helper()
	if account, err := u.Account(t.Context()); err != nil || account.Home.ID != string(home.ID()) {
		t.Fatalf("%s lives on %+v, not on %s (%v)", u.Name, account.Home, home.ID(), err)
	}
}

// from returns what one side said in a chat.
func from(u *testclient.User, chat string, mine bool) (texts []string) {
	for _, m := range u.History(chat) {
		if m.Notice == "" && m.Mine == mine {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// wantInStep waits until each has received all that the other wrote, and demands that it is exactly that.
func wantInStep(t *testing.T, a, b *testclient.User) {
	t.Helper()
	for _, pair := range [][2]*testclient.User{{a, b}, {b, a}} {
		writer, reader := pair[0], pair[1]
		want := from(writer, reader.ID, true)
		func() {
			defer func() {
				if got := from(reader, writer.ID, false); fmt.Sprint(got) != fmt.Sprint(want) {
					outbox, _ := writer.Outbox(t.Context())
					back, _ := reader.Outbox(t.Context())
					t.Fatalf("%s has %q, want %q; the outboxes are %+v and %+v", reader.Name, got, want, outbox, back)
				}
			}()
			wait.Until(t, "all is delivered", func() bool {
				outbox, _ := writer.Outbox(t.Context())
				return len(outbox) == 0 && len(from(reader, writer.ID, false)) >= len(want)
			})
		}()
	}
}

func exchange(t *testing.T, a, b *testclient.User, text string) {
	t.Helper()
	a.Say(b.ID, text)
	b.Say(a.ID, text)
	wantInStep(t, a, b)
}

// stopAt makes a step of the account machine, or its commit, fail for good. It returns a channel
// that is closed when that is first reached.
func stopAt(u *testclient.User, step string) <-chan struct{} {
	reached := make(chan struct{})
	once := sync.OnceFunc(func() { close(reached) })
	u.Open(func(o *client.Options) {
		o.Hooks.Step = func(name string) error {
			if name != step {
				return nil
			}
			once()
			return errors.New("stopped by the test")
		}
	})
	return reached
}

func freely(o *client.Options) { o.Hooks.Step, o.Hooks.Commit = nil, nil }

func TestTwoNewcomersOnEmbeddedRelays(t *testing.T) {
	t.Parallel()
	alice, bob := testclient.New(t, "Alice", ""), testclient.New(t, "Bob", "")
	alice.Befriend(bob)
	exchange(t, alice, bob, "hello")

	// Her relay is given nothing that it cannot pass on, as it stops when she does.
	bob.Stop()
	alice.Open()
	id := alice.Say(bob.ID, "while he is away")
	if syncNow(alice, t); receiptOf(alice, t, id).State != client.Queued || !strings.HasPrefix(receiptOf(alice, t, id).Reason, "Bob cannot be reached") {
		t.Errorf("got %+v", receiptOf(alice, t, id))
	}
	bob.Open()
	wantInStep(t, alice, bob)
}

func TestAnUndiallableRelayAndAPublicOne(t *testing.T) {
	t.Parallel()
	for _, publicInvites := range []bool{true, false} {
		t.Run(fmt.Sprint("the public side invites ", publicInvites), func(t *testing.T) {
			t.Parallel()
			// The address leads to loopback, by a pretend dialer. A public relay never dials loopback itself.
			var internet fakenet.Net
			internet.Add("public", netip.MustParseAddr("11.0.0.1"))
			guarded := func(o *relay.Options) { o.Hooks.Guard = internet.Guard() }
			dialling := func(o *client.Options) { o.Hooks.Dial, o.StartRelay = internet.Dial, nil }
			public := testnet.Relay(t, guarded, func(o *relay.Options) { o.Advertise = []string{"11.0.0.1"} })
			alice, bob := testclient.New(t, "Alice", public.Link(), dialling), testclient.New(t, "Bob", testnet.Relay(t, guarded).Link(), dialling)
			if publicInvites {
				alice.Befriend(bob)
			} else {
				add(alice, t, bob.InviteLink(), "")
				wait.Until(t, "Bob's relay has called back, and he has the request", func() bool { return len(requestsOf(bob, t)) == 1 })
				_, err := bob.Accept(t.Context(), alice.ID)
				bob.Must(err)
			}
			exchange(t, alice, bob, "hello")
		})
	}
}

func TestAMoveKilledAtEachStep(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"drain", "stage", "publish", "sign-in", "profile", "tell", "catch-up"} {
		for _, point := range []string{step, step + "-done"} {
			t.Run(point, func(t *testing.T) {
				_, _, alice, bob := apart(t)
				target := testnet.Relay(t)
				reached := stopAt(alice, point)
				talk := func(when string) {
					for i := range 4 {
						alice.Say(bob.ID, fmt.Sprint(when, i))
						bob.Say(alice.ID, fmt.Sprint(when, i))
					}
				}
				talk("before")
				alice.Must(alice.Move(testclient.Context(t), target.Link()))
				talk("during")
				<-reached
				talk("stuck")
				alice.Stop()
				bob.Say(alice.ID, "while she is down")
				alice.Open(freely)
				talk("resuming")
				alice.Must(alice.WaitMove(testclient.Context(t)))
				wantHome(alice, t, target)
				exchange(t, alice, bob, "after")
			})
		}
	}
}

func TestMovingFromADeadRelay(t *testing.T) {
	hers, _, alice, bob := apart(t)
	exchange(t, alice, bob, "before")
	hers.Stop()
	alice.AwaitStatus(isOffline)
	alice.Say(bob.ID, "queued here")
	awaitState(bob, t, bob.Say(alice.ID, "queued at his relay"), client.RelayAccepted)
	target := testnet.Relay(t)
	move(alice, t, target.Link())
	wantHome(alice, t, target)
	exchange(t, alice, bob, "after")
}

func TestMovingWhileTheContactsRelayIsOff(t *testing.T) {
	hers, his, alice, bob := apart(t)
	his.Stop()
	bob.AwaitStatus(isOffline)
	bob.Say(alice.ID, "queued")
	move(alice, t, testnet.Relay(t).Link())
	alice.Say(bob.ID, "from the new relay")
	hers.Stop()
	his.Start()
	exchange(t, alice, bob, "after")
}

func TestMovingBack(t *testing.T) {
	hers, _, alice, bob := apart(t)
	exchange(t, alice, bob, "first home")
	move(alice, t, client.Embedded)
	exchange(t, alice, bob, "embedded")
	known, err := alice.Relays(t.Context())
	alice.Must(err)
	move(alice, t, known[0].Link) // which has no token
	wantHome(alice, t, hers)
	exchange(t, alice, bob, "back")
	alice.Open()
	move(alice, t, hers.Link())
	if status := alice.AwaitStatus(isOnline); status.Move != nil {
		t.Errorf("moving to the present home did %+v", status.Move)
	}
}

func TestABadTargetChangesNothing(t *testing.T) {
	hers, his, alice, bob := apart(t)
	down, full := testnet.Relay(t), testnet.Relay(t, testnet.MaxAccounts(1))
	down.Stop()
	testclient.New(t, "Carol", full.Link())
	altered := func(edit func(*link.Relay)) string {
		l, err := link.ParseRelay(his.Link(), "")
		alice.Must(err)
		edit(&l)
		return l.String()
	}
	for _, c := range []struct{ link, code, text string }{
		{down.Link(), client.CodeUnreachable, "no relay is running"},
		{full.Link(), client.CodeRefused, "is full"},
		{testnet.Relay(t, testnet.Registration("closed")).Link(), client.CodeRefused, "closed"},
		{altered(func(l *link.Relay) { l.Token = nil }), client.CodeRefused, "only with a link"},
		{altered(func(l *link.Relay) { l.Token = protocol.Random(len(l.Token)) }), client.CodeRefused, "no longer admits"},
		{altered(func(l *link.Relay) { l.Network = protocol.PublicNetwork }), client.CodeBadLink, "public Meshline network"},
		{altered(func(l *link.Relay) { l.Endpoint = full.Endpoint() }), client.CodeBadRelay, "not the relay that the link names"},
		{bob.InviteLink(), client.CodeBadLink, "this is a contact invite"},
	} {
		wantError(t, alice.Move(testclient.Context(t), c.link), c.code, c.text)
	}
	if wantHome(alice, t, hers); alice.AwaitStatus(isOnline).Move != nil {
		t.Error("a move was started")
	}
}

func TestAStuckMoveStopsNoMessagesAndCanBeAbandoned(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"stage", "publish-done"} { // in the second, the target has the account unheard
		t.Run(point, func(t *testing.T) {
			hers, his, alice, bob := apart(t)
			reached := stopAt(alice, point)
			alice.Must(alice.Move(testclient.Context(t), testnet.Relay(t).Link()))
			<-reached
			wantError(t, alice.Move(testclient.Context(t), his.Link()), client.CodeNotAllowed, "not finished")
			if point == "stage" {
				exchange(t, alice, bob, "while stuck")
			}
			alice.Open(freely, offline)
			alice.Must(alice.AbandonMove(t.Context()))
			alice.Open(online)
			alice.Must(alice.WaitMove(testclient.Context(t)))
			wantHome(alice, t, hers)
			exchange(t, alice, bob, "after")
		})
	}
}

func recovered(t *testing.T, of *testclient.User, link string) *testclient.User {
	t.Helper()
	phrase, err := of.Phrase(t.Context(), "")
	of.Must(err)
	return testclient.Create(t, client.Setup{Phrase: phrase, Link: link})
}

func TestAMoveStopsIfTheAccountHasGoneElsewhere(t *testing.T) {
	_, his, alice, _ := apart(t)
	reached := stopAt(alice, "stage")
	alice.Must(alice.Move(testclient.Context(t), his.Link()))
	<-reached
	third := testnet.Relay(t, func(o *relay.Options) { o.Peers = []string{his.Link()} })
	wait.Until(t, "the relays are connected", func() bool { return third.Status().Peers > 0 })
	recovered(t, alice, third.Link())
	alice.Open(freely)
	wantError(t, alice.WaitMove(testclient.Context(t)), client.CodeRefused, "third relay")
	alice.Must(alice.ResumeMove(t.Context()))
	alice.Must(alice.WaitMove(testclient.Context(t)))
	wantHome(alice, t, his)
}

func TestRecoveringFromThePhraseAlone(t *testing.T) {
	t.Parallel()
	for _, elsewhere := range []bool{false, true} {
		t.Run(fmt.Sprint("elsewhere ", elsewhere), func(t *testing.T) {
			hers, _, lost, bob := apart(t)
			home := hers
			if syncNow(lost, t); elsewhere {
				hers.Stop()
				home = testnet.Relay(t)
			}
			alice := recovered(t, lost, home.Link())
			if account, _ := alice.Account(t.Context()); alice.ID != lost.ID || !elsewhere && account.Name != "Alice" {
				t.Errorf("got %+v", account)
			}
			if _, err := lost.Sync(testclient.Context(t)); err == nil {
				t.Error("the lost device can still sync")
			}

			if elsewhere { // the list of contacts went with her relay
				add(alice, t, bob.InviteLink(), "")
			}
			alice.AwaitContact(bob.ID)
			exchange(t, alice, bob, "again")
			if !hasNotice(bob, alice.ID, client.NoticeDevice) {
				t.Error("Bob was not told of the new device")
			}
		})
	}
}

func TestCertificatesAndRoutesRenewThemselves(t *testing.T) {
	now, forward := jump()
	server, alice, bob := pair(t, testnet.Clock(now))
	for _, days := range []time.Duration{300, 300, 500} { // the last is past expiry
		alice.Stop()
		bob.Stop()
		server.Stop()
		forward(days * 24 * time.Hour)
		server.Start()
		alice.Open(withClock(now))
		bob.Open(withClock(now))
		exchange(t, alice, bob, fmt.Sprint(int(days), " days on"))
		alice.Must(alice.WaitMove(testclient.Context(t)))
		bob.Must(bob.WaitMove(testclient.Context(t)))
	}
}

func TestARetiringRelaySendsItsUsersOn(t *testing.T) {
	hers, _, alice, bob := apart(t)
	next := testnet.Relay(t)
	alice.Must(relay.Retire(t.Context(), hers.Dir(), next.Link()))
	move(alice, t, alice.AwaitStatus(func(s client.Status) bool { return s.RetireTo != "" }).RetireTo)
	wantHome(alice, t, next)
	alice.AwaitStatus(func(s client.Status) bool { return s.RetireTo == "" && s.Move.Done() })
	exchange(t, alice, bob, "after")
}
