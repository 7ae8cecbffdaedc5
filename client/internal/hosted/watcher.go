// Package hosted is what groups and channels share: reaching the relays that host them, and
// keeping up with each.
package hosted

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Module is one kind of hosted chat, as a [Watcher] needs it.
type Module struct {
	// Capability is what a host must announce.
	Capability string
	// List returns the host of each chat that is to be kept up with.
	List func(*profile.Tx) map[string]session.Target
	// Subscribe replaces a connection's subscriptions, of which it may have Limit.
	Subscribe func(ctx context.Context, conn *session.Conn, chats []string) error
	Limit     func(protocol.Limits) *int64
	// Notices maps each notification to a function that reads from its parameters which chat has
	// news. That function must not block.
	Notices map[string]func(protocol.Doc) (chat string)
	// Survey asks about many chats at once, each with its Position.
	Survey   protocol.Method
	Position func(tx *profile.Tx, chat string) hostwire.Position
	// CatchUp reads some of a chat's news, without asking for what it has heard, and says whether to
	// call it again at once. It may be called for one chat from several goroutines.
	CatchUp func(ctx context.Context, conn *session.Conn, chat string, heard Report) (more bool, err error)
	// Trouble, if set, is told why a chat cannot be kept up with: CatchUp failed, or the host has
	// been out of reach for a while. A CatchUp that succeeds means that the trouble is over.
	Trouble func(chat string, err error)
}

// Watcher keeps a module's chats up to date, with one connection to each of their hosts.
type Watcher struct {
	module Module
	self   *account.Self
	log    *slog.Logger
	reload wake.Signal

	mu    sync.Mutex
	hosts map[protocol.RelayID]*host
}

// NewWatcher returns a watcher that does nothing until it runs.
func NewWatcher(self *account.Self, log *slog.Logger, module Module) *Watcher {
	return &Watcher{module: module, self: self, log: log, hosts: map[protocol.RelayID]*host{}}
}

// Reload has the list of chats read, and subscribed to, again once tx has committed.
func (w *Watcher) Reload(tx *profile.Tx) { tx.OnCommit(w.reload.Fire) }

// Nudge has a chat caught up on soon, as a notification would.
func (w *Watcher) Nudge(chat string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.hosts {
		h.hint(chat)
	}
}

// Chats returns the host of each chat that is watched. None is on an embedded relay that has stopped for good.
func (w *Watcher) Chats(tx *profile.Tx) map[string]session.Target {
	list, s := w.module.List(tx), w.self.State()
	maps.DeleteFunc(list, func(_ string, host session.Target) bool { return s.Stopped(host.ID) })
	return list
}

// Hosts lists the relays that are watched.
func (w *Watcher) Hosts(tx *profile.Tx) []session.Target {
	hosts := map[protocol.RelayID]session.Target{}
	for _, target := range w.Chats(tx) {
		hosts[target.ID] = target
	}
	return slices.Collect(maps.Values(hosts))
}

// roster is the chats on one host, sorted.
type roster struct {
	target session.Target
	chats  []string
}

func (w *Watcher) rosters() (map[protocol.RelayID]roster, error) {
	list, err := profile.Read(w.self.Store, w.Chats)
	rosters := map[protocol.RelayID]roster{}
	for _, chat := range slices.Sorted(maps.Keys(list)) {
		target := list[chat]
		rosters[target.ID] = roster{target, append(rosters[target.ID].chats, chat)}
	}
	return rosters, err
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer w.assign(ctx, nil, &running)
	for {
		reload, wait := w.reload.C(), wake.Forever
		if rosters, err := w.rosters(); err == nil {
			w.assign(ctx, rosters, &running)
		} else {
			w.log.Error("listing hosted chats failed", "error", err)
			wait = wake.MaxBackoff
		}
		if !wake.Sleep(ctx, wait, reload) {
			return
		}
	}
}

// assign starts and stops workers until there is one for each roster.
func (w *Watcher) assign(ctx context.Context, rosters map[protocol.RelayID]roster, running *sync.WaitGroup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, h := range w.hosts {
		if !rosters[id].target.Equal(h.target) {
			h.stop()
			delete(w.hosts, id)
		}
	}
	for id, r := range rosters {
		if w.hosts[id] == nil {
			ctx, stop := context.WithCancel(ctx)
			h := &host{Watcher: w, target: r.target, stop: stop, hints: map[string]bool{}}
			w.hosts[id] = h
			running.Go(func() { w.self.Pool.Follow(ctx, h.target, h.serve) })
			running.Go(func() { h.reportOutages(ctx) })
		}
		w.hosts[id].chats = r.chats
		w.hosts[id].reloads++
		w.hosts[id].nudge.Fire()
	}
}

// Sync catches up on every chat once, whether or not the watcher runs. A chat or a host that fails
// is reported as Trouble, and holds up no other.
func (w *Watcher) Sync(ctx context.Context) error {
	rosters, err := w.rosters()
	var running sync.WaitGroup
	for _, r := range rosters {
		running.Go(func() { w.syncHost(ctx, r) })
	}
	running.Wait()
	return errors.Join(err, ctx.Err())
}

func (w *Watcher) syncHost(ctx context.Context, r roster) {
	conn, unreachable := Connect(ctx, w.self, r.target, w.module.Capability)
	var reports map[string]Report
	if unreachable == nil {
		reports = w.survey(ctx, conn, r.chats)
	}
	var readers errgroup.Group
	readers.SetLimit(atOnce)
	for _, chat := range r.chats {
		readers.Go(func() error {
			err := unreachable
			for more := err == nil; more && err == nil; {
				more, err = w.module.CatchUp(ctx, conn, chat, reports[chat])
			}
			w.trouble(ctx, chat, err)
			return nil
		})
	}
	_ = readers.Wait() // the chats show what has failed
}

func (w *Watcher) trouble(ctx context.Context, chat string, err error) {
	if err != nil && ctx.Err() == nil && w.module.Trouble != nil {
		w.module.Trouble(chat, err)
	}
}

// outageGrace is how long a host may be out of reach before its chats say so.
const outageGrace = 15 * time.Second

func (h *host) reportOutages(ctx context.Context) {
	pool := h.self.Pool
	until := func(ctx context.Context, ok func(session.State) bool) bool {
		return pool.Changed.Until(ctx, func() (bool, error) { return ok(pool.State(h.target.ID)), nil }) == nil
	}
	var cause error
	down := func(s session.State) bool { cause = s.Err; return cause != nil }
	up := func(s session.State) bool { return s.Conn != nil }
	for ctx.Err() == nil && until(ctx, down) {
		grace, cancel := context.WithTimeout(ctx, outageGrace)
		back := until(grace, up)
		cancel()
		if back {
			continue
		}
		h.mu.Lock()
		chats := h.chats
		h.mu.Unlock()
		for _, chat := range chats {
			h.trouble(ctx, chat, cause)
			h.Nudge(chat) // in case the host came back just now
		}
		until(ctx, up)
	}
}
