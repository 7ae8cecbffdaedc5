package channels_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// clock is a time that a test can put forward, for relays and clients alike.
type clock struct{ ahead atomic.Int64 }

func (c *clock) now() time.Time         { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *clock) plug(o *client.Options) { o.Hooks.Now = c.now }

func (m member) awaitState(id string, state client.State) (message client.Message) {
	m.t.Helper()
	wait.Until(m.t, "the post is "+string(state), func() bool {
		message, _ = m.Message(m.t.Context(), id)
		return message.State == state
	})
	return message
}

// flaky returns an owner on a cable, and a moderator with a sound network.
func flaky(t *testing.T, r *testnet.Server, opts ...testclient.Option) (w *testclient.Cable, alice, bob member) {
	w = new(testclient.Cable)
	alice = create(t, testclient.New(t, "Alice", r.Link(), append(opts, w.Plug)...))
	bob = alice.followedBy(testclient.New(t, "Bob", r.Link(), opts...))
	alice.promote(bob)
	alice.sync()
	return w, alice, bob
}

func TestWritingOffline(t *testing.T) {
	t.Parallel()
	ctx, host := testclient.Context(t), testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", testnet.Relay(t).Link()))
	zero := alice.post("zero")
	host.Stop()
	alice.Open()
	one, two := alice.Say(alice.id, "one"), alice.Say(alice.id, "canceled")
	_, err := alice.Send(ctx, alice.id, client.Outgoing{Text: "two", ReplyTo: one})
	alice.Must(err)
	_, err = alice.Cancel(ctx, two)
	alice.Must(err)
	alice.awaitState(one, client.Queued)
	wantError(t, errOf(alice.Edit(ctx, zero, "x")), client.CodeUnreachable, "relay")
	wantError(t, alice.ReportPost(ctx, one, "spam"), client.CodeNotAllowed, "not confirmed")
	wantError(t, alice.UnfollowChannel(ctx, alice.id), client.CodeNotAllowed, "outbox")
	wait.Until(t, "the chat says that its host is down", func() bool {
		bob.sync()
		return strings.HasPrefix(bob.chat().Note, "not up to date")
	})

	alice.Open()
	host.Start()
	bob.sees("zero", "one", "two")
	alice.awaitState(one, client.TargetAccepted)
	if quote := bob.find("two").Quote; quote == nil || quote.Text != "one" || strings.Contains(bob.chat().Note, "not up to date") {
		t.Errorf("the quote is %+v, and the note %q", quote, bob.chat().Note)
	}
}

func TestQueuedPostOfADismissedModeratorFails(t *testing.T) {
	t.Parallel()
	_, alice, bob := flaky(t, testnet.Relay(t))
	bob.Open(offline)
	id := bob.Say(bob.id, "too late")
	alice.Must(alice.SetChannelModerator(t.Context(), alice.id, bob.ID, false))
	receipt, err := bob.Wait(testclient.Context(t), id, client.TargetAccepted)
	if wantError(t, err, client.CodeRefused, "owner and moderators"); receipt.MayHaveArrived || !bob.chat().ReadOnly {
		t.Errorf("got %+v and %+v", receipt, bob.chat())
	}
	bob.Must(bob.UnfollowChannel(t.Context(), bob.id))
	if pending, _ := bob.Outbox(t.Context()); len(pending) != 0 {
		t.Errorf("the outbox still has %+v", pending)
	}
}

func TestUnansweredPostArrivesOnce(t *testing.T) {
	t.Parallel()
	w, alice, bob := flaky(t, testnet.Relay(t))
	w.LosesAnswer.Store(true)
	id := alice.Say(alice.id, testclient.Large("one"))
	alice.awaitState(id, client.SubmissionUnknown)
	alice.Say(alice.id, "three")
	bob.post("two")
	w.Down.Store(false)
	alice.Open()
	alice.awaitState(id, client.TargetAccepted)
	alice.sees(testclient.Large("one"), "two", "three")
	bob.sees(testclient.Large("one"), "two", "three")
}

func TestUnansweredPostThatWasDeletedStaysDeleted(t *testing.T) {
	t.Parallel()
	w, alice, bob := flaky(t, testnet.Relay(t))
	w.LosesAnswer.Store(true)
	alice.awaitState(alice.Say(alice.id, testclient.Large("one")), client.SubmissionUnknown)
	bob.Must(errOf(bob.Delete(t.Context(), bob.find("one").ID)))
	w.Down.Store(false)
	alice.post("two")
	alice.sees("two")
	bob.sees("two")
}

func TestPostIsNotRetriedPastRetention(t *testing.T) {
	t.Parallel()
	var c clock
	r := testnet.Relay(t, testnet.Clock(c.now), func(o *relay.Options) { o.Retention = 24 * time.Hour })
	w, alice, bob := flaky(t, r, c.plug)
	w.LosesAnswer.Store(true)
	id := alice.Say(alice.id, testclient.Large("one"))
	alice.awaitState(id, client.SubmissionUnknown)
	bob.Must(errOf(bob.Delete(t.Context(), bob.find("one").ID)))
	alice.Stop()
	c.ahead.Store(int64(25 * time.Hour))
	w.Down.Store(false)
	alice.Open()
	bob.Open()
	if m := alice.awaitState(id, client.Failed); !m.MayHaveArrived {
		t.Errorf("got %+v", m.Receipt)
	}
	alice.post("two")
	bob.sees("two")
}

func TestUnansweredChangesAreNotRepeatedBlind(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	w, alice, bob := flaky(t, testnet.Relay(t))
	id := alice.post("one")
	theirs := bob.find("one").ID
	lose := func(meanwhile func() error) {
		alice.sync()
		w.Lost = func() {
			if err := meanwhile(); err != nil {
				t.Error(err)
			}
			w.Down.Store(false)
		}
		w.LosesAnswer.Store(true)
	}
	nothing := func() error { return nil }

	lose(nothing)
	alice.Must(errOf(alice.Edit(ctx, id, testclient.Large("two"))))
	alice.sees(testclient.Large("two"))

	lose(func() error { return errOf(bob.Edit(ctx, theirs, "Bob's")) })
	wantError(t, errOf(alice.Edit(ctx, id, testclient.Large("three"))), client.CodeRefused, "someone else")
	bob.sync()
	bob.sees("Bob's")

	lose(nothing)
	alice.Must(alice.UpdateChannel(ctx, alice.id, client.ChannelUpdate{Description: new(testclient.Large("about"))}))

	lose(nothing)
	_, err := alice.CreateChannel(ctx, client.NewChannel{Name: "Second", Description: testclient.Large("about")})
	alice.Must(err)
	if chats, _ := alice.Chats(ctx, 0); len(chats) != 3 || w.LosesAnswer.Load() {
		t.Errorf("there are %d chats, with the notes to self", len(chats))
	}

	alice.sync()
	w.Lost = nil
	w.LosesAnswer.Store(true)
	wantError(t, errOf(alice.Edit(ctx, id, testclient.Large("four"))), client.CodeUnreachable, "may or may not")
	bob.sees(testclient.Large("four"))
}

func TestFailedCommitLosesNoPost(t *testing.T) {
	t.Parallel()
	r := testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", r.Link()))
	var failures atomic.Int64
	bob := alice.followedBy(testclient.New(t, "Bob", r.Link(), func(o *client.Options) {
		o.Hooks.Commit = func() error {
			if failures.Add(-1) >= 0 {
				return errors.New("the disk is full")
			}
			return nil
		}
	}))
	failures.Store(3)
	alice.post("one", "two")
	bob.sees("one", "two")
	bob.wantUnread(2, false)
}

func TestReturnAfterEventsHaveExpired(t *testing.T) {
	t.Parallel()
	var c clock
	host := testnet.Relay(t, testnet.Clock(c.now), func(o *relay.Options) { o.Retention = 24 * time.Hour })
	_, alice, bob := flaky(t, host, c.plug)
	kept := alice.post("kept here")
	bob.sees("kept here")
	bob.Stop()
	alice.post("missed")
	alice.Must(alice.UpdateChannel(t.Context(), alice.id, client.ChannelUpdate{Name: new("Renamed")}))
	alice.Stop()
	c.ahead.Store(int64(25 * time.Hour))
	forge(t, host, alice.id, func(f forger) { // as the next sweep would
		for _, text := range []string{"kept here", "missed", "Renamed"} {
			f.remove(f.entry(text))
		}
	})

	bob.Open()
	bob.find("renamed the channel to Renamed")
	alice.Open()
	alice.post("fresh")
	bob.sees("kept here", "fresh")
	if m := bob.find("may have expired"); m.Notice != client.NoticeGap {
		t.Errorf("got %+v", m)
	}
	if _, err := alice.Message(t.Context(), kept); err != nil || strings.Contains(alice.History(alice.id)[len(alice.History(alice.id))-2].Text, "expired") {
		t.Errorf("the owner missed nothing, but has %+v (%v)", alice.History(alice.id), err)
	}
}
