package client

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/storage/profile"
)

// Client is an open profile. Its methods are safe for concurrent use.
type Client struct {
	options  Options
	greeting greeting // what it says if it is the owner
	pool     *control.Pool
	ownerPID atomic.Int64

	ctx  context.Context // ends at Close
	stop context.CancelFunc
	// standby runs while the client is to take over from an owner that exits.
	standby sync.WaitGroup

	// attaching is held while the client looks for the owner, or becomes it. It guards access and opened.
	attaching sync.Mutex
	access    *profile.Access
	opened    bool

	mu    sync.Mutex
	owner *owner // nil while this is a guest
}

// Exists reports whether dir holds a profile.
func Exists(dir string) bool { return profile.Exists(dir) }

// Open opens a profile, or joins the process that has it open. It waits for no network.
func Open(ctx context.Context, options Options) (*Client, error) {
	return open(ctx, options, nil)
}

func open(ctx context.Context, options Options, access *profile.Access) (*Client, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	c := &Client{options: options, greeting: options.greeting(), access: access}
	c.pool = &control.Pool{Dir: options.Dir, Version: c.greeting.Operations}
	c.ctx, c.stop = context.WithCancel(context.Background())
	if err := c.attach(ctx); err != nil {
		c.stop()
		return nil, err
	}
	c.resumeRecovery(ctx)
	if !options.Offline {
		c.standby.Go(c.stayOnline)
	}
	return c, nil
}

// stayOnline keeps whoever owns the profile online, and so takes over when nobody does.
func (c *Client) stayOnline() {
	for failures := 1; c.ctx.Err() == nil; failures++ {
		if err := do(c.ctx, c, stayOp, c.greeting.Instance); err != nil && c.ctx.Err() == nil {
			c.options.Logger.Warn("the profile could not be taken over", "error", err)
			wake.Sleep(c.ctx, wake.Backoff(failures), nil)
		}
	}
}

// Close stops the engine, if this process runs it. What is queued stays queued.
func (c *Client) Close() error {
	c.stop()
	c.standby.Wait()
	c.pool.Close()
	c.attaching.Lock()
	defer c.attaching.Unlock()
	if o := c.current(); o != nil {
		return public(o.close())
	}
	return nil
}

func (c *Client) current() *owner {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owner
}

// reattach finds the profile's next owner. The pause lets a screen that asked for it go first.
func (c *Client) reattach(ctx context.Context) error {
	if !wake.Sleep(ctx, 30*time.Millisecond, c.ctx.Done()) || c.ctx.Err() != nil {
		return ctx.Err()
	}
	return c.attach(ctx)
}
