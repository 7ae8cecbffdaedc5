package homes

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// lastCall lets those who are connected read the closing of the last group or channel.
	lastCall = 3 * time.Second
	// closerPoll is how often the relay is asked about what changes without a commit here.
	closerPoll = time.Minute
)

// Tenants are the user's groups and channels, as the [Closer] sees them.
type Tenants interface {
	// Need reports whether one is on a relay, or has yet to finish leaving it.
	Need(*profile.Tx, protocol.RelayID) bool
	// Stopped runs in the transaction that stops the embedded relay for good.
	Stopped(*profile.Tx)
}

// Closer stops the embedded relay for good, once the account has left it and nobody needs it.
type Closer struct {
	homes   *Follower
	tenants Tenants
}

// NewCloser returns a closer that does nothing until it runs.
func NewCloser(f *Follower, tenants Tenants) *Closer { return &Closer{f, tenants} }

// left reports whether there is an embedded relay, and the account lives elsewhere and is staying there.
func (c *Closer) left(tx *profile.Tx, s account.State) bool {
	return s.EmbeddedID != "" && !s.Home.Embedded && s.Home.ID != s.EmbeddedID && !c.moving(tx)
}

func (c *Closer) moving(tx *profile.Tx) bool {
	plan, planned := c.homes.Machine.Plan(tx)
	return planned && plan.Step != account.Done
}

func isFormer(s account.State) bool {
	return slices.ContainsFunc(s.Former, func(f account.Former) bool { return f.ID == s.EmbeddedID })
}

// Keeps says what the embedded relay that the account has left still runs for, by what the profile knows.
func (c *Closer) Keeps(tx *profile.Tx) string {
	switch s := c.homes.State(); {
	case !c.left(tx, s):
		return ""
	case c.tenants.Need(tx, s.EmbeddedID):
		return "the groups or channels on it have moved or are closed"
	case isFormer(s) && c.homes.Now().Before(s.InvitesUntil):
		return "the invites that name it have expired"
	case isFormer(s) && c.homes.HasOtherDevices():
		return "it can hold nothing more for your other devices"
	}
	return "it hosts nothing and has delivered all that it took"
}

// Run stops the relay when that is due, until ctx ends.
func (c *Closer) Run(ctx context.Context) {
	f := c.homes
	for ctx.Err() == nil {
		changed, committed := f.Changed.C(), f.Committed.C()
		if err := c.close(ctx, lastCall); err != nil && ctx.Err() == nil {
			f.Log.Warn("the embedded relay could not be closed", "error", err)
		}
		if s := f.State(); s.EmbeddedID == "" || s.Home.Embedded {
			wake.Sleep(ctx, time.Hour, changed)
		} else if wake.Sleep(ctx, closerPoll, committed) {
			wake.Sleep(ctx, time.Second, nil)
		}
	}
}

// Sync stops the relay now, if that is due.
func (c *Closer) Sync(ctx context.Context) {
	f := c.homes
	for _, former := range f.State().Former {
		if former.Embedded && f.embeddedIsDone(former.ID) && f.fetchFrom(ctx, former.Target) == nil {
			f.forget(former)
		}
	}
	if err := c.close(ctx, 0); err != nil {
		f.Log.Warn("the embedded relay could not be closed", "error", err)
	}
}

// Finish is for a process that ends, as the command that moved the last chat does. It starts no relay.
func (c *Closer) Finish(ctx context.Context) {
	if _, running := c.homes.own.Reach(); running {
		timed, cancel := context.WithTimeout(ctx, formerTimeout)
		defer cancel()
		c.Sync(timed)
	}
}

func (c *Closer) close(ctx context.Context, linger time.Duration) error {
	f := c.homes
	id := f.State().EmbeddedID
	unneeded := func(tx *profile.Tx) bool {
		s := f.State()
		return s.EmbeddedID == id && c.left(tx, s) && !isFormer(s) && !c.tenants.Need(tx, id)
	}
	if due, err := profile.Read(f.Store, unneeded); !due {
		return protocol.First(err, c.removeStore())
	}
	load, err := f.own.Load()
	if err != nil || load.Chats+load.Deliveries > 0 || !wake.Sleep(ctx, linger, nil) {
		return err
	}
	err = f.Store.Update(func(tx *profile.Tx) error {
		if unneeded(tx) {
			f.Edit(tx, func(s *account.State) { s.StopEmbedded(id, load.FilesUntil) })
			c.tenants.Stopped(tx)
		}
		return nil
	})
	if err != nil || f.State().EmbeddedID != "" {
		return err
	}
	f.Pool.Drop(id)
	return protocol.First(f.own.Stop(), c.removeStore())
}

// removeStore is a step of its own, as files may keep the store, or a kill come between.
func (c *Closer) removeStore() error {
	f := c.homes
	if s := f.State(); s.EmbeddedID != "" || s.StoppedRelays == nil || f.Now().Before(s.KeepStoreUntil) {
		return nil
	}
	if moving, err := profile.Read(f.Store, c.moving); moving || err != nil { // perhaps back to it
		return err
	}
	return f.own.RemoveStore()
}
