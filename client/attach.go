package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/storage/profile"
)

// ownerPatience is how long the profile may stay locked by a process that does not answer.
const ownerPatience = 15 * time.Second

// yieldOp makes a brief owner close the profile, so that no screen depends on a short command.
var yieldOp = defineDo("yield", func(o *owner, _ context.Context, _ none) error {
	if o.greeting.Brief {
		go o.close() //nolint:errcheck // its client's Close reports the same error
	}
	return nil
})

// attach returns once some process serves the profile: another one, or else this one.
func (c *Client) attach(ctx context.Context) error {
	c.attaching.Lock()
	defer c.attaching.Unlock()
	if o := c.current(); o != nil {
		if o.ctx.Err() == nil {
			return nil
		}
		_ = o.close() // it has yielded; this only waits for that
		c.mu.Lock()
		c.owner = nil
		c.mu.Unlock()
		wake.Sleep(ctx, 100*time.Millisecond, nil)
	}
	if !Exists(c.options.Dir) {
		return public(profile.ErrNotFound)
	}
	for deadline := time.Now().Add(ownerPatience); c.ctx.Err() == nil; {
		other, err := c.hello(ctx, deadline)
		displace := other.Brief && c.options.standby()
		switch found := err == nil; {
		case !found && !errors.Is(err, control.ErrNoOwner):
			return err
		case found && !displace && !other.Proxy.Covers(c.options.proxy()):
			return &Error{Code: CodeNotAllowed, Message: fmt.Sprintf("this profile is open in process %d, which would not send through this proxy", other.PID),
				Hint: "quit that one, or start it again with the same proxy"}
		case found && !displace && (c.access != nil || !c.options.standby()):
			return nil
		case c.access == nil: // a prompt may take any time, so look again afterwards
			if err := c.unlock(ctx); err != nil {
				return err
			}
			deadline = time.Now().Add(ownerPatience)
			continue
		case found:
			_, _ = callOwner(ctx, c, yieldOp, none{}) // the next round shows how it went
		default:
			if err := c.own(); errors.Is(err, profile.ErrAccessEnded) {
				c.access = nil
			} else if !errors.Is(err, profile.ErrLocked) {
				return public(err)
			}
		}
		if !wake.Sleep(ctx, time.Millisecond+rand.N(5*time.Millisecond), nil) {
			return ctx.Err()
		}
	}
	return errClosed
}

func (c *Client) hello(ctx context.Context, deadline time.Time) (greeting, error) {
	timed, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	other, err := callOwner(timed, c, helloOp, none{})
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		err = &Error{Code: CodeProfileLocked, Message: "another process has this profile open, and does not answer",
			Hint: "if a Godwit is suspended, bring it back with fg, or end it"}
	}
	return other, err
}

func (c *Client) unlock(ctx context.Context) (err error) {
	var promptErr error
	var prompt func() (string, error)
	if c.options.Passphrase != nil {
		prompt = func() (text string, _ error) {
			text, promptErr = c.options.Passphrase()
			return text, promptErr
		}
	}
	c.access, err = profile.UnlockContext(ctx, c.options.Dir, prompt)
	if promptErr != nil {
		return promptErr
	}
	return public(err)
}

func (c *Client) own() error {
	c.access.AcceptLoss = c.options.AcceptLoss
	o, err := startOwner(c.access, c.options, c.id)
	if err == nil {
		c.mu.Lock()
		c.owner = o
		c.mu.Unlock()
	}
	return err
}
