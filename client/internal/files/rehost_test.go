package files_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func (u user) admit(id string, other user) (theirs string) {
	ctx := testclient.Context(u.t)
	theirs = must(other.JoinGroup(ctx, must(u.InviteToGroup(ctx, id, client.GroupInviteOptions{})).Link)).ID
	u.Must(u.ManageGroup(ctx, id, client.GroupApprove, other.ID))
	return theirs
}

func (u user) named(chat, text string) (id string) {
	u.t.Helper()
	wait.Until(u.t, u.Name+" has "+text, func() bool {
		all := u.History(chat)
		if i := slices.IndexFunc(all, func(m client.Message) bool { return m.Text == text }); i >= 0 {
			id = all[i].ID
		}
		return id != ""
	})
	return id
}

func TestFilesFollowAGroup(t *testing.T) {
	t.Parallel()
	host, home := testnet.Relay(t), testnet.Relay(t)
	alice, bob, carol := newUser(t, "Alice", host.Link()), newUser(t, "Bob", home.Link()), newUser(t, "Carol", home.Link())
	ctx := t.Context()
	id := must(alice.CreateGroup(ctx, client.NewGroup{Name: "crew", History: new(int64(3600))})).ID
	alice.admit(id, bob)
	alice.admit(id, carol)
	for _, name := range []string{"held", "left"} {
		must(bob.SendFiles(ctx, id, client.Outgoing{Text: name}, write(t, name, []byte(name))))
	}
	must(alice.ReadFile(ctx, alice.named(id, "held"), 0))
	alice.named(id, "left")
	carol.named(id, "left")
	var deleted atomic.Bool
	alice.Open(func(o *client.Options) {
		o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
			deleted.CompareAndSwap(false, method == uploadwire.MethodDelete.Name)
			return nil
		}
	})
	alice.Must(errors.Join(alice.Move(ctx, testnet.Relay(t).Link()), alice.WaitMove(ctx)))
	must(alice.MoveGroup(ctx, id, client.HostMove{}))
	must(alice.Sync(ctx))
	bob.Deliver(id, "Bob is there")
	carol.Deliver(id, "Carol is there")
	host.Stop()

	wait.Until(t, "Carol can read the file", func() bool {
		content, _ := carol.ReadFile(ctx, carol.named(id, "held"), 0)
		return string(content) == "held"
	})
	wantError(t, refusal(carol.ReadFile(ctx, carol.named(id, "left"), 0)), client.CodeNotFound, "has left")
	dave := newUser(t, "Dave", home.Link())
	theirs := alice.admit(id, dave)
	if content := must(dave.ReadFile(ctx, dave.named(theirs, "held"), 0)); string(content) != "held" {
		t.Errorf("Dave has %q", content)
	}
	wait.Until(t, "the bundle is deleted", deleted.Load)
	deleted.Store(false)
	must(bob.Delete(ctx, bob.named(id, "held")))
	wait.Until(t, "the copy is deleted", deleted.Load)
}
