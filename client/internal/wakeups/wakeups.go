// Package wakeups has groups wake the account's devices that have a push address.
//
// Any device does it for all of them, as those that need waking are away. The home relay is told which
// groups may wake, and each host is given a token. Only the home is told of an end, so that takes
// effect whether or not the host is there.
package wakeups

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/wakewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// pause keeps a stream of commits from costing a look at the groups each.
	pause = 250 * time.Millisecond
	// callTimeout keeps one relay from holding up the next change for long.
	callTimeout = 15 * time.Second
	// A process that ends within freshEdit of an edit connects for it, and takes up to finishTimeout.
	freshEdit, finishTimeout = time.Minute, 5 * time.Second
)

// Keeper keeps the home relay and the hosts told.
type Keeper struct {
	*core.Core
	started time.Time

	// turn guards memberships, and is held while relays are told.
	turn        wake.Turn
	memberships map[group.ID]membership
	home, hosts told
}

// New returns a keeper that does nothing until it runs.
func New(c *core.Core) *Keeper {
	return &Keeper{Core: c, started: c.Now().Truncate(time.Millisecond), memberships: map[group.ID]membership{}}
}

// told remembers what each relay was last told. A new connection is told again, as the relay may
// have been restored.
type told struct{ relays sync.Map }

type telling struct {
	conn *session.Conn
	what string
}

// once runs tell unless conn has been told what. A lasting refusal counts as told.
func (t *told) once(ctx context.Context, conn *session.Conn, what string, tell func(context.Context) error) error {
	if last, _ := t.relays.Load(conn.Descriptor.RelayID); last == (telling{conn, what}) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	t.relays.Delete(conn.Descriptor.RelayID)
	err := tell(ctx)
	if err == nil || session.Lasting(err) {
		t.relays.Store(conn.Descriptor.RelayID, telling{conn, what})
	}
	return err
}

// Run tells the relays of each change, and each new connection, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for failures := 0; wake.Sleep(ctx, pause, nil); {
		committed, connections, wait := k.Committed.C(), k.Pool.Changed.C(), wake.Forever
		if k.tell(ctx, k.connected) == nil {
			failures = 0
		} else {
			failures++
			wait = wake.Backoff(failures)
		}
		select {
		case <-committed:
		case <-connections:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// Sync tells the relays that are connected. One that fails is tried again, and holds up no message.
func (k *Keeper) Sync(ctx context.Context) error {
	_ = k.tell(ctx, k.connected)
	return ctx.Err()
}

// Finish is for a process that is about to end, such as a command that has muted a group.
func (k *Keeper) Finish(ctx context.Context, engine core.Connectivity) {
	ctx, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	if k.turn.Take(ctx) != nil {
		return
	}
	p, _ := profile.Read(k.Store, k.plan)
	k.turn.Release()
	switch edited := time.UnixMilli(p.editedAt); {
	case len(p.permits) > 0 && !edited.Before(k.started) && k.Now().Sub(edited).Abs() < freshEdit:
		engine.GoOnline()
		_ = k.tell(ctx, k.connect) // or the next run does
	case engine.Online():
		_ = k.tell(ctx, k.connected)
	}
}

// reach returns a connection to a relay, or nil.
type reach func(context.Context, session.Target) *session.Conn

func (k *Keeper) connected(_ context.Context, relay session.Target) *session.Conn {
	return k.Pool.State(relay.ID).Conn
}

func (k *Keeper) connect(ctx context.Context, relay session.Target) *session.Conn {
	conn, err := k.Pool.Conn(ctx, relay)
	if err != nil {
		return nil
	}
	return conn
}

// tell begins with the home, which would otherwise refuse a host's call.
func (k *Keeper) tell(ctx context.Context, to reach) error {
	if err := k.turn.Take(ctx); err != nil {
		return err
	}
	defer k.turn.Release()
	p, err := profile.Read(k.Store, k.plan)
	if len(p.permits)+len(p.withdrawn) == 0 {
		return err
	}
	home := to(ctx, k.State().Home.Target)
	if home == nil || !home.Descriptor.Has(wakewire.Capability) {
		return nil
	}
	if err := k.tellHome(ctx, home, p); err != nil {
		return k.logged(ctx, err)
	}
	var asking sync.WaitGroup
	failures := make(chan error, len(p.hosts))
	for _, host := range p.hosts {
		asking.Go(func() {
			if conn := to(ctx, host.target); conn != nil && conn.Descriptor.Has(wakewire.Capability) {
				failures <- k.ask(ctx, conn, home.Descriptor.RelayID, host)
			}
		})
	}
	asking.Wait()
	close(failures)
	for failure := range failures {
		err = errors.Join(err, failure)
	}
	return k.logged(ctx, err)
}

func (k *Keeper) logged(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		k.Log.Warn("a relay was not told which groups wake a device", "error", session.Explain(err))
	}
	return err
}

func (k *Keeper) tellHome(ctx context.Context, home *session.Conn, p plan) error {
	return k.home.once(ctx, home, fmt.Sprint(p.permits), func(ctx context.Context) error {
		all := slices.Concat(p.withdrawn, p.permits)
		if err := k.keep(all); err != nil { // first, so that a kill leaves nothing that cannot be withdrawn
			return err
		}
		if err := inBatches(all, func(batch []wakewire.Permission) error {
			_, err := session.Call[protocol.None](ctx, home, wakewire.Permit, wakewire.Permits{Permits: batch})
			return err
		}); err != nil {
			return err
		}
		return k.keep(p.permits)
	})
}

func (k *Keeper) keep(permits []wakewire.Permission) error {
	same, err := profile.Read(k.Store, func(tx *profile.Tx) bool {
		before, _ := granted.Get(tx)
		return reflect.DeepEqual(before, permits)
	})
	if same || err != nil {
		return err
	}
	return k.Store.Update(func(tx *profile.Tx) error {
		granted.Put(tx, permits)
		return nil
	})
}

func (k *Keeper) ask(ctx context.Context, conn *session.Conn, home protocol.RelayID, host *hostPlan) error {
	return k.hosts.once(ctx, conn, fmt.Sprint(home, host.requests, host.stamps), func(ctx context.Context) error {
		return inBatches(host.requests, func(batch []wakewire.Request) error {
			_, err := session.Call[protocol.None](ctx, conn, wakewire.Ask, wakewire.Requests{Groups: batch})
			return err
		})
	})
}

// inBatches sends several batches at a time, as none depends on another.
func inBatches[T any](items []T, send func([]T) error) error {
	var calls errgroup.Group
	calls.SetLimit(8)
	for batch := range slices.Chunk(items, wakewire.MaxBatch) {
		calls.Go(func() error { return send(batch) })
	}
	return calls.Wait()
}
