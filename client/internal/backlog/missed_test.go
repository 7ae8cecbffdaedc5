package backlog_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// trio returns a host, and three who live elsewhere, in a group on it that has history off.
func trio(t *testing.T) (host *testnet.Server, alice, bob, carol member) {
	t.Parallel()
	host, home := testnet.Relay(t), testnet.Relay(t)
	alice = create(t, testclient.New(t, "Alice", host.Link()))
	alice.setHistory(0)
	bob, carol = alice.applicant(testclient.New(t, "Bob", home.Link())), alice.applicant(testclient.New(t, "Carol", home.Link()))
	alice.approve(bob)
	alice.approve(carol)
	alice.moveHome()
	return host, alice, bob, carol
}

func (m member) moveHome() {
	ctx := testclient.Context(m.t)
	m.Must(errors.Join(m.Move(ctx, testnet.Relay(m.t).Link()), m.WaitMove(ctx)))
}

func (m member) moveGroup() {
	must(m.MoveGroup(testclient.Context(m.t), m.group, client.HostMove{}))
}

func (m member) count(text string) int {
	return len(slices.DeleteFunc(m.History(m.group), func(message client.Message) bool { return !strings.Contains(message.Text, text) }))
}

func TestWhatWasSaidMeanwhileIsGiven(t *testing.T) {
	_, alice, bob, carol := trio(t)
	ctx := testclient.Context(t)
	typo, regret := bob.say("frist"), bob.say("regret")
	settle(carol, alice)
	carol.Must(carol.MarkRead(ctx, carol.find("regret").ID))
	carol.Stop()
	alice.moveGroup()
	second := bob.say("second")
	must(bob.Edit(ctx, typo, "first"))
	must(bob.Delete(ctx, regret))
	must(bob.React(ctx, typo, "👍", true))
	must(bob.PinMessage(ctx, typo, true))
	settle(bob, alice)
	alice.moveHome()
	alice.moveGroup()
	must(bob.Send(ctx, bob.group, client.Outgoing{Text: "@Carol look", ReplyTo: second}))
	alice.find("look")
	must(alice.SetDisappearing(ctx, alice.group, time.Hour))
	alice.say("fleeting")

	carol.Open()
	carol.Expect(carol.group, "first", "second", "@Carol look", "fleeting")
	if m := carol.find("first"); !m.Edited || len(m.Reactions) != 1 || !m.Pinned {
		t.Errorf("the first is %+v", m)
	}
	if m := carol.find("look"); !m.Mention || m.PassedOnBy != "" || m.ReplyTo != carol.find("second").ID || carol.find("second").PassedOnBy != "" {
		t.Errorf("the reply is %+v", m)
	}
	if m := carol.find("fleeting"); m.ExpiresAt.IsZero() || m.ExpiresAt.After(alice.find("fleeting").ExpiresAt.Add(time.Second)) {
		t.Errorf("the disappearing one is %+v", m)
	}
	if unread := must(carol.Unread(ctx)); unread.Total != 3 || carol.count("passed on")+bob.count("passed on") > 0 || carol.count("disappear after") != 1 {
		t.Errorf("%d are unread in %+v", unread.Total, carol.History(carol.group))
	}
}

func TestAnotherMemberGivesWhatWasSaidMeanwhile(t *testing.T) {
	_, alice, bob, carol := trio(t)
	settle(carol)
	carol.Stop()
	alice.moveGroup()
	bob.say("meanwhile")
	bob.Stop()
	alice.Stop()
	var dead atomic.Bool
	alice.Open(func(o *client.Options) {
		o.Hooks.Step = func(name string) error {
			dead.CompareAndSwap(false, strings.HasSuffix(name, "approve-done"))
			return nil
		}
		o.Hooks.Commit = func() error { return map[bool]error{true: os.ErrClosed}[dead.Load()] }
	})
	carol.Open(later)
	carol.find("Messages may be missing")
	bob.Open()
	settle(carol, bob)
	carol.find("meanwhile")
	wait.Until(t, "the line has gone", func() bool { return carol.count("may be missing") == 0 })
}

func TestNewcomerAfterAMoveIsGivenHistory(t *testing.T) {
	host, alice, bob := crew(t)
	first := bob.say("first")
	must(bob.Send(testclient.Context(t), bob.group, client.Outgoing{Text: "reply", ReplyTo: first}))
	alice.find("reply")
	alice.moveHome()
	alice.moveGroup()
	must(bob.Send(testclient.Context(t), bob.group, client.Outgoing{Text: "after", ReplyTo: first}))
	alice.find("after")
	carol := member{User: testclient.New(t, "Carol", host.Link()), t: t}
	carol.group = must(carol.JoinGroup(testclient.Context(t), must(alice.InviteToGroup(testclient.Context(t), alice.group, client.GroupInviteOptions{})).Link)).ID
	alice.approve(carol)
	carol.Expect(carol.group, "first", "reply", "after")
	for _, text := range []string{"reply", "after"} {
		if m := carol.find(text); m.PassedOnBy != "" || m.ReplyTo != carol.find("first").ID {
			t.Errorf("got %+v", m)
		}
	}
}

// Bob's last words reach only the host and himself, Carol has read even less, and both skip a successor.
func TestWhatADeadHostTookLastIsNotLost(t *testing.T) {
	host, alice, bob, carol := trio(t)
	ctx := testclient.Context(t)
	typo, regret := bob.say("frist"), bob.say("regret")
	old := bob.say("old")
	settle(carol, alice)
	carol.Stop()
	bob.say("unproven")
	must(bob.Delete(ctx, old))
	settle(bob, alice)
	alice.Stop()
	must(bob.Edit(ctx, typo, "first"))
	must(bob.Delete(ctx, regret))
	must(bob.React(ctx, typo, "👍", true))
	bob.say("last")
	bob.Stop()
	host.Stop()
	alice.Open()
	alice.moveGroup()
	alice.moveHome()
	alice.moveGroup()

	bob.Open()
	wait.Until(t, "Alice has the reaction", func() bool { return len(alice.find("first").Reactions) == 1 })
	alice.Expect(alice.group, "first", "unproven", "last")
	carol.Open()
	carol.find("last")
	wait.Until(t, "Carol has the changes", func() bool { return carol.count("frist")+carol.count("regret") == 0 })
	carol.Expect(carol.group, "first", "unproven", "last")
	if m := carol.find("unproven"); m.PassedOnBy != alice.ID || m.From != bob.ID || len(carol.find("first").Reactions) != 1 {
		t.Errorf("got %+v", carol.History(carol.group))
	}
}
