//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/slow"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/xmpp"
)

// prosodyPair is to Prosody what [pair] is to Godwit.
type prosodyPair struct {
	servers    []*prosodyServer
	alice, bob *xmppUser
	// hers are Alice's archives: her own, and then each room's. They talk in the last, which Bob reads as his.
	hers []*xmpp.Archive
	his  xmpp.Archive
	script
}

func (p *prosodyPair) close() {
	for _, s := range p.servers {
		s.Stop()
	}
}

func (p *prosodyPair) populate(ctx context.Context, b *Bench, network *slow.Network, c cast) error {
	for len(p.servers) == 0 || c.apart && len(p.servers) == 1 {
		s, err := b.startProsody(ctx, network)
		if err != nil {
			return err
		}
		p.servers = append(p.servers, s)
	}
	p.alice, p.bob = &xmppUser{home: p.servers[0], name: "alice"}, &xmppUser{home: p.servers[len(p.servers)-1], name: "bob"}
	p.hers = []*xmpp.Archive{{}}
	for i := range c.groups {
		p.his.Address = fmt.Sprint("room", i, "@", p.servers[0].rooms)
		p.hers = append(p.hers, &xmpp.Archive{Address: p.his.Address})
	}
	err := p.alice.do(func(c *xmpp.Client) {
		for _, room := range p.hers[1:] {
			c.Join(room.Address, p.alice.name)
		}
	})
	if err != nil {
		return err
	}
	return errors.Join(p.bobWrites(1), p.sync(), p.bobHas(1))
}

// write returns once the room or the recipient's server has count new lines.
func (p *prosodyPair) write(from, to *xmppUser, count int) error {
	return from.do(func(c *xmpp.Client) {
		kind, address := "chat", to.address()
		if p.his.Address != "" {
			kind, address = "groupchat", p.his.Address
			c.Join(address, from.name)
		}
		for _, text := range p.nextLines(count) {
			c.Send(kind, address, text)
		}
		if from.home != to.home {
			c.Ping(to.home.domain)
		}
	})
}

func (p *prosodyPair) bobWrites(count int) error { return p.write(p.bob, p.alice, count) }

func (p *prosodyPair) sync() error {
	return p.alice.do(func(c *xmpp.Client) {
		for _, archive := range p.hers {
			c.Fetch(archive)
		}
	})
}

func (p *prosodyPair) aliceHas(count int) error { return p.brought(p.hers[len(p.hers)-1], count) }

func (p *prosodyPair) bobHas(count int) error {
	if err := p.bob.do(func(c *xmpp.Client) { c.Fetch(&p.his) }); err != nil {
		return err
	}
	return p.brought(&p.his, count)
}

// brought checks that the latest fetch brought just the last count lines.
func (p *prosodyPair) brought(a *xmpp.Archive, count int) error {
	if !slices.Equal(a.Bodies, p.lastLines(count)) {
		return fmt.Errorf("the %d messages from Prosody are not the %d that were sent", len(a.Bodies), count)
	}
	return nil
}

func (p *prosodyPair) initJob() job {
	var user *xmppUser
	var made int
	return job{
		prepare: func() error { made++; user = &xmppUser{home: p.alice.home, name: fmt.Sprint("user", made)}; return nil },
		do:      func() error { return user.do(func(c *xmpp.Client) { c.SetName(aliceName) }) },
		check:   func() error { return user.do((*xmpp.Client).Appear) },
	}
}

func (p *prosodyPair) onlineJob() job {
	return job{do: func() error { return p.alice.do(func(c *xmpp.Client) { c.Appear(); c.Fetch(p.hers[0]) }) }}
}

func (p *prosodyPair) syncJob() job {
	return job{do: p.sync, finish: func() error { return errors.Join(p.bobWrites(1), p.sync(), p.aliceHas(1)) }}
}

func (p *prosodyPair) linesJob(count int) job {
	var before int64
	return job{
		prepare: func() error { before = p.bob.home.servers.Carried(); return nil },
		do:      func() error { return p.write(p.alice, p.bob, count) },
		check: func() error {
			if p.alice.home != p.bob.home && p.bob.home.servers.Carried() == before {
				return errUndelayed
			}
			return p.bobHas(count)
		},
	}
}

func (p *prosodyPair) backlogJob(count int) job {
	return job{
		prepare: func() error { return p.bobWrites(count) },
		do:      p.sync,
		check:   func() error { return p.aliceHas(count) },
	}
}
