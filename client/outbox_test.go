package client_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestWritingOffline(t *testing.T) {
	server, alice, bob := pair(t)
	server.Stop()
	alice.AwaitStatus(isOffline)
	one, two, three := alice.Say(bob.ID, "one"), alice.Say(bob.ID, "two"), alice.Say(bob.ID, "three")
	if p, err := alice.Cancel(t.Context(), two); p.State != client.Canceled || err != nil {
		t.Errorf("got %+v, %v", p, err)
	}
	short, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	receipt, err := alice.Wait(short, three, client.RelayAccepted)
	wantError(t, err, client.CodeUnfinished, "relay")
	if status := alice.AwaitStatus(isOffline); receipt.State != client.Queued || receipt.MayHaveArrived || status.Queued != 2 {
		t.Errorf("got %+v, %+v", receipt, status)
	}

	alice.Open()
	server.Start()
	bob.Expect(alice.ID, "one", "three")
	awaitState(alice, t, one, client.TargetAccepted)
	_, err = alice.Cancel(t.Context(), one)
	wantError(t, err, client.CodeNotAllowed, "can no longer be canceled")
	if again, err := alice.Retry(t.Context(), two); again.ID == two || err != nil {
		t.Errorf("got %+v, %v", again, err)
	}
	bob.Expect(alice.ID, "one", "three", "two")
	alice.Expect(bob.ID, "one", "three", "two")
}

// jump returns a clock for relays and clients, and a function that moves it on.
func jump() (now func() time.Time, forward func(time.Duration)) {
	var ahead atomic.Int64
	return func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }, func(d time.Duration) { ahead.Add(int64(d)) }
}

func withClock(now func() time.Time) testclient.Option {
	return func(o *client.Options) { o.Hooks.Now = now }
}

func TestAMessageWaitsThirtyDays(t *testing.T) {
	now, forward := jump()
	_, alice, bob := pair(t, testnet.Clock(now))
	alice.Open(offline, withClock(now))
	bob.Stop()
	old := alice.Say(bob.ID, "too old")
	forward(20 * 24 * time.Hour)
	alice.Say(bob.ID, "eleven days old")
	forward(11 * 24 * time.Hour)
	bob.Open(withClock(now))
	syncNow(alice, t)
	bob.Expect(alice.ID, "eleven days old")
	if got := receiptOf(alice, t, old); got.State != client.Failed || got.MayHaveArrived || alice.AwaitStatus(isOnline).Failed != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestALostAnswerDoublesNothing(t *testing.T) {
	_, alice, bob := pair(t)
	wire := new(wire)
	alice.Open(wire.option)
	alice.Deliver(bob.ID, "first")
	wire.deaf.Store(true)
	id := alice.Say(bob.ID, "unanswered")
	bob.Expect(alice.ID, "first", "unanswered")
	alice.Say(bob.ID, "behind it")
	alice.Open(offline)
	if got := receiptOf(alice, t, id); got.State != client.SubmissionUnknown || !got.MayHaveArrived {
		t.Errorf("got %+v", got)
	}
	wire.deaf.Store(false)
	alice.Deliver(bob.ID, "last")
	bob.Expect(alice.ID, "first", "unanswered", "behind it", "last")
}

func TestASilentRelayIsNoticed(t *testing.T) {
	_, alice, bob := pair(t)
	wire := new(wire)
	alice.Open(wire.option)
	alice.AwaitStatus(isOnline)
	wire.deaf.Store(true)
	wire.mute.Store(true)
	for _, text := range []string{"1", "2", "3"} {
		alice.Say(bob.ID, "a"+text)
	}
	for _, text := range []string{"1", "2", "3"} {
		bob.Deliver(alice.ID, "b"+text)
	}
	if status := alice.AwaitStatus(isOffline); !strings.HasPrefix(status.Reason, "the relay does not answer at 127.0.0.1:") {
		t.Errorf("got %+v", status)
	}
	wire.deaf.Store(false)
	wire.mute.Store(false)
	alice.Expect(bob.ID, "a1", "a2", "a3", "b1", "b2", "b3")
	bob.Expect(alice.ID, "b1", "b2", "b3", "a1", "a2", "a3")
}

// failFrom makes the disk full from the nth commit on, until the returned function is called.
// That function reports whether any commit failed.
func failFrom(u *testclient.User, n int64) (heal func() bool) {
	var commits atomic.Int64
	u.Open(func(o *client.Options) {
		o.Hooks.Commit = func() error {
			if commits.Add(1) >= n {
				return fmt.Errorf("write: %w", syscall.ENOSPC)
			}
			return nil
		}
	})
	return func() bool { return commits.Swap(-1<<60) >= n }
}

func TestStoppingAtEveryCommitLosesNothing(t *testing.T) {
	_, alice, bob := pair(t)
	var want []string
	for n, failed := int64(1), true; failed; n++ {
		healAlice, healBob := failFrom(alice, n), failFrom(bob, max(n-3, 1))
		text := fmt.Sprint("at commit ", n)
		if _, err := alice.Send(t.Context(), bob.ID, client.Outgoing{Text: text}); err == nil {
			want = append(want, text)
		} else {
			wantError(t, err, client.CodeDiskFull, "disk is full")
		}
		alice.AwaitStatus(func(s client.Status) bool { return s.Fault != "" || s.Queued == 0 })
		alice.Stop()
		bob.Stop()
		failed = healAlice()
		healBob()
		alice.Open()
		bob.Open()
		bob.Expect(alice.ID, want...)
		syncNow(alice, t)
	}
	if syncNow(bob, t); len(want) < 3 || unreadOf(bob, t).Total != len(want) {
		t.Errorf("%d were sent, and Bob has %+v", len(want), unreadOf(bob, t))
	}
}

func TestAFullDiskIsShownAndPasses(t *testing.T) {
	_, alice, bob := pair(t)
	heal := failFrom(bob, 1)
	alice.Deliver(bob.ID, "waits at the relay")
	if status := bob.AwaitStatus(func(s client.Status) bool { return s.Fault != "" }); status.Fault != "the disk is full, so nothing was changed" {
		t.Errorf("got %+v", status)
	}
	heal()
	bob.Expect(alice.ID, "waits at the relay")
	bob.AwaitStatus(func(s client.Status) bool { return s.Fault == "" })
}

func TestAWrongClockIsNamed(t *testing.T) {
	server, alice, bob := pair(t)
	for offset, want := range map[time.Duration]string{3 * time.Hour: "3 hours ahead of", -40 * 24 * time.Hour: "40 days behind"} {
		skewed := withClock(func() time.Time { return time.Now().Add(offset) })
		alice.Open(skewed)
		_, err := alice.Sync(testclient.Context(t))
		wantError(t, err, client.CodeWrongClock, want)
		options := testclient.Options(t, "Carol", skewed)
		_, err = client.Create(testclient.Context(t), options, client.Setup{Name: "Carol", Link: server.Link()})
		if wantError(t, err, client.CodeWrongClock, want); client.Exists(options.Dir) {
			t.Error("a profile was left behind")
		}
	}
	alice.Open(withClock(func() time.Time { return time.Unix(0, 0) }))
	alice.Say(bob.ID, "written while the clock was wrong")
	alice.Open(withClock(func() time.Time { return time.Now().AddDate(1, 0, 0) }))
	_, err := alice.Sync(testclient.Context(t))
	wantError(t, err, client.CodeWrongClock, "ahead of")
	alice.Open(withClock(nil))
	bob.Expect(alice.ID, "written while the clock was wrong")
}

// A message's keys are made ready while it is being queued. If that fails, it must not go out.
func TestAMessageThatCouldNotBeQueuedIsNotSent(t *testing.T) {
	t.Parallel()
	var full atomic.Bool
	link := testnet.Relay(t).Link()
	alice, bob := testclient.New(t, "Alice", link, func(o *client.Options) {
		o.Hooks.Commit = func() error {
			if full.Load() {
				return syscall.ENOSPC
			}
			return nil
		}
	}), testclient.New(t, "Bob", link)
	alice.Befriend(bob)
	var said []string
	for i := range 10 {
		full.Store(true)
		_, err := alice.Send(t.Context(), bob.ID, client.Outgoing{Text: "refused"})
		if full.Store(false); client.ErrorCode(err) != client.CodeDiskFull {
			t.Fatalf("got %v", err)
		}
		said = append(said, fmt.Sprint("message ", i))
		alice.Deliver(bob.ID, said[i])
	}
	bob.Expect(alice.ID, said...)
}
