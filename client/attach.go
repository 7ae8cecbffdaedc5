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

// keysGrace is how long a client whose keys no longer fit leaves the profile to one whose keys do.
const keysGrace = 300 * time.Millisecond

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
	defer func() { c.opened = true }()
	var leaveUntil time.Time // the profile is another's to take until then
	for deadline := time.Now().Add(ownerPatience); c.ctx.Err() == nil; {
		other, err := c.hello(ctx, deadline)
		found, restarting := err == nil, false
		if found {
			restarting, err = c.reconcile(ctx, other)
		}
		displace := other.Brief && c.options.standby()
		switch {
		case err != nil && !errors.Is(err, control.ErrNoOwner):
			return err
		case restarting:
			leaveUntil, deadline = time.Now().Add(restartGrace), time.Now().Add(ownerPatience)
		case !found && time.Now().Before(leaveUntil):
		case found && !displace && !other.Proxy.Covers(c.options.proxy()):
			return &Error{Code: CodeNotAllowed, Message: fmt.Sprintf("this profile is open in process %d, which would not send through this proxy", other.PID),
				Hint: "quit that one, or start it again with the same proxy"}
		case found && !displace && (c.access != nil || c.opened || !c.options.standby()):
			c.ownerPID.Store(int64(other.PID))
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
				c.access, leaveUntil = nil, time.Now().Add(keysGrace)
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
	defer context.AfterFunc(c.ctx, cancel)()
	other, err := control.Call[greeting](timed, c.options.Dir, helloOp.name, hello{c.greeting.Operations})
	switch {
	case err == nil || errors.Is(err, control.ErrNoOwner):
		return other, err
	case ctx.Err() != nil:
		return other, ctx.Err()
	case c.ctx.Err() != nil:
		return other, errClosed
	case timed.Err() != nil:
		return other, &Error{Code: CodeProfileLocked, Message: "another process has this profile open, and does not answer",
			Hint: "if a Godwit is suspended, bring it back with fg, or end it"}
	}
	return other, public(err)
}

func (c *Client) unlock(ctx context.Context) (err error) {
	var promptErr error
	var prompt func() (string, error)
	if c.options.Passphrase != nil && (!c.opened || !c.options.Screen) { // an open screen has the terminal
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
	o, err := startOwner(c.access, c.options, c.greeting)
	if err == nil {
		c.mu.Lock()
		c.owner = o
		c.mu.Unlock()
	}
	return err
}
