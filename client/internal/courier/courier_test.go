package courier_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

type user = testclient.User

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// crew is a group whose host is nobody's home any more.
type crew struct {
	t     *testing.T
	host  *testnet.Server
	owner *user
	id    string
}

func newCrew(t *testing.T) crew {
	t.Parallel()
	host := testnet.Relay(t)
	owner := testclient.New(t, "Olga", host.Link())
	c := crew{t, host, owner, must(owner.CreateGroup(t.Context(), client.NewGroup{Name: "crew"})).ID}
	c.moveHome()
	return c
}

func (c crew) moveHome() *testnet.Server {
	home := testnet.Relay(c.t)
	c.owner.Must(c.owner.Move(c.t.Context(), home.Link()))
	c.owner.Must(c.owner.WaitMove(c.t.Context()))
	return home
}

func (c crew) sync(users ...*user) {
	for _, u := range users {
		must(u.Sync(testclient.Context(c.t)))
	}
}

// add admits somebody who lives on a relay of their own.
func (c crew) add(name string, opts ...testclient.Option) *user {
	ctx, u := testclient.Context(c.t), testclient.New(c.t, name, testnet.Relay(c.t).Link(), opts...)
	must(u.JoinGroup(ctx, must(c.owner.InviteToGroup(ctx, c.id, client.GroupInviteOptions{})).Link))
	c.owner.Must(c.owner.ManageGroup(ctx, c.id, client.GroupApprove, u.ID))
	c.sync(c.owner, u, u, c.owner)
	return u
}

func (c crew) move(by *user, how client.HostMove) string {
	c.t.Helper()
	info, err := by.MoveGroup(testclient.Context(c.t), c.id, how)
	by.Must(err)
	return info.Host
}

func (c crew) info(u *user) client.GroupInfo { return must(u.Group(c.t.Context(), c.id)) }

func (c crew) awaitHost(u *user, host string) {
	c.t.Helper()
	wait.Until(c.t, u.Name+" is at the new host", func() bool {
		info := c.info(u)
		return info.Host == host && info.Move == nil
	})
}

func (c crew) requests(u *user) []client.Request { return must(u.Requests(c.t.Context())) }

func (c crew) notices(u *user, part string) (list []string) {
	for _, m := range u.History(c.id) {
		if m.Notice != "" && strings.Contains(m.Text, part) {
			list = append(list, m.Text)
		}
	}
	return list
}

// inProfile runs fn on a user's profile, while the client is stopped.
func inProfile(u *user, fn func(*profile.Tx, *account.Self, *outbox.Outbox)) {
	u.Stop()
	store := must(must(profile.Unlock(u.Options.Dir, nil)).Open())
	self := must(account.Load(store, time.Now))
	u.Must(store.Update(func(tx *profile.Tx) error { fn(tx, self, outbox.New(store, time.Now, self, nil)); return nil }))
	u.Must(store.Close())
	u.Open()
}

func TestStrangersFollowWithTheOldHostDead(t *testing.T) {
	c := newCrew(t)
	file := filepath.Join(t.TempDir(), "settings.toml")
	c.owner.Must(os.WriteFile(file, []byte("member_requests = false\n"), 0o600))
	ann, shy, blocked, friend := c.add("Ann"), c.add("Shy", func(o *client.Options) { o.SettingsFile = file }), c.add("Bo"), c.add("Fay")
	c.add("Old", func(o *client.Options) { o.Hooks.NoCards = true })
	c.owner.Befriend(friend)
	c.owner.Must(c.owner.Block(t.Context(), blocked.ID))
	chats := len(must(c.owner.Chats(t.Context(), 0)))
	c.host.Stop()
	host := c.move(c.owner, client.HostMove{})
	c.owner.Stop() // the command has ended
	for _, u := range []*user{ann, shy, blocked, friend} {
		wait.Until(t, u.Name+" has the pointer", func() bool { return c.info(u).Host == host })
	}
	c.owner.Open()
	for _, u := range []*user{ann, shy, blocked, friend} {
		c.awaitHost(u, host)
		if list := c.requests(u); len(list) > 0 {
			t.Errorf("%s has the requests %+v", u.Name, list)
		}
	}
	if _, err := ann.Chat(t.Context(), c.owner.ID); err == nil || len(must(c.owner.Chats(t.Context(), 0))) != chats || len(friend.Texts(c.owner.ID)) > 0 {
		t.Error("a pointer shows as a chat, or in one")
	}
	c.move(c.owner, client.HostMove{}) // which tries again
	if got := c.notices(c.owner, "could not reach"); len(got) != 1 || !strings.Contains(got[0], "reach Old with") {
		t.Errorf("the owner is told %q", got)
	}

	// A request names the successor, and leads to the chat.
	ann.Say(must(ann.FindRecipient(testclient.Context(t), "fay")), "hi")
	if r := friend.AwaitRequest(ann.ID); r.Group != c.id {
		t.Errorf("the request is %+v", r)
	}
}

func TestAMemberWhoIsAwayFollowsTwoMoves(t *testing.T) {
	c := newCrew(t)
	ann := c.add("Ann")
	ann.Stop()
	c.host.Stop()
	second := c.moveHome()
	c.move(c.owner, client.HostMove{})
	c.moveHome()
	second.Stop()
	host := c.move(c.owner, client.HostMove{})
	ann.Open()
	c.awaitHost(ann, host)
	ann.Deliver(c.id, "back")
	c.owner.Expect(c.id, "back")
}

func TestTheLinkLetsInNoOutsider(t *testing.T) {
	c := newCrew(t)
	if _, err := c.owner.GroupMoveLink(t.Context(), c.id); client.ErrorCode(err) != client.CodeNotAllowed {
		t.Errorf("before a move: %v", err)
	}
	c.move(c.owner, client.HostMove{})
	eve := testclient.New(t, "Eve", c.host.Link())
	id := must(eve.JoinGroup(testclient.Context(t), must(c.owner.GroupMoveLink(t.Context(), c.id)))).ID
	wait.Until(t, "Eve is turned down", func() bool {
		c.sync(c.owner, eve)
		return must(eve.Group(t.Context(), id)).State == client.GroupRejected
	})
}

func TestAnotherAccountsPointerChangesNothing(t *testing.T) {
	c := newCrew(t)
	ann, member, stranger := c.add("Ann"), c.add("Mel"), testclient.New(t, "Eve", c.host.Link())
	before := c.info(ann).Host
	var owners protocol.Certificate
	var hint protocol.RelayHint
	inProfile(c.owner, func(_ *profile.Tx, self *account.Self, _ *outbox.Outbox) {
		owners, hint = self.State().Certificate, self.State().Home.Hint()
	})
	for _, forger := range []*user{member, stranger} {
		ann.Befriend(forger)
		inProfile(forger, func(tx *profile.Tx, self *account.Self, out *outbox.Outbox) {
			var forged []group.Pointer
			for _, signer := range []protocol.Certificate{self.State().Certificate, owners} {
				forged = append(forged, must(group.PointerBody{
					Group: group.DeriveID(self.Network, self.Account, hint.Key.RelayID(), []byte(rand.Text()[:16])), Lineage: group.Lineage{Former: []group.ID{group.ID(c.id)}, Base: 1 << 33},
					Host: hint, Invite: group.NewInviteID(), ExpiresAt: time.Now().Add(time.Hour).Unix(), Signer: signer,
				}.Sign(self.Network, self.Device)))
			}
			content := protocol.Doc(`{"$type":"godwit.group.pointers"}`).With("godwit_pointers", protocol.MustEncode(forged))
			out.Add(tx, outbox.Entry{Chat: ann.ID, Kind: history.Direct, Purpose: "pointers", Content: content})
		})
		forger.Deliver(ann.ID, "behind it")
		ann.Expect(forger.ID, "behind it")
	}
	c.sync(ann)
	if info := c.info(ann); info.Host != before || info.Move != nil || len(c.requests(ann)) > 0 {
		t.Errorf("Ann has %+v, and the requests %+v", info, c.requests(ann))
	}
}

func TestMembersAreAskedAboutATakeOverOnce(t *testing.T) {
	c := newCrew(t)
	admin, yes, no := c.add("Ada"), c.add("Yes"), c.add("No")
	c.owner.Must(c.owner.ManageGroup(t.Context(), c.id, client.GroupPromote, admin.ID))
	c.sync(admin, yes, no)
	c.owner.Stop()
	c.host.Stop()
	host := c.move(admin, client.HostMove{TakeOver: true})
	asked := func(u *user) string {
		wait.Until(t, u.Name+" is asked", func() bool {
			return slices.ContainsFunc(c.requests(u), func(r client.Request) bool { return r.Kind == client.GroupMoveRequest })
		})
		return c.requests(u)[0].ID
	}
	no.Must(no.Dismiss(t.Context(), asked(no)))
	late := asked(yes)
	must(yes.Accept(testclient.Context(t), late))
	c.awaitHost(yes, host)

	// Without its schedules, the courier repeats at once.
	inProfile(admin, func(tx *profile.Tx, _ *account.Self, _ *outbox.Outbox) {
		const schedules = profile.Table[struct{}]("courier_schedules")
		if !schedules.Delete(tx, tx.Blind(no.ID)) || groups.Peek(tx, group.ID(c.id)).Pointer == nil {
			t.Error("no repeat is planned")
		}
	})
	c.sync(admin, no)
	if list := c.requests(no); len(list) > 0 || c.info(no).Host == host {
		t.Errorf("after a dismissal: %+v", list)
	}
}

func TestATeamsPointersComeInOneMessage(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t)
	c := crew{t: t, host: host, owner: testclient.New(t, "Olga", host.Link())}
	c.id = must(c.owner.CreateGroup(t.Context(), client.NewGroup{Name: "crew", Team: true})).ID
	room := c
	room.id = must(c.owner.CreateGroup(t.Context(), client.NewGroup{Name: "ops", In: c.id})).ID
	c.moveHome()
	ann := c.add("Ann")
	wait.Until(t, "Ann is in the room", func() bool {
		info, _ := ann.Group(t.Context(), room.id)
		return info.State == client.GroupJoined
	})
	c.sync(c.owner)
	ann.Stop()
	host.Stop()
	to := c.move(c.owner, client.HostMove{})
	inProfile(c.owner, func(tx *profile.Tx, _ *account.Self, _ *outbox.Outbox) {
		type schedule struct {
			Groups []string
			Sent   int
		}
		if s, _ := profile.Table[schedule]("courier_schedules").Get(tx, tx.Blind(ann.ID)); len(s.Groups) != 2 || s.Sent != 1 {
			t.Errorf("Ann's schedule is %+v", s)
		}
	})
	ann.Open()
	c.awaitHost(ann, to)
	room.awaitHost(ann, to)
}

func TestThePointerOfARemovedDeviceChangesNothing(t *testing.T) {
	c := newCrew(t)
	ann := c.add("Ann")
	before := c.info(ann).Host
	tablet := c.owner.Link("tablet").AwaitHistory()
	c.sync(tablet)
	ann.Stop()
	c.host.Stop()
	c.move(tablet, client.HostMove{})
	var device protocol.DeviceID
	inProfile(tablet, func(_ *profile.Tx, self *account.Self, _ *outbox.Outbox) { device = self.DeviceID })
	tablet.Stop()
	c.owner.Must(c.owner.RemoveDevice(testclient.Context(t), string(device)))
	c.owner.Stop()
	ann.Open()
	c.sync(ann)
	if info := c.info(ann); info.Host != before {
		t.Errorf("Ann has %+v", info)
	}
}
