package groups_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// crowd is a group whose members are all online, on the first of two hosts.
type crowd struct {
	t     testing.TB
	hosts [2]*testnet.Server
	// all has the owner first.
	all []member
}

// newCrowd returns a group in which a few early members have read its history. The rest join
// afterwards, which spares the setup 200 readings of it.
func newCrowd(t testing.TB, size, messages int) *crowd {
	const early = 3
	c := &crowd{t: t, hosts: [2]*testnet.Server{testnet.Relay(t), testnet.Relay(t)}}
	c.all = []member{create(t, testclient.New(t, "Owner", c.hosts[0].Link()))}
	c.grow(early)
	c.fill(messages)
	c.grow(size)
	return c
}

// grow has newcomers apply while the owner is away, so that they are approved together.
func (c *crowd) grow(size int) {
	owner := c.all[0]
	link := owner.invite(client.GroupInviteOptions{Approve: true, MaxUses: 1000}).Link
	owner.Stop()
	for len(c.all) < size {
		u := testclient.New(c.t, fmt.Sprint("Member ", len(c.all)), c.hosts[0].Link())
		must(u.JoinGroup(c.t.Context(), link))
		c.all = append(c.all, member{u, c.t, owner.group})
	}
	owner.Open()
	c.awaitAll("in", func(m member) bool { return m.info().State == client.GroupJoined })
	c.settle()
}

// awaitAll is patient, and looks seldom, so as not to slow what it waits for.
func (c *crowd) awaitAll(what string, done func(member) bool) {
	deadline := time.Now().Add(5 * time.Minute)
	for _, m := range c.all {
		for !done(m) {
			if time.Now().After(deadline) {
				c.t.Fatalf("%s is not %s", m.Name, what)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// settle returns once all have sent what they owe, and read it.
func (c *crowd) settle() {
	for range 2 {
		for _, m := range c.all {
			must(m.Sync(c.t.Context()))
		}
	}
}

func (c *crowd) fill(messages int) {
	owner, last := c.all[0], ""
	for i := range messages {
		last = owner.Say(owner.group, fmt.Sprint("Did the build go out? This is message ", i))
	}
	if last != "" {
		must(owner.Wait(c.t.Context(), last, client.TargetAccepted))
	}
	c.settle()
}

// move returns the time from the owner's command until the last member is in at the other host.
func (c *crowd) move() time.Duration {
	owner := c.all[0]
	owner.moveHome(c.hosts[1])
	start := time.Now()
	host := must(owner.MoveGroup(c.t.Context(), owner.group, client.HostMove{})).Host
	c.awaitAll("at the new host", func(m member) bool {
		info := m.info()
		return info.Host == host && info.Move == nil && info.State == client.GroupJoined
	})
	took := time.Since(start)
	must(owner.Sync(c.t.Context()))
	if slices.ContainsFunc(owner.info().Members, func(m client.GroupMember) bool { return m.Absent }) {
		c.t.Fatal("somebody is absent")
	}
	return took
}

func (c *crowd) stop() {
	for _, m := range c.all {
		m.Stop()
	}
}

func TestACrowdMovesWithItsHistory(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, 6, 30)
	c.move()
	if got := len(c.all[1].Texts(c.all[1].group)); got != 30 {
		t.Errorf("an early member has %d messages", got)
	}
}

// BenchmarkMove runs all 200 clients and both hosts in one process.
func BenchmarkMove(b *testing.B) {
	for b.Loop() {
		var took []time.Duration
		for _, messages := range []int{0, 10_000} {
			start := time.Now()
			c := newCrowd(b, 200, messages)
			b.Logf("setting up with %d messages took %v", messages, time.Since(start))
			took = append(took, c.move())
			c.stop()
		}
		b.ReportMetric(took[0].Seconds(), "s/move")
		b.ReportMetric(took[1].Seconds(), "s/move-with-history")
		b.ReportMetric(float64(took[1])/float64(took[0]), "history/none")
	}
}
