//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
)

const (
	aliceName   = "Alice"
	friendCount = 4
	// keptFor is well within the time for which a relay holds messages.
	keptFor = 7 * 24 * time.Hour
)

func friendName(i int) string { return fmt.Sprint("Bob ", i+1) }

// fixture is a relay's process, Alice, and her friends, who are clients in this process.
type fixture struct {
	dir     string
	relay   *proc.Process
	alice   string // her account
	friends []*client.Client
}

func (c *fixture) home(name string) string { return filepath.Join(c.dir, name) }

func profileIn(home string) string { return filepath.Join(home, "profiles", "default") }

// openFixture starts the fixture in dir. If none is kept there, it makes one and lets populate complete it.
func (b *Bench) openFixture(ctx context.Context, dir string, populate func(*fixture) error) (_ *fixture, err error) {
	c, stamp := &fixture{dir: dir}, filepath.Join(dir, "account")
	info, err := os.Stat(stamp)
	kept := err == nil && time.Since(info.ModTime()) < keptFor
	if !kept {
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
			return nil, err
		}
	}
	var link string
	c.relay, link, err = load.Serve(ctx, b.Godwit, dir)
	if err != nil {
		return nil, err
	}
	if kept {
		err = c.reopen(ctx, stamp)
	} else {
		err = c.makeNew(ctx, link, stamp, populate)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// makeNew writes the stamp last, so that what is half made is never used again.
func (c *fixture) makeNew(ctx context.Context, link, stamp string, populate func(*fixture) error) error {
	if err := c.create(ctx, link); err != nil {
		return err
	}
	if err := populate(c); err != nil {
		return err
	}
	return os.WriteFile(stamp, []byte(c.alice), 0o600)
}

func (c *fixture) reopen(ctx context.Context, stamp string) error {
	account, err := os.ReadFile(stamp)
	if err != nil {
		return err
	}
	c.alice = string(account)
	for i := range friendCount {
		friend, err := client.Open(ctx, client.Options{Dir: profileIn(c.home(friendName(i))), Offline: true})
		if err != nil {
			return err
		}
		c.friends = append(c.friends, friend)
	}
	return nil
}

func (c *fixture) create(ctx context.Context, link string) error {
	alice, err := client.Create(ctx, client.Options{Dir: profileIn(c.home(aliceName))}, client.Setup{Name: aliceName, Link: link})
	if err != nil {
		return err
	}
	defer alice.Close()
	account, err1 := alice.Account(ctx)
	invite, err2 := alice.Invite(ctx, client.InviteOptions{})
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	c.alice = account.ID
	for i := range friendCount {
		friend, err := client.Create(ctx, client.Options{Dir: profileIn(c.home(friendName(i)))}, client.Setup{Name: friendName(i), Link: link})
		if err != nil {
			return err
		}
		c.friends = append(c.friends, friend)
		account, err1 := friend.Account(ctx)
		_, err2 := friend.AddContact(ctx, invite.Link, "")
		err3 := syncAll(ctx, friend, alice)
		_, err4 := alice.Accept(ctx, account.ID)
		if err := errors.Join(err1, err2, err3, err4, syncAll(ctx, alice, friend)); err != nil {
			return err
		}
	}
	return syncAll(ctx, alice)
}

func syncAll(ctx context.Context, clients ...*client.Client) error {
	for _, c := range clients {
		if _, err := c.Sync(ctx); err != nil {
			return err
		}
	}
	return nil
}

// lineFormat is too long for the chat list, so only the timeline shows a message whole.
const lineFormat = "The nightly build has gone out, and it is number %d."

func line(n int) string { return fmt.Sprintf(lineFormat, n) }

// write has a friend send count messages to Alice, and waits until the relay has them.
func (c *fixture) write(ctx context.Context, friend, count int) (err error) {
	var last client.Message
	for n := range count {
		last, err = c.friends[friend].Send(ctx, c.alice, client.Outgoing{Text: line(n)})
		if err != nil {
			return err
		}
	}
	_, err = c.friends[friend].Wait(ctx, last.ID, client.TargetAccepted)
	return err
}

// inProfile runs use on the profile in home, offline until it needs the network.
func inProfile(ctx context.Context, home string, use func(*client.Client) error) error {
	c, err := client.Open(ctx, client.Options{Dir: profileIn(home), Offline: true})
	if err != nil {
		return err
	}
	return errors.Join(use(c), c.Close())
}

// closeFriends closes the friends' clients, so that they do nothing while something else is measured.
func (c *fixture) closeFriends() {
	for _, friend := range c.friends {
		_ = friend.Close() // all that they did has been committed
	}
	c.friends = nil
}

func (c *fixture) close() {
	c.closeFriends()
	c.relay.Stop()
}
