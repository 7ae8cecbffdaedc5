package groups_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

var oneLink = client.GroupInviteOptions{Admit: true, Approve: true}

// newcomer makes an account from a link to m's group.
func (m member) newcomer(name, link string) member {
	m.t.Helper()
	return member{testclient.New(m.t, name, link), m.t, m.group}
}

func (m member) joinBy(link string) {
	m.t.Helper()
	m.Must(refusal(m.JoinGroup(testclient.Context(m.t), link)))
}

func (m member) requests() []client.Request { return must(m.GroupRequests(m.t.Context(), m.group)) }

// arrivals returns the chat's lines about links.
func (m member) arrivals() (lines []string) {
	for _, message := range m.History(m.group) {
		if strings.HasSuffix(message.Text, " link") {
			lines = append(lines, message.Text)
		}
	}
	return lines
}

func tokensOn(t *testing.T, home *testnet.Server) []relay.RegistrationLink {
	return slices.DeleteFunc(must(relay.ListLinks(t.Context(), home.Dir())), func(l relay.RegistrationLink) bool { return l.Inviter == "" })
}

func tryLink(t *testing.T, link string) error {
	c, err := client.Create(testclient.Context(t), testclient.Options(t, "Late"), client.Setup{Name: "Late", Link: link})
	if err == nil {
		err = c.Close()
	}
	return err
}

func TestOneLinkOpensAccountsAndApproves(t *testing.T) {
	host, all := crew(t)
	alice := all[0]
	invite := alice.invite(client.GroupInviteOptions{Admit: true, Approve: true, MaxUses: 3})
	dana := member{testclient.New(t, "Dana", host.Link()), t, alice.group}
	alice.Stop()

	bob, carol := alice.newcomer("Bob", invite.Link), alice.newcomer("Carol", invite.Link)
	if note := bob.chat().Note; !strings.Contains(note, "administrator to come online") {
		t.Errorf("Bob is told %q", note)
	}
	alice.Open(offline)
	alice.sync()
	if got := alice.arrivals(); len(got) != 1 || !strings.HasSuffix(got[0], " joined by your link") || len(alice.info().Members) != 3 || len(alice.requests()) > 0 {
		t.Errorf("after one sync: %q, %s, %v", got, roles(alice.info()), alice.requests())
	}
	bob.awaitState(client.GroupJoined)
	carol.awaitState(client.GroupJoined)
	if tokens := tokensOn(t, host); len(tokens) != 1 || tokens[0].Uses != 3 || tokens[0].Used != 2 {
		t.Errorf("the operator sees %+v", tokens)
	}
	if listed := must(alice.GroupInvites(t.Context(), alice.group)); len(listed) != 1 || listed[0].Link != invite.Link || !listed[0].Admit || !listed[0].Approve {
		t.Errorf("listed %+v", listed)
	}

	// Somebody who has an account takes the last use, which ends the token too.
	dana.joinBy(invite.Link)
	alice.sync()
	dana.awaitState(client.GroupJoined)
	wait.Until(t, "Bob is told", func() bool { return slices.Contains(bob.arrivals(), "Dana joined by Alice's link") })
	wantError(t, tryLink(t, invite.Link), client.CodeRefused, "used up")
}

func TestTwoAdministratorsApproveEachOnce(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	alice.do(client.GroupPromote, bob)
	invite := alice.invite(oneLink)
	if invite.MaxUses != client.DefaultLinkUses {
		t.Errorf("it has %d uses", invite.MaxUses)
	}
	for _, name := range []string{"Carol", "Dana", "Erin"} {
		alice.newcomer(name, invite.Link).awaitState(client.GroupJoined)
	}
	alice.sync()
	bob.sync()
	listed := slices.DeleteFunc(must(bob.GroupInvites(t.Context(), bob.group)), func(i client.GroupInvite) bool { return i.ID != invite.ID })
	if len(alice.arrivals()) != 3 || listed[0].Uses != 3 || listed[0].Link != invite.Link {
		t.Errorf("%q, %+v", alice.arrivals(), listed)
	}
	alice.Stop()
	alice.newcomer("Finn", invite.Link).awaitState(client.GroupJoined)
}

func TestWhomALinkDoesNotApprove(t *testing.T) {
	host, all := crew(t, "Bob", "Carol", "Dana", "Erin")
	alice, bob, carol, dana, erin := all[0], all[1], all[2], all[3], all[4]
	wantError(t, refusal(bob.InviteToGroup(t.Context(), bob.group, oneLink)), client.CodeRefused, "administrators")
	alice.do(client.GroupPromote, bob)
	invite := bob.invite(oneLink)
	mustAsk := func(m member, link string) {
		t.Helper()
		m.joinBy(link)
		alice.sync()
		if !slices.ContainsFunc(alice.requests(), func(r client.Request) bool { return r.Account == m.ID }) {
			t.Errorf("%s has no request: %s", m.Name, roles(alice.info()))
		}
	}
	alice.do(client.GroupRemove, carol)
	mustAsk(carol, invite.Link)
	alice.do(client.GroupBan, dana)
	wantError(t, refusal(dana.JoinGroup(t.Context(), invite.Link)), client.CodeRefused, "banned")
	// The file has all that the host knows of the invite.
	mustAsk(member{testclient.New(t, "Host", host.Link()), t, alice.group}, invite.File)

	erin.Must(erin.LeaveGroup(t.Context(), erin.group))
	erin.joinBy(invite.Link)
	erin.awaitState(client.GroupJoined)

	alice.do(client.GroupDemote, bob)
	bob.sync()
	mustAsk(alice.newcomer("Finn", invite.Link), invite.Link)
}

func TestTokenEndsWithItsLink(t *testing.T) {
	_, all := crew(t)
	home := testnet.Relay(t)
	alice := all[0]
	bob := alice.admit(testclient.New(t, "Bob", home.Link()))
	alice.do(client.GroupPromote, bob)
	revoked, kept := bob.invite(oneLink), bob.invite(oneLink)
	alice.newcomer("Carol", revoked.Link).awaitState(client.GroupJoined)
	if tokens := tokensOn(t, home); len(tokens) != 2 || tokens[0].Used+tokens[1].Used != 1 {
		t.Errorf("Bob's home has %+v", tokens)
	}
	bob.Stop()
	alice.Must(alice.RevokeGroupInvite(t.Context(), alice.group, revoked.Link))
	wantError(t, tryLink(t, revoked.Link), client.CodeRefused, "used up")
	alice.do(client.GroupRemove, bob)
	wantError(t, tryLink(t, kept.Link), client.CodeRefused, "used up")

	last := alice.invite(oneLink)
	alice.Must(alice.CloseGroup(t.Context(), alice.group))
	wantError(t, tryLink(t, last.Link), client.CodeRefused, "used up")
}

func TestOperatorLimitsALink(t *testing.T) {
	host, all := crew(t)
	alice := all[0]
	tooMany := client.GroupInviteOptions{Admit: true, MaxUses: 1001}
	wantError(t, refusal(alice.InviteToGroup(t.Context(), alice.group, tooMany)), client.CodeRefused, "at most 1000")
	invite := alice.invite(oneLink)
	alice.Must(relay.RevokeLink(t.Context(), host.Dir(), tokensOn(t, host)[0].ID))
	wantError(t, tryLink(t, invite.Link), client.CodeRefused, "used up")

	alice.Stop()
	host.Stop()
	host.Start(testnet.Registration(protocol.RegistrationClosed))
	alice.Open()
	wantError(t, refusal(alice.InviteToGroup(t.Context(), alice.group, oneLink)), client.CodeRefused, "no new accounts")
}

func TestApplicationFollowsTheAccountAfterARestart(t *testing.T) {
	host, all := crew(t)
	alice := all[0]
	bob := alice.admit(testclient.New(t, "Bob", testnet.Relay(t).Link()))
	alice.do(client.GroupPromote, bob)
	invite := bob.invite(oneLink)
	host.Stop()
	carol := alice.newcomer("Carol", invite.Link)
	carol.Stop()
	host.Start()
	carol.Open()
	carol.awaitState(client.GroupJoined)
}
