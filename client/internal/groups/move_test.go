package groups_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func (m member) moveHome(to *testnet.Server) {
	m.t.Helper()
	m.Must(errors.Join(m.Move(m.t.Context(), to.Link()), m.WaitMove(m.t.Context())))
}

func (m member) moveGroup() client.GroupInfo {
	m.t.Helper()
	info, err := m.MoveGroup(testclient.Context(m.t), m.group, client.HostMove{})
	m.Must(err)
	return info
}

func (m member) awaitHost(host string) client.GroupInfo {
	m.t.Helper()
	return m.await("is at the new host", func(g client.GroupInfo) bool { return g.Host == host && g.Move == nil })
}

func (m member) lines() (lines []string) {
	for _, message := range m.History(m.group) {
		if message.Notice != "" {
			lines = append(lines, message.Text)
		}
	}
	return lines
}

func TestAGroupThatMovesIsTheSameChat(t *testing.T) {
	_, all := crew(t, "Bob", "Carol", "Dana")
	alice, bob, carol, dana := all[0], all[1], all[2], all[3]
	alice.do(client.GroupPromote, bob)
	alice.do(client.GroupBan, dana)
	carol.Must(carol.SetGroupNickname(t.Context(), carol.group, "Caz"))
	carol.say("before")
	bob.sees("before")
	carol.sees("before")
	tablet := member{carol.Link("tablet").AwaitHistory(), t, carol.group}
	before := bob.lines()
	wantError(t, refusal(bob.MoveGroup(t.Context(), bob.group, client.HostMove{})), client.CodeRefused, "owner")

	for round := range 2 {
		alice.moveHome(testnet.Relay(t))
		host := alice.moveGroup().Host
		for _, m := range []member{bob, carol, tablet} {
			m.awaitHost(host)
		}
		alice.await("has everyone back", func(g client.GroupInfo) bool {
			return !slices.ContainsFunc(g.Members, func(m client.GroupMember) bool { return m.Absent })
		})
		bob.await("is an administrator", func(g client.GroupInfo) bool { return g.Can.Has(client.CanInviteByLink) })
		if lines := bob.lines()[len(before):]; len(lines) != round+1 || lines[round] != "The group has moved to "+host {
			t.Errorf("Bob's chat says %q", lines)
		}
	}
	parent := bob.find("before")
	must(bob.Send(t.Context(), bob.group, client.Outgoing{Text: "after", ReplyTo: parent.ID}))
	tablet.sees("before", "after")
	tablet.say("last")
	alice.sees("before", "after", "last")
	if got := alice.find("after").ReplyTo; got != alice.find("before").ID {
		t.Errorf("the reply answers %q", got)
	}
	info := alice.info()
	if roles(info) != "Alice owner, Bob administrator, Carol member" || len(info.Banned) != 1 || info.Members[2].Nickname != "Caz" {
		t.Errorf("after the moves: %+v", info)
	}
	if chats := must(tablet.Chats(t.Context(), 0)); len(slices.DeleteFunc(chats, func(c client.Chat) bool { return c.Kind != client.Group })) != 1 {
		t.Errorf("the tablet has %+v", chats)
	}
}

func TestWhatWaitsGoesToTheNewHostInOrder(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	carol.Stop()
	bob.Stop()
	bob.Open(offline)
	bob.Say(bob.group, "one")
	bob.Say(bob.group, "two")
	alice.moveHome(testnet.Relay(t))
	alice.moveGroup()
	alice.do(client.GroupRemove, carol)
	bob.sync()
	alice.sees("one", "two")
	carol.Open()
	carol.awaitState(client.GroupRemoved)
	if got := roles(alice.info()); got != "Alice owner, Bob member" {
		t.Errorf("the members are %s", got)
	}
}

func TestAMoveResumesAfterAFailureAtAnyStep(t *testing.T) {
	for _, step := range []string{"group.create", "group.create-done", "group.message.send-done", "group.close", "group.close-done"} {
		t.Run(step, func(t *testing.T) {
			_, all := crew(t, "Bob")
			alice, bob := all[0], all[1]
			alice.moveHome(testnet.Relay(t))
			alice.Stop()
			var dead atomic.Bool
			alice.Open(func(o *client.Options) {
				o.Hooks.Step = func(name string) error {
					if name == step || dead.Load() {
						dead.Store(true)
						return errors.New("killed")
					}
					return nil
				}
				o.Hooks.Commit = func() error { return map[bool]error{true: errors.New("killed")}[dead.Load()] }
			})
			if _, err := alice.MoveGroup(t.Context(), alice.group, client.HostMove{}); err == nil || !dead.Load() {
				t.Fatalf("the move did not stop: %v", err)
			}
			_ = alice.Close()
			alice.Open(func(o *client.Options) { o.Hooks.Step, o.Hooks.Commit = nil, nil })
			wait.Until(t, "Bob has followed", func() bool {
				return slices.ContainsFunc(bob.lines(), func(line string) bool { return strings.HasPrefix(line, "The group has moved") })
			})
			bob.say("here")
			alice.sees("here")
		})
	}
}
