package teams_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func refusal[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, code, says string) {
	t.Helper()
	if client.ErrorCode(err) != code || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (%s), want %s with %q", err, client.ErrorCode(err), code, says)
	}
}

// team is one that Ann owns.
type team struct {
	t    *testing.T
	ctx  context.Context
	host *testnet.Server
	id   string
	ann  *testclient.User
}

func newTeam(t *testing.T) team {
	t.Helper()
	t.Parallel()
	tm := team{t: t, ctx: t.Context(), host: testnet.Relay(t)}
	tm.ann = tm.user("Ann")
	tm.id = must(tm.ann.CreateGroup(tm.ctx, client.NewGroup{Name: "acme", Team: true})).ID
	return tm
}

func (tm team) user(name string) *testclient.User { return testclient.New(tm.t, name, tm.host.Link()) }

func (tm team) apply(u *testclient.User, group string) {
	tm.t.Helper()
	u.Must(refusal(u.JoinGroup(tm.ctx, must(tm.ann.InviteToGroup(tm.ctx, group, client.GroupInviteOptions{})).Link)))
}

func (tm team) admit(u *testclient.User) *testclient.User {
	tm.t.Helper()
	tm.apply(u, tm.id)
	tm.do(client.GroupApprove, u)
	tm.awaitState(u, tm.id, client.GroupJoined)
	return u
}

func (tm team) member(name string) *testclient.User { return tm.admit(tm.user(name)) }

func (tm team) administrator(name string) *testclient.User {
	u := tm.member(name)
	tm.do(client.GroupPromote, u)
	return u
}

func (tm team) do(action client.GroupAction, u *testclient.User) {
	tm.t.Helper()
	tm.ann.Must(tm.ann.ManageGroup(tm.ctx, tm.id, action, u.ID))
}

func (tm team) room(by *testclient.User, name string, private bool) string {
	return must(by.CreateGroup(tm.ctx, client.NewGroup{Name: name, In: tm.id, Private: private})).ID
}

func (tm team) await(u *testclient.User, group, what string, done func(client.GroupInfo) bool) {
	tm.t.Helper()
	var info client.GroupInfo
	defer func() {
		if !done(info) {
			tm.t.Logf("%s has %+v", u.Name, info)
		}
	}()
	wait.Until(tm.t, u.Name+" "+what, func() bool {
		info, _ = u.Group(tm.ctx, group)
		return done(info)
	})
}

func (tm team) awaitState(u *testclient.User, group string, state client.GroupState) {
	tm.t.Helper()
	tm.await(u, group, "is "+string(state), func(g client.GroupInfo) bool { return g.State == state })
}

// awaitRoster takes names in the order of [client.GroupInfo], with * after the owner and + after an administrator.
func (tm team) awaitRoster(u *testclient.User, group, want string) {
	tm.t.Helper()
	tm.await(u, group, "sees "+want, func(g client.GroupInfo) bool { return g.State == client.GroupJoined && roster(g) == want })
}

func roster(g client.GroupInfo) string {
	var names []string
	for _, m := range g.Members {
		names = append(names, m.Name+map[client.GroupRole]string{client.GroupOwner: "*", client.GroupAdmin: "+"}[m.Role])
	}
	return strings.Join(names, " ")
}

// wantRooms takes each room's name and state.
func (tm team) wantRooms(u *testclient.User, want ...string) {
	tm.t.Helper()
	var got []string
	for _, r := range must(u.Rooms(tm.ctx, tm.id)) {
		got = append(got, r.Name+" "+string(r.State))
	}
	if !slices.Equal(got, want) {
		tm.t.Errorf("%s has the rooms %q, want %q", u.Name, got, want)
	}
}

func (tm team) sync(users ...*testclient.User) {
	tm.t.Helper()
	for _, u := range users {
		u.Must(refusal(u.Sync(tm.ctx)))
	}
}
