package members_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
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

func offline(o *client.Options) { o.Offline = true }

// crew is a group whose owner and host stay online.
type crew struct {
	t     *testing.T
	host  *testnet.Server
	owner *user
	id    string
}

func newCrew(t *testing.T, team bool) crew {
	t.Parallel()
	host := testnet.Relay(t)
	owner := testclient.New(t, "Olga", host.Link())
	return crew{t, host, owner, must(owner.CreateGroup(testclient.Context(t), client.NewGroup{Name: "crew", Team: team})).ID}
}

func (c crew) sync(users ...*user) {
	for _, u := range users {
		must(u.Sync(testclient.Context(c.t)))
	}
}

func (c crew) add(name string, opts ...testclient.Option) *user {
	return c.admit(testclient.New(c.t, name, c.host.Link(), opts...))
}

func (c crew) admit(u *user) *user {
	ctx := testclient.Context(c.t)
	must(u.JoinGroup(ctx, must(c.owner.InviteToGroup(ctx, c.id, client.GroupInviteOptions{})).Link))
	c.owner.Must(c.owner.ManageGroup(ctx, c.id, client.GroupApprove, u.ID))
	c.sync(c.owner, u, c.owner)
	return u
}

func (c crew) start(u *user, name string) string {
	return must(u.FindRecipient(testclient.Context(c.t), name))
}

func (c crew) refuses(u *user, name, code, says string) {
	c.t.Helper()
	if _, err := u.FindRecipient(testclient.Context(c.t), name); client.ErrorCode(err) != code || !strings.Contains(err.Error(), says) {
		c.t.Fatalf("writing to %s: got %v, want %s with %q", name, err, code, says)
	}
}

func (c crew) hasNoRequests(u *user) {
	c.t.Helper()
	if list := must(u.Requests(c.t.Context())); len(list) > 0 {
		c.t.Fatalf("requests: %+v", list)
	}
}

func (c crew) awaitFailure(u *user, chat, id, says string) {
	c.t.Helper()
	wait.Until(c.t, "the message to fail with "+says, func() bool {
		for _, m := range u.History(chat) {
			if m.ID == id {
				return m.State == client.Failed && strings.Contains(m.Reason, says)
			}
		}
		return false
	})
}

func TestOneSyncShowsWhatATeamMemberWrote(t *testing.T) {
	for name, newcomerWrites := range map[string]bool{"to an old member": true, "to a newcomer": false} {
		t.Run(name, func(t *testing.T) {
			c := newCrew(t, true)
			ann := c.admit(testclient.New(t, "Ann", testnet.Relay(t).Link()))
			ben := c.admit(testclient.New(t, "Ben", testnet.Relay(t).Link()))
			from, to, name := ann, ben, "ben"
			if newcomerWrites {
				from, to, name = ben, ann, "ann"
			}
			c.owner.Stop()
			to.Stop()
			from.Stop()
			from.Open(offline)
			from.Deliver(c.start(from, name), "hi")
			c.hasNoRequests(from)
			from.Stop()

			to.Open(offline)
			c.sync(to)
			if got := to.History(from.ID); len(got) != 1 || got[0].Text != "hi" || !got[0].ForwardSecret {
				t.Fatalf("after one sync: %+v", got)
			}
			c.hasNoRequests(to)
			to.Deliver(from.ID, "hello")
			from.Open()
			c.sync(from)
			from.Expect(to.ID, "hi", "hello")
			from.AwaitContact(to.ID)
		})
	}
}

func TestARequestNamesTheGroup(t *testing.T) {
	c := newCrew(t, false)
	ann, ben := c.add("Ann"), c.add("Ben")
	if list := must(ben.Members(t.Context())); len(list) != 2 || list[0] != (client.Member{Account: ann.ID, Name: "Ann", GroupName: "crew"}) {
		t.Fatalf("members: %+v", list)
	}
	ben.Say(c.start(ben, "ann"), "hi")
	if r := ann.AwaitRequest(ben.ID); r.Group != c.id || r.GroupName != "crew" || r.Name != "Ben" {
		t.Fatalf("request: %+v", r)
	}
	must(ann.Accept(t.Context(), ben.ID))
	ann.Expect(ben.ID, "hi")
}

func TestASettingTurnsRequestsOff(t *testing.T) {
	c := newCrew(t, false)
	file := filepath.Join(t.TempDir(), "settings.toml")
	ann, ben, cy := c.add("Ann", func(o *client.Options) { o.SettingsFile = file }), c.add("Ben"), c.add("Cy")
	ann.Stop()
	id := ben.Say(c.start(ben, "ann"), "hi")
	c.sync(ben)
	ann.Must(os.WriteFile(file, []byte("member_requests = false\n"), 0o600))
	ann.Open()
	c.sync(ann, cy)
	c.hasNoRequests(ann)
	c.awaitFailure(ben, ann.ID, id, "takes no requests")
	c.refuses(cy, "ann", client.CodeNotAllowed, "takes no requests")
}

func TestAFormerMemberIsTurnedAway(t *testing.T) {
	c := newCrew(t, true)
	ann, ben, cy := c.add("Ann"), c.add("Ben"), c.add("Cy")
	ann.Stop() // so she still takes Ben for a member when his message comes
	id := ben.Deliver(c.start(ben, "ann"), "hi")
	c.owner.Must(c.owner.ManageGroup(t.Context(), c.id, client.GroupRemove, ben.ID))
	ann.Open(offline)
	c.sync(ann, ben)
	c.hasNoRequests(ann)
	if _, err := ann.Chat(t.Context(), ben.ID); client.ErrorCode(err) != client.CodeNotFound {
		t.Fatalf("Ann has a chat with Ben: %v", err)
	}
	c.awaitFailure(ben, ann.ID, id, "does not have you as a contact")
	c.refuses(ben, cy.ID, client.CodeNotAllowed, "not in a group with")
}

func TestATeamOverridesNoDecision(t *testing.T) {
	c := newCrew(t, true)
	ctx := testclient.Context(t)
	ann, removed, dismissed, blocked := c.add("Ann"), c.add("Ben"), c.add("Cy"), c.add("Di")
	ann.Befriend(removed)
	ann.Must(ann.RemoveContact(ctx, removed.ID))
	removed.Must(removed.RemoveContact(ctx, ann.ID))
	must(dismissed.AddContact(ctx, ann.InviteLink(), ""))
	ann.AwaitRequest(dismissed.ID)
	ann.Must(ann.Dismiss(ctx, dismissed.ID))
	dismissed.Must(dismissed.Dismiss(ctx, ann.ID))
	ann.Must(ann.Block(ctx, blocked.ID))
	c.sync(ann, removed, ann)
	for _, u := range []*user{removed, dismissed, blocked} {
		u.Deliver(must(u.StartChat(ctx, ann.ID)), "hi")
	}
	c.sync(ann)
	if list := must(ann.Requests(ctx)); len(list) != 2 || len(must(ann.Contacts(ctx))) != 0 {
		t.Fatalf("requests: %+v", list)
	}
	c.refuses(ann, "di", client.CodeNotAllowed, "blocked")
	must(ann.Accept(ctx, dismissed.ID))
	ann.Expect(dismissed.ID, "hi")
}

func TestNobodyCapturesAName(t *testing.T) {
	c := newCrew(t, true)
	ctx := testclient.Context(t)
	ann, ben, eve := c.add("Ann"), c.add("Ben"), c.add("Eve")
	eve.Must(eve.SetGroupNickname(ctx, c.id, "Ben"))
	eve.Must(eve.SetName(ctx, "Ben"))
	eve.Deliver(c.start(eve, "ann"), "hi")
	c.sync(ann)
	if c.start(ann, "ben") != ben.ID || c.start(ann, "eve") != eve.ID {
		t.Fatal("a later name was matched")
	}

	c.add("Cy")
	twin := c.add("Cy")
	twin.Deliver(c.start(twin, "ann"), "hi")
	ann.Expect(twin.ID, "hi")
	c.refuses(ann, "cy", client.CodeAmbiguous, twin.ID)
	c.refuses(ann, "nobody", client.CodeNotFound, "no chat is called")
}

func TestAMemberWithoutACard(t *testing.T) {
	c := newCrew(t, true)
	ann, old := c.add("Ann"), c.add("Old", func(o *client.Options) { o.Hooks.NoCards = true })
	c.refuses(ann, "old", client.CodeNotAllowed, "another client or an older Godwit")

	// After an upgrade they have passed over every card, and ask for them.
	old.Stop()
	old.Open(func(o *client.Options) { o.Hooks.NoCards = false })
	c.sync(old)
	wait.Until(t, "the cards", func() bool {
		_, err := old.StartChat(t.Context(), "ann")
		return err == nil
	})
	old.Say(ann.ID, "hi")
	ann.Expect(old.ID, "hi")
}

func TestALinkedDeviceWritesAndReads(t *testing.T) {
	c := newCrew(t, true)
	ann, ben := c.add("Ann"), c.add("Ben")
	laptop, phone := ann.Link("laptop").AwaitHistory(), ben.Link("phone").AwaitHistory()
	c.owner.Stop()
	laptop.Deliver(c.start(laptop, "ben"), "hi")
	ben.Expect(ann.ID, "hi")
	phone.Expect(ann.ID, "hi")
	phone.Deliver(ann.ID, "hello")
	for _, u := range []*user{ann, laptop} {
		u.Expect(ben.ID, "hi", "hello")
		if c.start(u, "ben") != ben.ID {
			t.Fatal("Ben has another name")
		}
	}
}
