//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/slow"
	"github.com/godwit-im/godwit/protocol"
)

// pair is Alice, Bob and their relays. Between the steps of a row both profiles are closed.
type pair struct {
	bench *Bench
	// network is what the relays are behind, or nil for plain loopback.
	network   *slow.Network
	dir, link string // link is that of Alice's relay
	relays    []*proc.Process
	// between are the proxies by which relays reach each other.
	between []*slow.Proxy
	// toBob is the chat as Alice names it, and toAlice as Bob does.
	toBob, toAlice string
	script
}

func (p *pair) alice() string { return filepath.Join(p.dir, "alice") }
func (p *pair) bob() string   { return filepath.Join(p.dir, "bob") }

func (p *pair) close() {
	for _, relay := range p.relays {
		relay.Stop()
	}
}

// addRelay starts a relay, and returns its link. On a slow network it advertises only its proxies.
func (p *pair) addRelay(ctx context.Context) (string, error) {
	dir, err := p.bench.folder()
	if err != nil {
		return "", err
	}
	var flags []string
	if p.network != nil {
		front, back := netip.MustParseAddrPort("127.0.0.1:0"), netip.MustParseAddr("127.0.0.2")
		clients, err1 := p.network.Proxy(front, back)
		peers, err2 := p.network.Proxy(front, back)
		if err := errors.Join(err1, err2); err != nil {
			return "", err
		}
		p.between = append(p.between, peers)
		flags = []string{"--listen", clients.Back.String(), "--peer-listen", peers.Back.String(), "--advertise", front.Addr().String()}
	}
	relay, link, err := load.Serve(ctx, p.bench.Godwit, dir, flags...)
	if err == nil {
		p.relays = append(p.relays, relay)
	}
	return link, err
}

func (p *pair) carriedBetween() (bytes int64) {
	for _, p := range p.between {
		bytes += p.Carried()
	}
	return bytes
}

// cast says where Alice and Bob live, and what they share.
type cast struct {
	// apart gives each a relay of their own.
	apart bool
	// groups is how many both are in. If there are any, they talk in the last.
	groups int
}

// populate makes Alice and Bob contacts who have heard from each other, and have nothing waiting.
func (p *pair) populate(ctx context.Context, c cast) (err error) {
	p.dir, err = p.bench.folder()
	if err == nil {
		p.link, err = p.addRelay(ctx)
	}
	his := p.link
	if err == nil && c.apart {
		his, err = p.addRelay(ctx)
	}
	if err == nil {
		err = p.introduce(ctx, his, c.groups)
	}
	if err == nil {
		err = p.bobWrites(ctx, 1)
	}
	if err != nil {
		return err
	}
	return errors.Join(p.run(ctx, "sync"), p.run(ctx, "send", "--wait", "delivered", p.toBob, p.nextLines(1)[0]), p.bobHas(ctx, 1), p.run(ctx, "sync"))
}

func (p *pair) introduce(ctx context.Context, his string, groups int) error {
	alice, err := client.Create(ctx, client.Options{Dir: profileIn(p.alice())}, client.Setup{Name: aliceName, Link: p.link})
	if err != nil {
		return err
	}
	defer alice.Close()
	bob, err := client.Create(ctx, client.Options{Dir: profileIn(p.bob())}, client.Setup{Name: friendName(0), Link: his})
	if err != nil {
		return err
	}
	defer bob.Close()
	her, err1 := alice.Account(ctx)
	him, err2 := bob.Account(ctx)
	invite, err3 := alice.Invite(ctx, client.InviteOptions{})
	_, err4 := bob.AddContact(ctx, invite.Link, "")
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	p.toAlice, p.toBob = her.ID, him.ID
	relay := p.relays[0]
	err = relay.Until(func() error {
		_, err := alice.Accept(ctx, him.ID)
		return err
	})
	if err != nil {
		return err
	}
	err = relay.Until(func() error {
		contacts, err := bob.Contacts(ctx)
		return errors.Join(err, protocol.Require(len(contacts) == 1, "Bob has not heard that Alice has accepted"))
	})
	owner, member := alice, bob
	for i := 0; i < groups && err == nil; i++ {
		if i == groupsPerOwner {
			owner, member = bob, alice
		}
		p.toBob, err = share(ctx, owner, member, fmt.Sprint("Group ", i))
		p.toAlice = p.toBob
	}
	return errors.Join(err, syncAll(ctx, alice, bob, alice))
}

// groupsPerOwner is the most that a host lets one account create.
const groupsPerOwner = 100

// share makes a group of two.
func share(ctx context.Context, owner, member *client.Client, name string) (id string, _ error) {
	group, err := owner.CreateGroup(ctx, client.NewGroup{Name: name})
	if err != nil {
		return "", err
	}
	invite, err := owner.InviteToGroup(ctx, group.ID, client.GroupInviteOptions{Approve: true})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	group, err = member.JoinGroup(ctx, invite.Link)
	for err == nil && group.State == client.GroupPending {
		pause(ctx, 5*time.Millisecond)
		group, err = member.Group(ctx, group.ID)
		err = errors.Join(err, ctx.Err())
	}
	return group.ID, err
}

// run runs a command of Alice's.
func (p *pair) run(ctx context.Context, args ...string) error {
	return p.runWith(ctx, nil, args...)
}

// runWith runs a command of Alice's, with lines as its input.
func (p *pair) runWith(ctx context.Context, lines []string, args ...string) error {
	cmd := p.bench.godwit(ctx, p.alice(), append(args, "--timeout", "10m")...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	return proc.Run(cmd)
}

// script hands out lines that are all different.
type script struct{ written int }

func (s *script) nextLines(count int) []string {
	s.written += count
	return s.lastLines(count)
}

func (s *script) lastLines(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = line(s.written - count + i)
	}
	return lines
}

// bobWrites returns once count new lines wait for Alice.
func (p *pair) bobWrites(ctx context.Context, count int) error {
	return inProfile(ctx, p.bob(), func(bob *client.Client) (err error) {
		var last client.Message
		for _, text := range p.nextLines(count) {
			last, err = bob.Send(ctx, p.toAlice, client.Outgoing{Text: text})
			if err != nil {
				return err
			}
		}
		_, err = bob.Wait(ctx, last.ID, client.TargetAccepted)
		return err
	})
}

// bobHas fetches what waits for Bob, and checks that his chat ends with the last count lines.
func (p *pair) bobHas(ctx context.Context, count int) error {
	return inProfile(ctx, p.bob(), func(bob *client.Client) error {
		return errors.Join(syncAll(ctx, bob), endsWith(ctx, bob, p.toAlice, p.lastLines(count)))
	})
}

// aliceHas checks that she has stored the last count lines. It fetches nothing.
func (p *pair) aliceHas(ctx context.Context, count int) error {
	return inProfile(ctx, p.alice(), func(alice *client.Client) error {
		return endsWith(ctx, alice, p.toBob, p.lastLines(count))
	})
}

func endsWith(ctx context.Context, c *client.Client, chat string, lines []string) error {
	for page := (client.Page{}); len(lines) > 0; {
		page.Limit = min(len(lines), 100)
		messages, err := c.Messages(ctx, chat, page)
		if err != nil {
			return err
		}
		want := lines[len(lines)-page.Limit:]
		if !slices.EqualFunc(messages, want, func(m client.Message, text string) bool { return m.Text == text }) {
			return fmt.Errorf("the %d messages up to %q have not all arrived, once and in order", len(want), want[len(want)-1])
		}
		lines, page.Before = lines[:len(lines)-page.Limit], messages[0].ID
	}
	return nil
}
