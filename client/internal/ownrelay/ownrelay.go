// Package ownrelay runs the relay that is embedded in a client: its start, its reach and its folder.
package ownrelay

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Name stands for the embedded relay wherever a relay link is taken.
const Name = "embedded"

// Relay is a profile's embedded relay, which starts when something first needs it.
type Relay struct {
	*core.Core
	// ReachChanged fires when its reach or its connections have changed, and PeersChanged when a relay
	// has connected to the home relay or may have gone.
	ReachChanged, PeersChanged wake.Signal

	// ctx ends when the profile closes.
	ctx   context.Context
	start func(lan bool) (embedding.Relay, error)
	dir   string

	// mu is held while the relay starts or stops, or its reach is chosen.
	mu      sync.Mutex
	running atomic.Pointer[reach.Keeper]
}

// New returns the relay for a folder. start is nil in a program that cannot run one.
func New(ctx context.Context, c *core.Core, dir string, start func(lan bool) (embedding.Relay, error)) *Relay {
	return &Relay{Core: c, ctx: ctx, dir: dir, start: start}
}

// use calls fn if the relay is running.
func (o *Relay) use(fn func(embedding.Relay)) {
	if k := o.running.Load(); k != nil {
		fn(k.Relay)
	}
}

// Descriptor returns the present descriptor, which is zero unless the relay is running.
func (o *Relay) Descriptor() (d protocol.Descriptor) {
	o.use(func(r embedding.Relay) { d = r.Descriptor() })
	return d
}

// Pending counts what the relay has yet to pass to other relays.
func (o *Relay) Pending() (n int) {
	o.use(func(r embedding.Relay) { n = r.Pending() })
	return n
}

// MarkCopied has the relay, if there is one, skip ahead at its next start.
func (o *Relay) MarkCopied() error {
	if err := os.WriteFile(filepath.Join(o.dir, embedding.CopiedMark), nil, 0o600); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Stop stops the relay, if it is running.
func (o *Relay) Stop() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	k := o.running.Swap(nil)
	if k == nil {
		return nil
	}
	k.Close()
	return k.Relay.Close()
}

// CanEmbed reports whether the account could live on the embedded relay.
func (o *Relay) CanEmbed() bool { return o.start != nil && o.Network == protocol.OpenNetwork }

// Locate starts the embedded relay if that is meant, and fills in where this computer finds it, and
// a token that admits the account.
func (o *Relay) Locate(to account.Destination) (account.Destination, error) {
	if !to.Embedded && (to.ID == "" || to.ID != o.State().EmbeddedID && to.ID != o.Descriptor().RelayID) {
		if o.State().Stopped(to.ID) {
			return to, errStopped()
		}
		return to, nil
	}
	k, err := o.ensureRunning(to.Embedded)
	if err != nil {
		return to, err
	}
	l, err := link.ParseRelay(k.Relay.Link(), protocol.OpenNetwork)
	return account.Destination{Home: account.Home{Target: session.TargetOf(l.RelayHint), Embedded: true}, Token: l.Token}, err
}

// ensureRunning starts the relay. One that is new, or has stopped for good, starts only asHome.
func (o *Relay) ensureRunning(asHome bool) (*reach.Keeper, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch k := o.running.Load(); {
	case k != nil:
		return k, nil
	case o.ctx.Err() != nil: // the profile's keys may no longer be lent
		return nil, o.ctx.Err()
	case !asHome && o.State().EmbeddedID == "":
		return nil, errStopped()
	case o.Network != protocol.OpenNetwork:
		return nil, fault.New(fault.NotAllowed, "there is no embedded relay on %s", o.Network.Name())
	case o.start == nil:
		return nil, fault.New(fault.NotAllowed, "this program cannot run the embedded relay").Try("use a relay link")
	}
	s := o.State()
	relay, err := o.start(s.Chosen().Direct())
	if err != nil {
		return nil, fault.New(fault.Failed, "the embedded relay could not start: %w", err)
	}
	k := reach.NewKeeper(reach.Config{Relay: relay, Way: o.Dialer.Way, Log: o.Log, Changed: o.ReachChanged.Fire, PeersChanged: func() {
		o.PeersChanged.Fire()
		o.ReachChanged.Fire()
	}})
	if err := k.Set(s.Chosen(), tor.Key(s.OnionKey)); err != nil {
		o.Log.Warn("the embedded relay may not be reachable", "error", err)
	}
	o.running.Store(k)
	o.ReachChanged.Fire()
	return k, nil
}
