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
	hero        = "Alice"
	friendCount = 4
	// keptFor is well within the time for which a relay holds messages.
	keptFor = 7 * 24 * time.Hour
)

func friendName(i int) string { return fmt.Sprint("Bob ", i+1) }

// circle is a relay's process, Alice, and her friends, who are clients in this process.
type circle struct {
	dir     string
	relay   *proc.Process
	alice   string // her account
	friends []*client.Client
}

func (c *circle) home(name string) string { return filepath.Join(c.dir, name) }

func profileIn(home string) string { return filepath.Join(home, "profiles", "default") }

// openCircle starts the circle in dir. If none is kept there, it makes one and lets furnish complete it.
func (b *Bench) openCircle(ctx context.Context, dir string, furnish func(*circle) error) (_ *circle, err error) {
	c, stamp := &circle{dir: dir}, filepath.Join(dir, "account")
	info, err := os.Stat(stamp)
	kept := err == nil && time.Since(info.ModTime()) < keptFor
	if !kept {
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
			return nil, err
		}
	}
	var link string
	if c.relay, link, err = load.Serve(ctx, b.Godwit, dir); err != nil {
		return nil, err
	}
	if kept {
		err = c.reopen(ctx, stamp)
	} else if err = c.create(ctx, link); err == nil {
		if err = furnish(c); err == nil {
			err = os.WriteFile(stamp, []byte(c.alice), 0o600)
		}
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *circle) reopen(ctx context.Context, stamp string) error {
	account, err := os.ReadFile(stamp)
	c.alice = string(account)
	for i := 0; i < friendCount && err == nil; i++ {
		var friend *client.Client
		if friend, err = client.Open(ctx, client.Options{Dir: profileIn(c.home(friendName(i))), Offline: true}); err == nil {
			c.friends = append(c.friends, friend)
		}
	}
	return err
}

func (c *circle) create(ctx context.Context, link string) error {
	alice, err := client.Create(ctx, client.Options{Dir: profileIn(c.home(hero))}, client.Setup{Name: hero, Link: link})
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
func (c *circle) write(ctx context.Context, friend, count int) (err error) {
	var last client.Message
	for n := range count {
		if last, err = c.friends[friend].Send(ctx, c.alice, client.Outgoing{Text: line(n)}); err != nil {
			return err
		}
	}
	_, err = c.friends[friend].Wait(ctx, last.ID, client.TargetAccepted)
	return err
}

// asAlice runs use on her profile in home, offline until it needs the network.
func asAlice(ctx context.Context, home string, use func(*client.Client) error) error {
	alice, err := client.Open(ctx, client.Options{Dir: profileIn(home), Offline: true})
	if err != nil {
		return err
	}
	return errors.Join(use(alice), alice.Close())
}

// dismiss closes the friends' clients, so that they do nothing while something else is measured.
func (c *circle) dismiss() {
	for _, friend := range c.friends {
		_ = friend.Close() // all that they did has been committed
	}
	c.friends = nil
}

func (c *circle) close() {
	c.dismiss()
	c.relay.Stop()
}
