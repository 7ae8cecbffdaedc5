package groups_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// queue writes numbered lines while the member is offline.
func (m member) queue(count int) (ids, texts []string) {
	m.Open(offline)
	for i := range count {
		texts = append(texts, fmt.Sprint("line ", i))
		ids = append(ids, m.Say(m.group, texts[i]))
	}
	return ids, texts
}

func (m member) awaitAll(ids []string, state client.State) {
	m.t.Helper()
	for _, id := range ids {
		m.awaitMessage(id, func(message client.Message) bool { return message.State == state })
	}
}

func wantMessageEvents(t *testing.T, host *testnet.Server, id string, want int) {
	t.Helper()
	asOperator(t, host, id, func(h hostStore) {
		got := 0
		for _, e := range h.said() {
			if must(e.Payload.Type()) == group.TypeMessage {
				got++
			}
		}
		if got != want {
			t.Errorf("the host has %d messages, want %d", got, want)
		}
	})
}

func TestLinesGoInWindows(t *testing.T) {
	for _, c := range []struct {
		lacks                   string
		lines, windows, singles int
	}{{"nothing", 100, 2, 0}, {hostwire.CapWindow, 5, 0, 5}} {
		t.Run(c.lacks, func(t *testing.T) {
			host, all := crewWith(t, noCards, "Bob")
			alice, bob := all[0], all[1]
			ids, texts := alice.queue(c.lines)
			host.Stop()
			host.Start(without(c.lacks))
			var calls testclient.Calls
			alice.Open(online, calls.Watch)
			alice.awaitAll(ids, client.TargetAccepted)
			if windows, singles := calls.Of(hostwire.SendToGroup), calls.Of(group.MethodSend); windows != c.windows || singles != c.singles {
				t.Errorf("%d windows and %d single messages", windows, singles)
			}
			bob.sees(texts...)
			alice.sees(texts...)
		})
	}
}

func TestAReplyWaitsForItsParentsSequence(t *testing.T) {
	_, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	ids, _ := alice.queue(2)
	must(alice.Send(t.Context(), alice.group, client.Outgoing{Text: "answer", ReplyTo: ids[1]}))
	alice.Open(online)
	if answer := bob.find("answer"); answer.ReplyTo == "" {
		t.Errorf("Bob has %+v", answer)
	}
}

func TestNothingOvertakesWhereAWindowStops(t *testing.T) {
	host, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	ids, texts := alice.queue(8)
	bob.Stop()
	host.Stop()
	var items atomic.Int32
	host.Start(func(o *relay.Options) {
		o.Hooks.BeforeItem = func() error {
			if items.Add(1) == 3 {
				return protocol.Errorf(protocol.RateLimited, "busy")
			}
			return nil
		}
	})
	alice.Open(online)
	alice.awaitAll(ids, client.TargetAccepted)
	bob.Open()
	bob.sees(texts...)
	wantMessageEvents(t, host, alice.group, 8)
}

// unanswered leaves Bob offline, with a window that the host has taken and that he has heard nothing of.
func unanswered(t *testing.T) (host *testnet.Server, alice, bob member, ids, texts []string) {
	host, all := crewWith(t, noCards, "Bob")
	alice, bob = all[0], all[1]
	var writing, killed atomic.Bool
	gone := make(chan struct{})
	bob.Open(func(o *client.Options) {
		o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
			switch {
			case method == hostwire.SendToGroup.Name && !killed.Swap(true):
				close(gone)
			case method == group.MethodSync.Name && writing.Load(): // reading it back would tell him too
				<-gone
			}
			if killed.Load() {
				return errors.New("the answer was lost")
			}
			return nil
		}
		o.Hooks.Commit = func() error { return protocol.Require(!killed.Load(), "killed") }
	})
	bob.sync()
	var lines []client.Outgoing
	for i := range 5 {
		texts = append(texts, fmt.Sprint("line ", i))
		lines = append(lines, client.Outgoing{Text: texts[i]})
	}
	writing.Store(true)
	ids = must(bob.SendAll(t.Context(), bob.group, lines))
	wait.Until(t, "the window has gone", killed.Load)
	bob.Open(offline, func(o *client.Options) { o.Hooks.Commit, o.Hooks.Answered = nil, nil })
	bob.awaitAll(ids, client.SubmissionUnknown)
	return host, alice, bob, ids, texts
}

func TestAnUnansweredWindowArrivesOnce(t *testing.T) {
	host, alice, bob, ids, texts := unanswered(t)
	alice.Must(alice.RotateGroup(t.Context(), alice.group))
	bob.Open(online)
	bob.awaitAll(ids, client.TargetAccepted)
	bob.say("last")
	alice.sees(append(texts, "last")...)
	wantMessageEvents(t, host, alice.group, 6)
}

func TestAnUnansweredWindowMayHaveArrivedBeforeARemoval(t *testing.T) {
	_, alice, bob, ids, _ := unanswered(t)
	alice.do(client.GroupRemove, bob)
	bob.Open(online)
	for _, id := range ids {
		bob.awaitMessage(id, func(m client.Message) bool { return m.State == client.Failed && m.MayHaveArrived })
	}
}

func TestAWindowThatNeverArrivedIsSealedForTheNewEpoch(t *testing.T) {
	host, alice, bob, ids, texts := unanswered(t)
	alice.Stop()
	asOperator(t, host, alice.group, func(h hostStore) {
		for _, receipt := range must(h.Scan("group.receipt", relaystore.Keys{})) {
			h.check(h.Delete("group.receipt", receipt.Key))
		}
		for range ids {
			h.check(h.Remove(h.log, h.last("message").Sequence))
		}
	})
	alice.Open()
	alice.Must(alice.RotateGroup(t.Context(), alice.group))
	bob.Open(online)
	bob.awaitAll(ids, client.TargetAccepted)
	bob.sees(texts...)
	wantMessageEvents(t, host, alice.group, 5)
}
