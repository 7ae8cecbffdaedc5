package client_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// clubAndNews gives the owner a group and a channel, both of which the other has too.
func clubAndNews(t *testing.T, owner, other *testclient.User) (club, news string) {
	t.Helper()
	ctx := testclient.Context(t)
	club = sure(owner.CreateGroup(ctx, client.NewGroup{Name: "club"})).ID
	sure(other.JoinGroup(ctx, sure(owner.InviteToGroup(ctx, club, client.GroupInviteOptions{})).Link))
	sure(owner.Accept(ctx, owner.AwaitRequest(other.ID).ID))
	other.Deliver(club, "hello")
	channel := sure(owner.CreateChannel(ctx, client.NewChannel{Name: "news"}))
	sure(other.FollowChannel(ctx, channel.Link))
	return club, channel.ID
}

func awaitHostNote(t *testing.T, u *testclient.User, chat, want string) {
	t.Helper()
	wait.Until(t, u.Name+"'s chat says of its host: "+want, func() bool {
		c := sure(u.Chat(t.Context(), chat))
		return strings.Contains(c.Note, want) && (want == "") == (c.HostNote == "")
	})
}

func hostsAreWell(t *testing.T, u *testclient.User) bool {
	t.Helper()
	checks, _ := faults(t, u, false)
	return !slices.Contains(checks, "hosts")
}

func TestARetiringHostTellsEveryGroupAndChannel(t *testing.T) {
	hers, his, alice, bob := apart(t)
	club, news := clubAndNews(t, alice, bob)
	alice.Must(relay.Retire(t.Context(), hers.Dir(), his.Link()))
	awaitHostNote(t, alice, club, "godwit group move")
	awaitHostNote(t, alice, news, "godwit channel move")
	awaitHostNote(t, bob, news, "its owner should move it")
	bob.Open()
	syncNow(bob, t)
	bob.Deliver(club, "still writing")
	for _, chat := range []string{club, news} {
		lines := slices.DeleteFunc(bob.History(chat), func(m client.Message) bool { return !strings.Contains(m.Text, "closing down") })
		if len(lines) != 1 || hostsAreWell(t, bob) {
			t.Errorf("Bob's lines are %+v, or the doctor is content", lines)
		}
	}
	if _, err := alice.CreateGroup(t.Context(), client.NewGroup{Name: "late"}); err == nil || !strings.Contains(err.Error(), "closing down") {
		t.Errorf("a new group: %v", err)
	}

	move(alice, t, his.Link())
	sure(alice.MoveGroup(testclient.Context(t), club, client.HostMove{}))
	awaitHostNote(t, bob, club, "")
	if list := sure(relay.ListHosted(t.Context(), hers.Dir())); len(list) != 2 || list[0].State != relay.StateMoved || list[1].State != relay.StateOpen {
		t.Errorf("the relay hosts %+v", list)
	}
	alice.Must(relay.Unretire(t.Context(), hers.Dir()))
	awaitHostNote(t, bob, news, "")
	if !hostsAreWell(t, bob) {
		t.Error("the doctor still complains")
	}
}

func TestAHostThatIsSilentForADay(t *testing.T) {
	var ahead atomic.Int64
	var offline atomic.Bool
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	hers, _, alice, bob := apart(t, testnet.Clock(now))
	club, news := clubAndNews(t, alice, bob)
	alice.Stop()
	// Each look is a process of its own.
	wellAfter := func(d time.Duration) bool {
		bob.Stop()
		ahead.Add(int64(d))
		bob.Open(func(o *client.Options) {
			o.Hooks.Now = now
			o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				if offline.Load() {
					return nil, errors.New("network is unreachable")
				}
				return new(net.Dialer).DialContext(ctx, network, address)
			}
		})
		return hostsAreWell(t, bob)
	}
	bob.Stop()
	hers.Stop()
	if !wellAfter(48 * time.Hour) {
		t.Fatal("the host is blamed for days on which the computer was off")
	}
	bob.Stop()
	offline.Store(true)
	well := wellAfter(time.Hour) && wellAfter(30*time.Hour)
	bob.Stop()
	offline.Store(false)
	if !well || !wellAfter(time.Hour) {
		t.Fatal("the host is blamed for a day on which the computer was offline")
	}
	if wellAfter(25 * time.Hour) {
		t.Fatal("the doctor is content")
	}
	awaitHostNote(t, bob, club, "an administrator can take it over")
	awaitHostNote(t, bob, news, "has not answered since")
	if receipt := receiptOf(bob, t, bob.Say(club, "anyone?")); !strings.Contains(receipt.Reason, "has not answered since") {
		t.Errorf("the message waits with %+v", receipt)
	}
	hers.Start()
	syncNow(bob, t)
	awaitHostNote(t, bob, club, "")
}

func TestAnEmbeddedRelayThatHostsNothingStopsForGood(t *testing.T) {
	t.Parallel()
	var starts atomic.Int64
	far, ctx := testnet.Relay(t), testclient.Context(t)
	alice := testclient.New(t, "Alice", "", func(o *client.Options) {
		o.StartRelay = func(dir string, lan bool) (client.EmbeddedRelay, error) {
			starts.Add(1)
			return relay.Embed(dir, lan)
		}
	})
	bob := testclient.New(t, "Bob", far.Link())
	club, news := clubAndNews(t, alice, bob)
	old := sure(alice.CreateChannel(ctx, client.NewChannel{Name: "old"})).ID
	stored := func() bool {
		_, err := os.Stat(filepath.Join(alice.Options.Dir, "relay"))
		return err == nil
	}
	move(alice, t, far.Link())
	sure(alice.MoveGroup(ctx, club, client.HostMove{}))
	syncNow(alice, t)
	alice.Deliver(news, "the channel is still here")
	sure(alice.MoveChannel(ctx, news, client.HostMove{}))
	bob.Expect(news, "the channel is still here")
	if !stored() {
		t.Fatal("the store has gone with a channel open")
	}
	alice.Must(alice.CloseChannel(ctx, old))
	wait.Until(t, "the store is removed", func() bool { return !stored() })

	before := starts.Load()
	alice.Open()
	syncNow(alice, t)
	bob.Deliver(club, "moved")
	alice.Expect(club, "hello", "moved")
	wantFaults(t, alice, false, "stopped for good")
	if note := sure(alice.Chat(ctx, old)).Note; starts.Load() != before || stored() || note != "this channel is closed" {
		t.Errorf("%d more starts, and the channel says %q", starts.Load()-before, note)
	}

	move(alice, t, client.Embedded)
	alice.Open()
	syncNow(alice, t)
	alice.Befriend(bob)
	exchange(t, alice, bob, "back")
}
