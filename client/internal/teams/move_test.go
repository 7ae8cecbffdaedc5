package teams_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// leaveHome takes the accounts to a new relay.
func (tm team) leaveHome(users ...*testclient.User) {
	tm.t.Helper()
	to := testnet.Relay(tm.t)
	for _, u := range users {
		u.Must(errors.Join(u.Move(tm.ctx, to.Link()), u.WaitMove(tm.ctx)))
	}
}

func (tm team) move(u *testclient.User, group string) (host string) {
	tm.t.Helper()
	return must(u.MoveGroup(tm.ctx, group, client.HostMove{})).Host
}

func (tm team) awaitHost(u *testclient.User, host string, groups ...string) {
	tm.t.Helper()
	for _, id := range groups {
		tm.await(u, id, "is at "+host, func(g client.GroupInfo) bool {
			return g.Host == host && g.Move == nil && g.State == client.GroupJoined && (id == tm.id || g.In == tm.id)
		})
	}
}

func (tm team) wantGroups(u *testclient.User, n int) {
	tm.t.Helper()
	chats := slices.DeleteFunc(must(u.Chats(tm.ctx, 0)), func(c client.Chat) bool { return c.Kind != client.Group })
	if len(chats) != n || slices.ContainsFunc(chats, func(c client.Chat) bool { return !c.IsTeam && c.Team == "" }) {
		tm.t.Errorf("%s has %+v", u.Name, chats)
	}
}

func (tm team) private(name string, members ...*testclient.User) string {
	tm.t.Helper()
	id := tm.room(tm.ann, name, true)
	for _, u := range members {
		must(tm.ann.InviteToGroup(tm.ctx, id, client.GroupInviteOptions{Contact: u.ID}))
		tm.awaitState(u, id, client.GroupJoined)
	}
	return id
}

func TestATeamMovesWithItsRooms(t *testing.T) {
	tm := newTeam(t)
	bob, cat, dan := tm.member("Bob"), tm.member("Cat"), tm.member("Dan")
	open, left, board := tm.room(tm.ann, "open", false), tm.room(tm.ann, "left", false), tm.private("board", cat, dan)
	tm.awaitRoster(bob, open, "Ann* Bob Cat Dan")
	tm.awaitRoster(bob, left, "Ann* Bob Cat Dan")
	tm.sync(cat, dan)
	bob.Must(bob.LeaveGroup(tm.ctx, left))
	cat.Stop()
	dan.Stop()

	tm.leaveHome(tm.ann)
	host := tm.move(tm.ann, tm.id)
	tm.awaitHost(bob, host, tm.id, open)
	tm.do(client.GroupRemove, dan)
	for id, want := range map[string]string{open: "Ann* Bob Cat", left: "Ann* Cat", board: "Ann* Cat"} {
		if g := must(tm.ann.Group(tm.ctx, id)); g.Host != host || roster(g) != want || len(g.Banned) > 0 {
			t.Errorf("Ann has %+v, want %s", g, want)
		}
	}
	bob.Deliver(open, "here")
	cat.Open()
	dan.Open()
	tm.awaitHost(cat, host, tm.id, open, left, board)
	tm.awaitState(dan, board, client.GroupRemoved)
	tm.sync(bob, tm.ann, bob)
	tm.wantRooms(bob, "left left", "open member")
	bob.Must(bob.JoinRoom(tm.ctx, tm.id, left))
	tm.awaitHost(bob, host, left)
	bob.Deliver(left, "back")
	cat.Expect(left, "back")
	tm.wantGroups(bob, 3)
	tm.wantGroups(cat, 4)

	later := tm.room(tm.ann, "later", false)
	tm.awaitHost(bob, host, later)
	must(tm.ann.InviteToGroup(tm.ctx, board, client.GroupInviteOptions{Contact: bob.ID}))
	wait.Until(t, "Bob is in all four rooms", func() bool { return joined(must(bob.Rooms(tm.ctx, tm.id))) == 4 })
}

func joined(rooms []client.Room) int {
	return len(slices.DeleteFunc(rooms, func(r client.Room) bool { return r.State != client.GroupJoined }))
}

func TestARoomThatCannotMoveYetFollowsAndNewcomersGetAll(t *testing.T) {
	tm := newTeam(t)
	bob, mine := tm.administrator("Bob"), tm.room(tm.ann, "mine", false)
	tm.awaitRoster(bob, mine, "Ann* Bob+")
	tm.leaveHome(tm.ann)
	tm.ann.Stop()
	his := tm.room(bob, "his", false)
	bob.Stop()
	tm.ann.Open()
	tm.awaitState(tm.ann, his, client.GroupPending)
	wantError(t, refusal(tm.ann.MoveGroup(tm.ctx, tm.id, client.HostMove{})), client.CodeUnfinished, "not yet his")
	host := must(tm.ann.Group(tm.ctx, tm.id)).Host

	eve := tm.user("Eve")
	id := must(eve.JoinGroup(tm.ctx, must(tm.ann.InviteToGroup(tm.ctx, tm.id, client.GroupInviteOptions{})).Link)).ID
	tm.do(client.GroupApprove, eve)
	tm.awaitState(eve, his, client.GroupPending)
	bob.Open()
	tm.awaitHost(tm.ann, host, his)
	tm.awaitHost(bob, host, tm.id, mine, his)
	tm.id = id
	tm.awaitHost(eve, host, his)
	wait.Until(t, "Eve is in both rooms", func() bool { return joined(must(eve.Rooms(tm.ctx, id))) == 2 })
	tm.wantGroups(eve, 3)
}

func TestTheListLeadsToARoomWhoseHostIsDead(t *testing.T) {
	tm := newTeam(t)
	bob, doomed := tm.member("Bob"), testnet.Relay(t)
	tm.ann.Must(errors.Join(tm.ann.Move(tm.ctx, doomed.Link()), tm.ann.WaitMove(tm.ctx)))
	var ids []string
	for _, private := range []bool{false, true} {
		id := must(tm.ann.CreateGroup(tm.ctx, client.NewGroup{Name: "room", In: tm.id, Private: private, Relay: doomed.Link()})).ID
		must(tm.ann.InviteToGroup(tm.ctx, id, client.GroupInviteOptions{Contact: bob.ID}))
		tm.awaitRoster(bob, id, "Ann* Bob")
		ids = append(ids, id)
	}
	tm.leaveHome(tm.ann)
	doomed.Stop()
	for _, id := range ids {
		tm.awaitHost(bob, tm.move(tm.ann, id), id)
	}
	tm.wantGroups(bob, 3)
}

func TestAKillBetweenTwoRoomsResumes(t *testing.T) {
	tm := newTeam(t)
	one, two := tm.room(tm.ann, "one", false), tm.room(tm.ann, "two", false)
	tm.leaveHome(tm.ann)
	tm.ann.Stop()
	var closed atomic.Int32
	killed := func() error { return map[bool]error{true: errors.New("killed")}[closed.Load() >= 2] }
	tm.ann.Open(func(o *client.Options) {
		o.Hooks.Commit, o.Hooks.Step = killed, func(name string) error {
			if name == "group.close-done" {
				closed.Add(1)
			}
			return killed()
		}
	})
	if _, err := tm.ann.MoveGroup(tm.ctx, tm.id, client.HostMove{}); err == nil {
		t.Fatal("the move did not stop")
	}
	_ = tm.ann.Close()
	tm.ann.Open(func(o *client.Options) { o.Hooks.Step, o.Hooks.Commit = nil, nil })
	tm.awaitHost(tm.ann, must(tm.ann.Group(tm.ctx, tm.id)).Host, one, two)
}
