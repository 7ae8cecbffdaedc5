package groups_test

import (
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestAnUnansweredMessageArrivesOnceAcrossARotation(t *testing.T) {
	host, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	var c testclient.Cable
	bob.Open(c.Plug)
	var want []string
	for name, lose := range map[string]*atomic.Bool{"request": &c.LosesRequest, "answer": &c.LosesAnswer} {
		bob.sync()
		lose.Store(true)
		want = append(want, testclient.Large(name), "after the "+name)
		id := bob.Say(bob.group, testclient.Large(name))
		bob.awaitMessage(id, func(m client.Message) bool { return m.State == client.SubmissionUnknown })
		alice.Must(alice.RotateGroup(t.Context(), alice.group))
		c.Down.Store(false)
		bob.Must(bob.Reconnect(t.Context()))
		bob.say("after the " + name)
		alice.sees(want...)
	}
	asOperator(t, host, alice.group, func(h hostStore) {
		if events := len(h.said()); events != 8 {
			t.Errorf("the timeline has %d events, want the creation, the approval, 2 rotations and 4 messages", events)
		}
	})
}

func TestAnUnansweredChangeIsMadeOnce(t *testing.T) {
	host, all := crew(t)
	alice, c := all[0], &testclient.Cable{StaysUp: true}
	alice.Open(c.Plug)
	describe := func(text string) error {
		return alice.UpdateGroup(testclient.Context(t), alice.group, client.GroupUpdate{Description: new(testclient.Large(text))})
	}
	for name, lose := range map[string]*atomic.Bool{"request": &c.LosesRequest, "answer": &c.LosesAnswer} {
		alice.sync()
		lose.Store(true)
		if alice.Must(describe(name)); lose.Load() || alice.info().Description != testclient.Large(name) {
			t.Errorf("with the %s lost, the description is %.10q", name, alice.info().Description)
		}
	}
	c = new(testclient.Cable)
	alice.Open(c.Plug)
	alice.sync()
	c.LosesRequest.Store(true)
	wantError(t, describe("never"), client.CodeUnreachable, "not known whether")
	alice.Open(new(testclient.Cable).Plug)
	alice.sync()
	asOperator(t, host, alice.group, func(h hostStore) {
		if events := len(h.events()); events != 3 {
			t.Errorf("the timeline has %d events, want the creation and 2 updates", events)
		}
	})
}

func TestAnUnansweredCreationGoesOn(t *testing.T) {
	_, all := crew(t)
	alice, c := all[0], new(testclient.Cable)
	alice.Open(c.Plug)
	for name, lose := range map[string]*atomic.Bool{"request": &c.LosesRequest, "answer": &c.LosesAnswer} {
		alice.sync()
		lose.Store(true)
		wantError(t, refusal(alice.CreateGroup(t.Context(), client.NewGroup{Name: name, Description: testclient.Large("")})), client.CodeUnfinished, "not confirmed")
		c.Down.Store(false)
		alice.Open()
		made := member{alice.User, t, must(alice.FindChat(t.Context(), name))}
		made.awaitState(client.GroupJoined)
		made.say("it works")
	}
}

func TestDevicesShareTheirGroups(t *testing.T) {
	host, all := crew(t, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	alice.say("before the laptop")
	laptop := member{alice.Link("laptop").AwaitHistory(), t, alice.group}
	laptop.say("from the laptop")

	// Both devices see the removal, and only one rotation comes of it.
	alice.do(client.GroupRemove, carol)
	laptop.await("has the new secret", func(info client.GroupInfo) bool { return len(info.Members) == 2 && rotated(info) })
	// The owner's key is replaced on one device, and the other is given it.
	alice.Must(refusal(alice.RecoverGroup(testclient.Context(t), alice.group)))
	bob.say("under the new key")
	for _, m := range []member{alice, laptop, bob} {
		m.sees("before the laptop", "from the laptop", "under the new key")
	}
	laptop.wantUnread(1, false)

	// A group that is made later reaches the other device too.
	later := must(laptop.CreateGroup(t.Context(), client.NewGroup{Name: "later"})).ID
	wait.Until(t, "the first device has the group", func() bool {
		info, _ := alice.Group(t.Context(), later)
		return info.State == client.GroupJoined
	})
	alice.Deliver(later, "hello")
	laptop.Expect(later, "hello")
	asOperator(t, host, alice.group, func(h hostStore) {
		var rotations int
		for _, e := range h.events() {
			var op group.Operation
			if op.UnmarshalJSON(e.Payload) == nil && op.Action.Method() == group.MethodRotationCommit {
				rotations++
			}
		}
		if rotations != 2 {
			t.Errorf("there were %d rotations", rotations)
		}
	})
}
