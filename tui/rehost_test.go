//go:build unix

package tui

import (
	"errors"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
)

// crewOf makes a group of the owner and some contacts, who are in it when this returns.
func crewOf(owner *user, members ...*user) string {
	ctx := owner.t.Context()
	id := must(owner.c.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	link := must(owner.c.InviteToGroup(ctx, id, client.GroupInviteOptions{Approve: true})).Link
	for _, member := range members {
		must(member.c.JoinGroup(ctx, link))
		member.await(func() bool { return must(member.c.Group(ctx, id)).State == client.GroupJoined })
	}
	return id
}

func (u *user) moveHome(to *testnet.Server) {
	u.check(errors.Join(u.c.Move(u.t.Context(), to.Link()), u.c.WaitMove(u.t.Context())))
}

func TestMovingAGroup(t *testing.T) {
	_, alice, others := friends(t, "Bob", "Carol")
	bob, carol := others[0], others[1]
	crewOf(alice, bob, carol)
	carol.check(carol.c.Close())
	alice.sit().open("crew")
	alice.do("/rehost\r", "Or take your home relay")
	alice.do("\r", "there already")
	alice.back("Move this group")

	alice.moveHome(testnet.Relay(t))
	alice.do("/info\r", "r move to another relay")
	alice.do("r", "Or take your home relay")
	alice.do("\r", "there and back", "invite links stop working", "Members may not reach it")
	alice.do("\r", "Moved to", "✓ Go on at the new host", "Yet to follow: Carol.")
	alice.back("Moved to")
	alice.do("/members\r", "yet to follow")
	alice.do("l", "The new host of")
	alice.back("The new host of")
	alice.See("yet to follow")
	carol.c = must(client.Open(t.Context(), carol.options()))
	alice.Gone("yet to follow")
}

func TestFollowingARetiringRelayWithGroups(t *testing.T) {
	old, alice, _ := friends(t)
	ctx, next := t.Context(), testnet.Relay(t)
	band, crew := must(alice.c.CreateGroup(ctx, client.NewGroup{Name: "band"})), crewOf(alice)
	alice.check(relay.Retire(ctx, old.Dir(), next.Link()))
	alice.sit().See("Your relay is closing")
	alice.do(ctrlG, "Yours on the relay that you leave", "# band", "# crew", "[x] moves", "Space tick or untick", "People further away")
	alice.do(" ", "[ ] stays")
	alice.do("\r", "Moved to", "✓ Move the group crew")
	if must(alice.c.Group(ctx, band.ID)).Host != band.Host || must(alice.c.Group(ctx, crew)).Host == band.Host {
		t.Error("the group that was ticked is not the one that moved")
	}
}

func TestTakingAGroupOver(t *testing.T) {
	t.Parallel()
	host, home := testnet.Relay(t), testnet.Relay(t)
	alice, bob, carol := newUser(t, "Alice", host), newUser(t, "Bob", home), newUser(t, "Carol", home)
	ctx, crew := t.Context(), crewOf(alice, bob, carol)
	alice.check(alice.c.ManageGroup(ctx, crew, client.GroupPromote, must(bob.c.Account(ctx)).ID))
	for _, u := range []*user{bob, carol, bob} { // so that each has the roles, and the other's card
		must(u.c.Sync(ctx))
	}
	alice.check(alice.c.Close())
	host.Stop()
	bob.await(func() bool { return must(bob.c.Group(ctx, crew)).Can.Has(client.CanTakeOver) })

	bob.sit().open("crew")
	bob.do("/rehost\r", "Take this group over")
	bob.do("\r", "You become the owner")
	bob.do("y", "Moved to", "Yet to follow")
	carol.sit().See("Bob has taken over # crew")
	carol.do(ctrlR, "makes them its owner", "a follow", "d stay behind")
	carol.do("a", "The group has moved")
	bob.See("Yet to follow: Alice.")
}

func TestMovingAChannel(t *testing.T) {
	_, alice, _ := friends(t)
	alice.send(must(alice.c.CreateChannel(t.Context(), client.NewChannel{Name: "news"})).ID, "first")
	alice.moveHome(testnet.Relay(t))
	alice.sit().open("news")
	alice.do("/rehost\r", "Move this channel to another relay")
	alice.do("\r", "The old one leads on")
	alice.do("\r", "Moved to", "✓ Copy the earlier posts")
}
