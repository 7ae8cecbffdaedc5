package groups_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testnet/testclient"
	"github.com/godwit-im/godwit/protocol/group"
)

// cable loses the next large request, or the answer to it, and is then down until it is mended.
type cable struct {
	losesRequest, losesAnswer, down atomic.Bool
	// staysUp lets the client reconnect at once.
	staysUp bool
}

// large makes a text that a cable notices.
func large(text string) string { return text + strings.Repeat(".", 3500) }

var errCut = errors.New("the cable is cut")

func (c *cable) plug(o *client.Options) {
	o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if c.down.Load() {
			return nil, errCut
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &cableConn{Conn: conn, cable: c}, err
	}
}

type cableConn struct {
	net.Conn
	cable  *cable
	unread atomic.Int64 // bytes written since the last read
}

func (c *cableConn) cut(armed *atomic.Bool, written int64) bool {
	if written < 3500 || !armed.CompareAndSwap(true, false) {
		return false
	}
	c.cable.down.Store(!c.cable.staysUp)
	_ = c.Close()
	return true
}

func (c *cableConn) Write(p []byte) (int, error) {
	if c.cut(&c.cable.losesRequest, c.unread.Add(int64(len(p)))) {
		return 0, errCut
	}
	return c.Conn.Write(p)
}

func (c *cableConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.cut(&c.cable.losesAnswer, c.unread.Swap(0)) {
		return 0, errCut
	}
	return n, err
}

func TestAnUnansweredMessageArrivesOnceAcrossARotation(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	var c cable
	bob.Open(c.plug)
	var want []string
	for name, lose := range map[string]*atomic.Bool{"request": &c.losesRequest, "answer": &c.losesAnswer} {
		bob.sync()
		lose.Store(true)
		want = append(want, large(name), "after the "+name)
		id := bob.Say(bob.group, large(name))
		bob.awaitMessage(id, func(m client.Message) bool { return m.State == client.SubmissionUnknown })
		alice.Must(alice.RotateGroup(t.Context(), alice.group))
		c.down.Store(false)
		bob.Must(bob.Reconnect(t.Context()))
		bob.say("after the " + name)
		alice.sees(want...)
	}
	asOperator(t, host, alice.group, func(h hostStore) {
		if events := len(h.events()); events != 8 {
			t.Errorf("the timeline has %d events, want the creation, the approval, 2 rotations and 4 messages", events)
		}
	})
}

func TestAnUnansweredChangeIsMadeOnce(t *testing.T) {
	host, all := crew(t)
	alice, c := all[0], &cable{staysUp: true}
	alice.Open(c.plug)
	describe := func(text string) error {
		return alice.UpdateGroup(testclient.Context(t), alice.group, client.GroupUpdate{Description: new(large(text))})
	}
	for name, lose := range map[string]*atomic.Bool{"request": &c.losesRequest, "answer": &c.losesAnswer} {
		alice.sync()
		lose.Store(true)
		if alice.Must(describe(name)); lose.Load() || alice.info().Description != large(name) {
			t.Errorf("with the %s lost, the description is %.10q", name, alice.info().Description)
		}
	}
	c = new(cable)
	alice.Open(c.plug)
	alice.sync()
	c.losesRequest.Store(true)
	wantError(t, describe("never"), client.CodeUnreachable, "not known whether")
	alice.Open(new(cable).plug)
	alice.sync()
	asOperator(t, host, alice.group, func(h hostStore) {
		if events := len(h.events()); events != 3 {
			t.Errorf("the timeline has %d events, want the creation and 2 updates", events)
		}
	})
}

func TestAnUnansweredCreationGoesOn(t *testing.T) {
	_, all := crew(t)
	alice, c := all[0], new(cable)
	alice.Open(c.plug)
	for name, lose := range map[string]*atomic.Bool{"request": &c.losesRequest, "answer": &c.losesAnswer} {
		alice.sync()
		lose.Store(true)
		wantError(t, refusal(alice.CreateGroup(t.Context(), client.NewGroup{Name: name, Description: large("")})), client.CodeUnfinished, "not confirmed")
		c.down.Store(false)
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
	testclient.Eventually(t, "the first device has the group", func() bool {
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
