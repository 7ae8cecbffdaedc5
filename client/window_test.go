package client_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// sends counts a client's batches and commits.
type sends struct{ batches, commits atomic.Int32 }

func (s *sends) option(o *client.Options) {
	o.Hooks.Commit = func() error { s.commits.Add(1); return nil }
	o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
		if method == protocol.MessageBatch.Name {
			s.batches.Add(1)
		}
		return nil
	}
}

func numberedLines(count int, padding string) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint("line ", i, padding))
	}
	return texts
}

func outgoing(texts ...string) (messages []client.Outgoing) {
	for _, text := range texts {
		messages = append(messages, client.Outgoing{Text: text})
	}
	return messages
}

// deliverTogether returns once the last of the texts is delivered.
func deliverTogether(t *testing.T, u *testclient.User, chat string, texts []string) []string {
	t.Helper()
	ids, err := u.SendAll(t.Context(), chat, outgoing(texts...))
	u.Must(err)
	_, err = u.Wait(testclient.Context(t), ids[len(ids)-1], client.TargetAccepted)
	u.Must(err)
	return ids
}

func TestManyMessagesShareCallsAndCommits(t *testing.T) {
	_, alice, bob := pair(t)
	var counted sends
	alice.Open(counted.option)
	alice.Deliver(bob.ID, "first")
	texts, before := numberedLines(100, ""), counted.commits.Load()
	deliverTogether(t, alice, bob.ID, texts)
	if batches, commits := counted.batches.Load(), counted.commits.Load()-before; batches != 4 || commits > 25 {
		t.Errorf("%d batches and %d commits", batches, commits)
	}
	bob.Expect(alice.ID, append([]string{"first"}, texts...)...)
}

func TestAWindowOfLongMessagesFitsAFrame(t *testing.T) {
	_, alice, bob := pair(t)
	var counted sends
	alice.Open(counted.option)
	texts := numberedLines(12, strings.Repeat(`"`, 20<<10))
	deliverTogether(t, alice, bob.ID, texts)
	if batches := counted.batches.Load(); batches != 6 {
		t.Errorf("%d batches", batches)
	}
	bob.Expect(alice.ID, texts...)
}

func TestWithoutBatchesMessagesGoOneAtATime(t *testing.T) {
	_, alice, bob := pair(t, func(o *relay.Options) { o.Hooks.Without = []string{protocol.CapBatch} })
	var counted sends
	alice.Open(counted.option)
	texts := numberedLines(10, "")
	deliverTogether(t, alice, bob.ID, texts)
	if batches := counted.batches.Load(); batches != 0 {
		t.Errorf("%d batches", batches)
	}
	bob.Expect(alice.ID, texts...)
}

func TestAnUnansweredWindowOutlastsADowngrade(t *testing.T) {
	server, alice, bob := pair(t)
	alice.Deliver(bob.ID, "first")
	wire := new(wire)
	alice.Open(wire.option)
	alice.Deliver(bob.ID, "second")
	wire.deaf.Store(true)
	texts := numberedLines(5, "")
	ids, err := alice.SendAll(t.Context(), bob.ID, outgoing(texts...))
	alice.Must(err)
	bob.Expect(alice.ID, append([]string{"first", "second"}, texts...)...)
	alice.Open(offline)
	for _, id := range ids {
		if got := receiptOf(alice, t, id); got.State != client.SubmissionUnknown || !got.MayHaveArrived {
			t.Errorf("got %+v", got)
		}
	}
	server.Stop()
	server.Start(func(o *relay.Options) { o.Hooks.Without = []string{protocol.CapBatch} })
	wire.deaf.Store(false)
	alice.Deliver(bob.ID, "last")
	awaitState(alice, t, ids[4], client.TargetAccepted)
	bob.Expect(alice.ID, slices.Concat([]string{"first", "second"}, texts, []string{"last"})...)
}

func TestARefusalInAWindowFailsOneMessage(t *testing.T) {
	var items atomic.Int32
	_, alice, bob := pair(t, func(o *relay.Options) {
		o.Hooks.BeforeItem = func() error {
			if items.Add(1) == 3 {
				return protocol.Errorf(protocol.Forbidden, "not this one")
			}
			return nil
		}
	})
	texts := numberedLines(8, "")
	ids := deliverTogether(t, alice, bob.ID, texts)
	if got := receiptOf(alice, t, ids[3]); got.State != client.Failed || got.MayHaveArrived {
		t.Errorf("got %+v", got)
	}
	bob.Expect(alice.ID, slices.Delete(texts, 3, 4)...)
}

func TestSendAllStopsAtTheFirstThatCannotBeSent(t *testing.T) {
	_, alice, bob := pair(t)
	for code, bad := range map[string]client.Outgoing{client.CodeEmptyMessage: {Text: " "}, client.CodeNotFound: {Text: "lost", ReplyTo: "nothing"}} {
		ids, err := alice.SendAll(t.Context(), bob.ID, []client.Outgoing{{Text: "before"}, bad, {Text: "after"}})
		if wantError(t, err, code, ""); len(ids) != 1 {
			t.Errorf("got %q", ids)
		}
	}
	alice.Expect(bob.ID, "before", "before")
}
