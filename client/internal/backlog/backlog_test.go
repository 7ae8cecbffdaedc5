package backlog_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// member is one user's view of one group.
type member struct {
	*testclient.User
	t     testing.TB
	group string
}

func create(t testing.TB, u *testclient.User) member {
	return member{u, t, must(u.CreateGroup(testclient.Context(t), client.NewGroup{Name: "crew", History: new(int64(3600))})).ID}
}

// crew returns a host, and Alice and Bob in a group of hers that has history on.
func crew(t *testing.T, options ...testnet.Option) (host *testnet.Server, alice, bob member) {
	t.Parallel()
	host = testnet.Relay(t, options...)
	alice = create(t, testclient.New(t, "Alice", host.Link()))
	bob = alice.applicant(testclient.New(t, "Bob", host.Link()))
	alice.approve(bob)
	return host, alice, bob
}

func (m member) applicant(u *testclient.User) member {
	ctx := testclient.Context(m.t)
	must(u.JoinGroup(ctx, must(m.InviteToGroup(ctx, m.group, client.GroupInviteOptions{})).Link))
	return member{u, m.t, m.group}
}

func (m member) approve(other member) {
	m.Must(m.ManageGroup(testclient.Context(m.t), m.group, client.GroupApprove, other.ID))
}

func (m member) sync() { must(m.Sync(testclient.Context(m.t))) }

func (m member) say(text string) string { return m.Deliver(m.group, text) }

func (m member) setHistory(seconds int64) {
	m.Must(m.UpdateGroup(testclient.Context(m.t), m.group, client.GroupUpdate{History: &seconds}))
}

// find waits for a message or a notice.
func (m member) find(text string) (found client.Message) {
	m.t.Helper()
	wait.Until(m.t, m.Name+" has "+text, func() bool {
		all := m.History(m.group)
		i := slices.IndexFunc(all, func(message client.Message) bool { return strings.Contains(message.Text, text) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

// settle waits until all that the members have queued has reached each of them.
func settle(members ...member) {
	for range 2 {
		for _, m := range members {
			m.sync()
		}
	}
}

func later(o *client.Options) { o.Hooks.Now = func() time.Time { return time.Now().Add(time.Minute) } }

func TestNewcomerIsGivenHistory(t *testing.T) {
	_, alice, bob := crew(t)
	ctx := testclient.Context(t)
	bob.Must(bob.SetGroupNickname(ctx, bob.group, "Bobby"))
	first, typo, regret := alice.say("first"), bob.say("secnod"), bob.say("regret")
	path := filepath.Join(t.TempDir(), "plan.txt")
	alice.Must(os.WriteFile(path, []byte("the plan"), 0o600))
	must(bob.Edit(ctx, typo, "second"))
	must(bob.Delete(ctx, regret))
	must(bob.React(ctx, bob.find("first").ID, "👍", true))
	settle(bob, alice)
	must(alice.React(ctx, first, "🎉", true))
	file := must(alice.SendFiles(ctx, alice.group, client.Outgoing{Text: "a file", ReplyTo: first}, path))
	settle(alice)
	must(alice.Edit(ctx, file.ID, "the file"))
	settle(alice)
	alice.setHistory(0)
	alice.say("off the record")
	alice.setHistory(3600)
	must(alice.SetDisappearing(ctx, alice.group, time.Hour))
	alice.say("fleeting")
	settle(alice)

	carol := alice.applicant(testclient.New(t, "Carol", testnet.Relay(t).Link()))
	carol.Stop()
	alice.approve(carol)
	alice.Stop()
	carol.Open()
	carol.sync()
	carol.Expect(carol.group, "first", "second", "the file")
	carol.find("Alice passed on 3 earlier messages")
	if m := carol.find("first"); len(m.Reactions) != 2 || m.PassedOnBy != "" || m.From != alice.ID {
		t.Errorf("the first is %+v", m)
	}
	if m := carol.find("second"); !m.Edited || m.PassedOnBy != "" || m.Name != "Bobby" {
		t.Errorf("the edited one is %+v", m)
	}
	m := carol.find("the file")
	if m.PassedOnBy != alice.ID || m.Quote == nil || string(must(carol.ReadFile(ctx, m.ID, 0))) != "the plan" {
		t.Errorf("the edited file is %+v", m)
	}
	if unread, hits := must(carol.Unread(ctx)), must(carol.Search(ctx, client.Query{Words: "second"})); unread.Total != 0 || len(hits) != 1 {
		t.Errorf("%d are unread, and %d found", unread.Total, len(hits))
	}
	must(bob.Edit(ctx, typo, "2nd"))
	carol.find("2nd")
	carol.Expect(carol.group, "first", "2nd", "the file")
}

func TestChangesOvertakeTheBundle(t *testing.T) {
	host, alice, bob := crew(t)
	ctx := testclient.Context(t)
	kept, regret := bob.say("kept"), bob.say("regret")
	settle(alice)
	carol := alice.applicant(testclient.New(t, "Carol", host.Link()))
	carol.sync()
	carol.Stop()
	alice.approve(carol)
	settle(alice)
	must(bob.Delete(ctx, regret))
	must(bob.Edit(ctx, kept, "edited"))
	must(bob.React(ctx, kept, "👍", true))
	must(bob.Send(ctx, bob.group, client.Outgoing{Text: "reply", ReplyTo: kept}))
	settle(bob)
	carol.Open()
	carol.find("passed on 2")
	carol.Expect(carol.group, "edited", "reply")
	if parent := carol.find("edited"); len(parent.Reactions) != 1 || carol.find("reply").ReplyTo != parent.ID {
		t.Errorf("got %+v", carol.History(carol.group))
	}
}

// The approver's commits fail from the approval on, as if it had been killed.
func TestAnotherMemberAnswers(t *testing.T) {
	host, alice, bob := crew(t)
	alice.say("first")
	settle(bob)
	carol := alice.applicant(testclient.New(t, "Carol", host.Link()))
	alice.Stop()
	alice.Open(func(o *client.Options) {
		var dead atomic.Bool
		o.Hooks.Step = func(name string) error {
			dead.Store(dead.Load() || strings.HasSuffix(name, "approve-done"))
			return nil
		}
		o.Hooks.Commit = func() error {
			if dead.Load() {
				return os.ErrClosed
			}
			return nil
		}
	})
	_ = alice.ManageGroup(testclient.Context(t), alice.group, client.GroupApprove, carol.ID)
	alice.Stop()
	carol.find("Waiting for a member")
	carol.Stop()
	carol.Open(later)
	settle(carol, bob)
	carol.find("Bob passed on 1 earlier message")
	if m := carol.find("first"); m.PassedOnBy != "" {
		t.Errorf("got %+v", m)
	}
}

func TestHostRefusesTheUpload(t *testing.T) {
	host, alice, _ := crew(t, func(o *relay.Options) { o.MaxUpload = 1 })
	for i := range 4 {
		alice.say(fmt.Sprint("message ", i, strings.Repeat(".", 35<<10)))
	}
	carol := alice.applicant(testclient.New(t, "Carol", host.Link()))
	alice.approve(carol)
	carol.find("older ones are missing")
	carol.find("message 3")
}

func TestHistoryIsPassedOnAgainAndReachesOtherDevices(t *testing.T) {
	host, alice, bob := crew(t)
	bob.say("first")
	carol := alice.applicant(testclient.New(t, "Carol", host.Link()))
	laptop := member{carol.Link("laptop").AwaitHistory(), t, carol.group}
	alice.approve(carol)
	carol.find("first")
	laptop.find("first")
	alice.Must(alice.ManageGroup(testclient.Context(t), alice.group, client.GroupPromote, carol.ID))
	carol.find("an administrator")
	dave := carol.applicant(testclient.New(t, "Dave", host.Link()))
	carol.approve(dave)
	dave.find("Carol passed on 1")
	if m := dave.find("first"); m.PassedOnBy != "" || m.From != bob.ID {
		t.Errorf("got %+v", m)
	}
}

func TestBundleLeavesTheHostOnceTaken(t *testing.T) {
	host, alice, _ := crew(t)
	var deleted atomic.Bool
	alice.Open(func(o *client.Options) {
		o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
			deleted.CompareAndSwap(false, method == uploadwire.MethodDelete.Name)
			return nil
		}
	})
	alice.say("first")
	carol := alice.applicant(testclient.New(t, "Carol", host.Link()))
	carol.Stop()
	alice.approve(carol)
	settle(alice)
	if deleted.Load() {
		t.Error("the bundle was deleted before it was taken")
	}
	carol.Open()
	wait.Until(t, "the bundle is deleted", deleted.Load)
	carol.find("first")
}
