package channels_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func openHost(t *testing.T) *testnet.Server {
	return testnet.Relay(t, func(o *relay.Options) { o.VisitorsCreate = true })
}

// hostedOn returns an owner and a moderator who live on home, with a channel on host.
func hostedOn(t *testing.T, host, home *testnet.Server, opts ...testclient.Option) (alice, bob member) {
	t.Helper()
	u := testclient.New(t, "Alice", home.Link(), opts...)
	info, err := u.CreateChannel(testclient.Context(t), client.NewChannel{Name: "News", Description: "About", Relay: host.Link()})
	u.Must(err)
	alice = member{u, t, info.ID}
	bob = alice.followedBy(testclient.New(t, "Bob", home.Link()))
	alice.promote(bob)
	return alice, bob
}

func (m member) moveTo(host *testnet.Server) {
	m.t.Helper()
	info, err := m.MoveChannel(testclient.Context(m.t), m.id, client.HostMove{Relay: host.Link()})
	if m.Must(err); info.Move != nil || info.ID != m.id || !strings.Contains(host.Endpoint(), info.Host) {
		m.t.Fatalf("after the move there is %+v", info)
	}
}

func (m member) follow(link string) {
	m.t.Helper()
	info, err := m.FollowChannel(testclient.Context(m.t), link)
	if m.Must(err); info.ID != m.id {
		m.t.Fatalf("the link has led %s to another chat", m.Name)
	}
}

// isOn waits until the channel is on host, and checks how many lines tell of moves.
func (m member) isOn(host *testnet.Server, moves int) {
	m.t.Helper()
	wait.Until(m.t, m.Name+" has followed", func() bool { return strings.Contains(host.Endpoint(), m.info().Host) })
	m.sync()
	lines := slices.DeleteFunc(m.History(m.id), func(e client.Message) bool {
		return e.Notice == "" || strings.Contains(e.Text, "created") || strings.Contains(e.Text, "made")
	})
	if info := m.info(); len(lines) != moves || info.Closed || info.Description != "About" || len(info.Writers) != 2 {
		m.t.Fatalf("%s has %+v, and the lines %+v", m.Name, info, lines)
	}
}

func TestMovedChannelIsTheSameChat(t *testing.T) {
	t.Parallel()
	ctx, old, home := testclient.Context(t), openHost(t), testnet.Relay(t)
	alice, bob := hostedOn(t, old, home)
	first := alice.info().Link
	carol := alice.followedBy(testclient.New(t, "Carol", home.Link()))
	away := alice.followedBy(testclient.New(t, "Away", home.Link()))
	one := alice.post("one")
	_, err := bob.Send(ctx, bob.id, client.Outgoing{Text: "two", ReplyTo: bob.find("one").ID})
	bob.Must(err)
	alice.find("two")
	alice.Must(errOf(alice.Delete(ctx, alice.post("regretted"))))
	bob.post("thre")
	bob.Must(errOf(bob.Edit(ctx, bob.find("thre").ID, "three")))
	alice.post("four")
	away.sees("one", "two", "three", "four")
	away.Stop()
	carol.sees("one", "two", "three", "four")
	carol.Must(carol.MarkRead(ctx, carol.find("three").ID))
	two := carol.find("two")

	_, err = bob.MoveChannel(ctx, bob.id, client.HostMove{})
	wantError(t, err, client.CodeRefused, "only the channel's owner")
	bob.Open(offline)
	bob.Say(bob.id, "queued")
	alice.moveTo(home)
	carol.isOn(home, 1)
	carol.sees("one", "two", "three", "four")
	carol.wantUnread(1, false)
	bob.sync()
	alice.find("queued")

	dave := member{testclient.New(t, "Dave", home.Link()), t, alice.id}
	dave.follow(first)
	dave.sees("one", "two", "three", "four", "queued")
	if m := dave.find("two"); m.ID != two.ID || m.From != bob.ID || m.Name != "Bob" || !m.SentAt.Equal(two.SentAt) || m.Quote == nil || m.Quote.Text != "one" {
		t.Errorf("a newcomer has %+v", m)
	}
	if m := dave.find("three"); !m.Edited || m.PassedOnBy != "" || dave.find("two").PassedOnBy != "" {
		t.Errorf("a newcomer has %+v", m)
	}
	alice.Must(errOf(alice.Edit(ctx, one, "first")))
	bob.Must(errOf(bob.Delete(ctx, bob.find("four").ID)))
	away.Open()
	bob.sync()
	for _, m := range []member{alice, bob, carol, dave, away} {
		m.sees("first", "two", "three", "queued")
		m.isOn(home, 1)
	}

	away.Stop()
	alice.post("between")
	third := openHost(t)
	alice.moveTo(third)
	alice.moveTo(old)
	alice.Must(errOf(alice.Edit(ctx, one, "uno")))
	away.Open()
	erin := member{testclient.New(t, "Erin", home.Link()), t, alice.id}
	erin.follow(first)
	carol.follow(first)
	for _, m := range []member{alice, carol, away, erin} {
		m.sees("uno", "two", "three", "queued", "between")
	}
	away.isOn(old, 3)
	if m := erin.find("two"); m.PassedOnBy != "" || m.From != bob.ID {
		t.Errorf("after three moves a newcomer has %+v", m)
	}
}

func TestMoveFromADeadHost(t *testing.T) {
	t.Parallel()
	old, home := openHost(t), testnet.Relay(t)
	alice, bob := hostedOn(t, old, home)
	laptop := alice.followedBy(alice.Link("laptop"))
	carol := alice.followedBy(testclient.New(t, "Carol", home.Link()))
	typo, regretted := bob.post("on"), bob.post("regretted")
	alice.sees("on", "regretted")
	alice.Stop()
	laptop.Stop()
	bob.Must(errOf(bob.Edit(t.Context(), typo, "one")))
	bob.Must(errOf(bob.Delete(t.Context(), regretted)))
	bob.post("unseen")
	bob.sees("one", "unseen")
	old.Stop()
	bob.Say(bob.id, "queued")
	alice.Open()
	alice.moveTo(home)
	laptop.Open()
	laptop.isOn(home, 1)
	bob.follow(alice.info().Link)
	alice.sees("on", "regretted", "queued")

	old.Start()
	wait.Until(t, "the old host is told", func() bool {
		alice.sync()
		return slices.Contains(alice.Texts(alice.id), "unseen")
	})
	for _, m := range []member{alice, laptop, bob, carol} {
		m.isOn(home, 1)
		m.sees("one", "unseen", "queued")
	}
}

func TestMoveResumesAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"fetch", "create", "create-done", "leave", "close", "leave-done", "copy", "copy-done"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			var failing, failed atomic.Bool
			old, home := openHost(t), testnet.Relay(t)
			alice, bob := hostedOn(t, old, home, func(o *client.Options) {
				o.Hooks.Step = func(name string) error {
					if name != "channel-"+step || !failing.Load() {
						return nil
					}
					failed.Store(true)
					return errors.New("killed")
				}
			})
			alice.post("one", "two")
			failing.Store(true)
			_, err := alice.MoveChannel(testclient.Context(t), alice.id, client.HostMove{})
			if !failed.Load() || err != nil && client.ErrorCode(err) != client.CodeUnfinished {
				t.Fatalf("got %v, and the step was reached: %v", err, failed.Load())
			}
			alice.Stop()
			failing.Store(false)
			alice.Open(offline)
			if alice.sync(); alice.info().Move != nil {
				t.Fatalf("after a sync it is at %+v", alice.info().Move)
			}
			for _, m := range []member{alice, bob, alice.followedBy(testclient.New(t, "Carol", home.Link()))} {
				m.isOn(home, 1)
				m.sees("one", "two")
			}
		})
	}
}

func TestHostCannotForgeAPointer(t *testing.T) {
	t.Parallel()
	old, home := openHost(t), testnet.Relay(t)
	alice, bob := hostedOn(t, old, home)
	other, _ := hostedOn(t, old, home)
	other.moveTo(home)
	var closing protocol.Doc
	forge(t, old, other.id, func(f forger) { closing = f.entry(`"closed"`) })
	forge(t, old, alice.id, func(f forger) {
		f.append(closing)
		event := closing.Get("event")
		f.append(closing.With("event", event.With("payload", event.Get("payload").With("channel_id", protocol.MustEncode(alice.id)))))
	})
	bob.find("does not verify")
	if info := bob.info(); info.Move != nil || info.Closed || !strings.Contains(old.Endpoint(), info.Host) {
		t.Errorf("got %+v", info)
	}
}

func TestSignpostLeadsPastDeadHosts(t *testing.T) {
	t.Parallel()
	first, second, home := openHost(t), openHost(t), testnet.Relay(t)
	alice, bob := hostedOn(t, first, home)
	link := alice.info().Link
	alice.Befriend(bob.User)
	alice.post("one")
	bob.Stop()
	alice.moveTo(second)
	second.Stop()
	alice.moveTo(home)
	carol := member{testclient.New(t, "Carol", home.Link()), t, alice.id}
	carol.follow(link)
	carol.sees("one")

	first.Stop()
	bob.Open(offline)
	bob.sync()
	bob.isOn(home, 1)
	bob.sees("one")
}

func TestOldLinkOutlastsThePosts(t *testing.T) {
	t.Parallel()
	old, home := openHost(t), testnet.Relay(t)
	alice, _ := hostedOn(t, old, home)
	link := alice.info().Link
	alice.post(numbered(0, 70)...)
	alice.moveTo(home)
	forge(t, old, alice.id, func(f forger) { // as sweeps would
		f.remove(f.entry("godwit_moved"))
		f.remove(f.entry("godwit_pointer"))
		f.remove(f.entry(`"closed"`))
	})
	carol := member{testclient.New(t, "Carol", home.Link()), t, alice.id}
	carol.follow(link)
	_, err := carol.LoadOlderPosts(testclient.Context(t), carol.id)
	carol.Must(err)
	carol.sees(numbered(0, 70)...)
	carol.wantUnread(0, false)
}

func TestUnconfirmedPostMovesOnce(t *testing.T) {
	t.Parallel()
	var w testclient.Cable
	old, home := openHost(t), testnet.Relay(t)
	alice, _ := hostedOn(t, old, home)
	dave := alice.followedBy(testclient.New(t, "Dave", home.Link(), w.Plug))
	alice.promote(dave)
	dave.sync()
	w.LosesAnswer.Store(true)
	id := dave.Say(dave.id, testclient.Large("one"))
	dave.awaitState(id, client.SubmissionUnknown)
	dave.Say(dave.id, "two")
	alice.sees(testclient.Large("one"))
	old.Stop()
	alice.moveTo(home)
	w.Down.Store(false)
	dave.Open()
	dave.follow(alice.info().Link)
	dave.awaitState(id, client.TargetAccepted)
	for _, m := range []member{alice, dave, alice.followedBy(testclient.New(t, "Carol", home.Link()))} {
		m.sees(testclient.Large("one"), "two")
	}
}

func TestNewDeviceGetsAMovedChannel(t *testing.T) {
	t.Parallel()
	old, home := openHost(t), testnet.Relay(t)
	alice, bob := hostedOn(t, old, home)
	alice.post("one")
	alice.moveTo(home)
	bob.isOn(home, 1)
	old.Stop()
	laptop := member{bob.Link("laptop").AwaitHistory(), t, bob.id}
	laptop.isOn(home, 1)
	laptop.Must(errOf(laptop.Edit(testclient.Context(t), laptop.find("one").ID, "edited")))
	alice.post("two")
	for _, m := range []member{alice, bob, laptop} {
		m.sees("edited", "two")
	}
}
