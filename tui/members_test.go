//go:build unix

package tui

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestMessagingAMember(t *testing.T) {
	home, alice, _ := friends(t)
	ctx := testclient.Context(t)
	crew := must(alice.c.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	link := must(alice.c.InviteToGroup(ctx, crew, client.GroupInviteOptions{})).Link
	bob := newUser(t, "Bob", home)
	for _, u := range []*user{bob, newUser(t, "Carol", home), newUser(t, "Dave", home)} {
		must(u.c.JoinGroup(ctx, link))
		if err := alice.c.ManageGroup(ctx, crew, client.GroupApprove, u.id); err != nil {
			t.Fatal(err)
		}
		must(u.c.Sync(ctx))
		must(u.c.Wait(ctx, must(u.c.Send(ctx, crew, client.Outgoing{Text: "here"})).ID, client.TargetAccepted))
	}
	must(alice.c.Sync(ctx))

	alice.sit().do(ctrlK+"bob", "› bob", "▌ Bob")
	alice.do("\r", "Message Bob", "has not accepted")
	alice.do("knock knock\r", "knock knock")
	bob.sit().See("Alice from # crew wants")
	bob.do(ctrlR+"a", "Message Alice", "knock knock")

	alice.open("crew")
	alice.do("/members\r", "Owner")
	alice.pick("Carol")
	alice.do("\r", "Message Carol")

	alice.open("crew")
	alice.See("Message # crew", "· You let Dave in")
	alice.do(up+"m", "Message Dave")
}
