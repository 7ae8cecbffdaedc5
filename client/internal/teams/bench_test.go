package teams_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// busyTeam is a team whose members have each come by its link, and are now away.
type busyTeam struct {
	t     testing.TB
	host  *testnet.Server
	ann   *testclient.User
	link  string
	chats []string
	// each is how many messages every chat has.
	each int
}

func newBusyTeam(t testing.TB, members, rooms, messages int) *busyTeam {
	ctx, bt := t.Context(), &busyTeam{t: t, host: testnet.Relay(t)}
	bt.ann = testclient.New(t, "Ann", bt.host.Link())
	id := must(bt.ann.CreateGroup(ctx, client.NewGroup{Name: "acme", Team: true})).ID
	bt.chats = []string{id}
	for i := range rooms {
		bt.chats = append(bt.chats, must(bt.ann.CreateGroup(ctx, client.NewGroup{Name: fmt.Sprint("room ", i), In: id})).ID)
	}
	bt.link = must(bt.ann.InviteToGroup(ctx, id, client.GroupInviteOptions{Approve: true, MaxUses: 1000})).Link
	for i := 1; i < members; i++ {
		bt.arrive(fmt.Sprint("Member ", i))
	}
	bt.each = (messages + rooms) / len(bt.chats)
	last := make([]string, len(bt.chats))
	for i := range bt.each * len(bt.chats) {
		last[i%len(last)] = bt.ann.Say(bt.chats[i%len(last)], fmt.Sprint("Did the build go out? This is message ", i))
	}
	for _, message := range last {
		if message != "" {
			must(bt.ann.Wait(ctx, message, client.TargetAccepted))
		}
	}
	must(bt.ann.Sync(ctx))
	return bt
}

// hasAll reports whether a user is in every room, and has its first message.
func (bt *busyTeam) hasAll(u *testclient.User) bool {
	return !slices.ContainsFunc(bt.chats, func(chat string) bool {
		info, _ := u.Group(bt.t.Context(), chat)
		last, _ := u.Messages(bt.t.Context(), chat, client.Page{Limit: 10})
		return info.State != client.GroupJoined || bt.each > 0 && !slices.ContainsFunc(last, func(m client.Message) bool { return m.Notice == "" })
	})
}

func (bt *busyTeam) checkHistory(u *testclient.User) {
	for _, chat := range bt.chats {
		if got := len(u.Texts(chat)); got != bt.each {
			bt.t.Fatalf("%s has %d messages of %d", u.Name, got, bt.each)
		}
	}
}

// arrive returns how long a newcomer takes from the link to the last history, with Ann online.
func (bt *busyTeam) arrive(name string) time.Duration {
	u := testclient.New(bt.t, name, bt.host.Link())
	defer u.Stop()
	start := time.Now()
	must(u.JoinGroup(bt.t.Context(), bt.link))
	wait.Until(bt.t, name+" has everything", func() bool { return bt.hasAll(u) })
	took := time.Since(start)
	bt.checkHistory(u)
	return took
}

// cost returns the time that Ann spends on a newcomer, when the two take turns to sync.
func (bt *busyTeam) cost(name string) (spent time.Duration) {
	ctx, offline := bt.t.Context(), func(o *client.Options) { o.Offline = true }
	bt.ann.Stop()
	u := testclient.New(bt.t, name, bt.host.Link(), offline)
	defer u.Stop()
	must(u.JoinGroup(ctx, bt.link))
	for turns := 0; !bt.hasAll(u); turns++ {
		if turns == 3 {
			bt.t.Fatalf("%s is not done after %d turns", name, turns)
		}
		u.Stop()
		bt.ann.Open(offline)
		start := time.Now()
		must(bt.ann.Sync(ctx))
		spent += time.Since(start)
		bt.ann.Stop()
		u.Open()
		must(u.Sync(ctx))
	}
	bt.checkHistory(u)
	bt.ann.Open(func(o *client.Options) { o.Offline = false })
	must(bt.ann.Sync(ctx))
	return spent
}

func TestANewcomerGetsEveryRoomWithItsHistory(t *testing.T) {
	t.Parallel()
	bt := newBusyTeam(t, 2, 2, 30)
	bt.arrive("Live")
	bt.cost("By turns")
}

func BenchmarkNewcomer(b *testing.B) {
	const rounds = 5
	small, large := newBusyTeam(b, 20, 20, 10_000), newBusyTeam(b, 200, 20, 10_000)
	var seconds, ratios []float64
	for b.Loop() {
		for i := range rounds {
			name := fmt.Sprint("Newcomer ", i)
			seconds = append(seconds, large.arrive(name).Seconds())
			inSmall, inLarge := small.cost(name+"a"), large.cost(name+"b")
			ratios = append(ratios, float64(inLarge)/float64(inSmall))
			b.Logf("%.2f s; the administrator spends %v in the small team, and %v in the large", seconds[len(seconds)-1], inSmall, inLarge)
		}
	}
	b.ReportMetric(slices.Sorted(slices.Values(seconds))[len(seconds)/2], "s/newcomer")
	b.ReportMetric(slices.Sorted(slices.Values(ratios))[len(ratios)/2], "200/20")
}
