//go:build unix

package tui

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestTheScreenFollowsWhoHoldsAGroupBack(t *testing.T) {
	t.Parallel()
	home, ctx := testnet.Relay(t), testclient.Context(t)
	alice := newUser(t, "Alice", home)
	bob := testclient.New(t, "Bob", home.Link(), func(o *client.Options) { o.Hooks.Released = true })
	crew := must(alice.c.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	alice.sit().open("crew")
	alice.See("forward secret, post-quantum")

	must(bob.JoinGroup(ctx, must(alice.c.InviteToGroup(ctx, crew, client.GroupInviteOptions{})).Link))
	alice.check(alice.c.ManageGroup(ctx, crew, client.GroupApprove, bob.ID))
	alice.See("not forward secret, held back by Bob")
	alice.do("/members\r", "holds back")
	alice.back("holds back")
	alice.do("/info\r", "Not forward secret or post-quantum")

	bob.Open(func(o *client.Options) { o.Hooks.Released = false })
	alice.See("forward secret and post-quantum")
}
