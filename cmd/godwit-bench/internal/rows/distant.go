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

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/slow"
)

// distant is relays behind a slow network, and the profiles of Alice and Bob. Between the steps
// of a row both are closed.
type distant struct {
	bench   *Bench
	network *slow.Network
	dir     string
	relays  []*proc.Process
	// between are the proxies by which relays reach each other.
	between []*slow.Proxy
	// toBob is the chat as Alice names it, and toAlice as Bob does.
	toBob, toAlice string
	written        int // the number of the next line
}

func (d *distant) alice() string { return filepath.Join(d.dir, "alice") }
func (d *distant) bob() string   { return filepath.Join(d.dir, "bob") }

func (d *distant) close() {
	for _, relay := range d.relays {
		relay.Stop()
	}
}

// addRelay starts a relay that advertises only its proxies, and returns its link.
func (d *distant) addRelay(ctx context.Context) (string, error) {
	front, back := netip.MustParseAddrPort("127.0.0.1:0"), netip.MustParseAddr("127.0.0.2")
	clients, err1 := d.network.Proxy(front, back)
	peers, err2 := d.network.Proxy(front, back)
	dir, err3 := d.bench.folder()
	if err := errors.Join(err1, err2, err3); err != nil {
		return "", err
	}
	relay, link, err := load.Serve(ctx, d.bench.Godwit, dir,
		"--listen", clients.Back.String(), "--peer-listen", peers.Back.String(), "--advertise", front.Addr().String())
	if err == nil {
		d.relays, d.between = append(d.relays, relay), append(d.between, peers)
	}
	return link, err
}

func (d *distant) carriedBetween() (bytes int64) {
	for _, p := range d.between {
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
func (d *distant) populate(ctx context.Context, c cast) error {
	hers, err := d.addRelay(ctx)
	his := hers
	if err == nil && c.apart {
		his, err = d.addRelay(ctx)
	}
	if err == nil {
		err = d.introduce(ctx, hers, his, c.groups)
	}
	if err == nil {
		err = d.bobWrites(ctx, 1)
	}
	if err != nil {
		return err
	}
	sent := d.nextLines(1)
	return errors.Join(d.run(ctx, "sync"), d.run(ctx, "send", "--wait", "delivered", d.toBob, sent[0]), d.bobHas(ctx, sent), d.run(ctx, "sync"))
}

func (d *distant) introduce(ctx context.Context, hers, his string, groups int) error {
	alice, err := client.Create(ctx, client.Options{Dir: profileIn(d.alice())}, client.Setup{Name: aliceName, Link: hers})
	if err != nil {
		return err
	}
	defer alice.Close()
	bob, err := client.Create(ctx, client.Options{Dir: profileIn(d.bob())}, client.Setup{Name: friendName(0), Link: his})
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
	d.toAlice, d.toBob = her.ID, him.ID
	relay := d.relays[0]
	err = relay.Until(func() error {
		_, err := alice.Accept(ctx, him.ID)
		return err
	})
	if err != nil {
		return err
	}
	err = relay.Until(func() error {
		contacts, err := bob.Contacts(ctx)
		return errors.Join(err, expect("Bob's contacts", len(contacts), 1))
	})
	// They take turns, as a host limits the groups that one account creates.
	pair := [2]*client.Client{alice, bob}
	for i := 0; i < groups && err == nil; i++ {
		d.toBob, err = share(ctx, pair[i%2], pair[1-i%2], fmt.Sprint("Group ", i))
		d.toAlice = d.toBob
	}
	return errors.Join(err, syncAll(ctx, alice, bob, alice))
}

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
		pause(ctx, pollEvery)
		group, err = member.Group(ctx, group.ID)
		err = errors.Join(err, ctx.Err())
	}
	return group.ID, err
}

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%s: %d, and not %d", what, got, want)
	}
	return nil
}

// run runs a command of Alice's.
func (d *distant) run(ctx context.Context, args ...string) error {
	return d.runWith(ctx, nil, args...)
}

// runWith runs a command of Alice's, with lines as its input.
func (d *distant) runWith(ctx context.Context, lines []string, args ...string) error {
	cmd := d.bench.godwit(ctx, d.alice(), append(args, "--timeout", "10m")...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	return proc.Run(cmd)
}

func (d *distant) nextLines(count int) []string {
	d.written += count
	return linesFrom(d.written-count, count)
}

func linesFrom(first, count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = line(first + i)
	}
	return lines
}

// bobWrites returns once count new lines wait for Alice.
func (d *distant) bobWrites(ctx context.Context, count int) error {
	return inProfile(ctx, d.bob(), func(bob *client.Client) (err error) {
		var last client.Message
		for _, text := range d.nextLines(count) {
			last, err = bob.Send(ctx, d.toAlice, client.Outgoing{Text: text})
			if err != nil {
				return err
			}
		}
		_, err = bob.Wait(ctx, last.ID, client.TargetAccepted)
		return err
	})
}

// bobHas fetches what waits for Bob, and checks that his chat ends with lines.
func (d *distant) bobHas(ctx context.Context, lines []string) error {
	return inProfile(ctx, d.bob(), func(bob *client.Client) error {
		return errors.Join(syncAll(ctx, bob), endsWith(ctx, bob, d.toAlice, lines))
	})
}

// aliceHas checks that she has stored the last count lines. It fetches nothing.
func (d *distant) aliceHas(ctx context.Context, count int) error {
	return inProfile(ctx, d.alice(), func(alice *client.Client) error {
		return endsWith(ctx, alice, d.toBob, linesFrom(d.written-count, count))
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
