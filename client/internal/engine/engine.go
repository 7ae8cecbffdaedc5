// Package engine joins the parts of a client around one open profile, and runs their workers.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/direct"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hooks"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/shared"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Config is what an engine takes from outside. No field but StartRelay and the hooks may be nil.
type Config struct {
	Now        func() time.Time
	Log        *slog.Logger
	Hooks      hooks.Hooks
	StartRelay func(lan bool) (embedding.Relay, error)
	// RelayDir is the embedded relay's folder.
	RelayDir string
	Way      way.Config
}

// Module is a kind of hosted chat. Its chats and messages are in the history like any others.
type Module interface {
	outbox.Carrier
	// Compose checks and completes a message that the user wrote, just before it is queued.
	Compose(tx *profile.Tx, m *history.Message) error
	// Hosts lists the relays that host its chats.
	Hosts(tx *profile.Tx) []session.Target
	// Run follows those hosts until ctx ends.
	Run(ctx context.Context)
	// Sync catches up once with every host that answers. It is called while Run runs.
	Sync(ctx context.Context) error
}

// Worker is a part of the client that works in the background.
type Worker interface {
	// Run works until ctx ends.
	Run(ctx context.Context)
	// Sync does once all that can be done now. It is called while Run runs.
	Sync(ctx context.Context) error
}

// Answerer is a [Module] that has requests of its own.
type Answerer interface {
	Answer(ctx context.Context, request history.Request, accept bool) error
}

// Engine is a running profile. It stays offline until [Engine.GoOnline].
type Engine struct {
	*account.Self
	Machine  *account.Machine
	Outbox   *outbox.Outbox
	Inbox    *inbox.Inbox
	Contacts *contacts.Book
	Ratchet  *ratchet.Ratchet
	Shared   *shared.Map
	// Linker links and removes devices. It is set, like a module, before the engine is used.
	Linker Worker
	Log    *slog.Logger
	// Committed fires after every commit, and when the status may have changed without one.
	Committed wake.Signal

	direct    *direct.Carrier
	modules   map[history.Kind]Module
	embedded  embedded
	results   chan pushedResult
	health    health
	scrubbing scrubbing
	// homeDoubted fires when there is a sign that another device has moved the account.
	homeDoubted wake.Signal
	// ReachChanged fires when the embedded relay's reach or connections have changed, and peersChanged when a relay
	// has connected to the home relay or may have gone.
	ReachChanged, peersChanged wake.Signal
	unreached                  unreached

	ctx     context.Context
	stop    context.CancelFunc
	online  sync.Once
	workers sync.WaitGroup
}

// New takes over an open store. It starts nothing.
func New(store *profile.Store, config Config) (*Engine, error) {
	self, err := account.Load(store, config.Now)
	if err != nil {
		return nil, err
	}
	e := &Engine{Self: self, Log: config.Log, modules: map[history.Kind]Module{}, results: make(chan pushedResult, 1024)}
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.embedded.start, e.embedded.dir = config.StartRelay, config.RelayDir
	store.BeforeCommit, store.AfterCommit = config.Hooks.Commit, e.afterCommit

	if self.Dialer, err = NewDialer(self.Network, self.NeoRPC, config); err != nil {
		return nil, err
	}
	self.Dialer.Own = e.embedded.descriptor
	self.Dialer.Way.SetTorAlone(self.Standing().Chosen() == reach.Onion)
	self.Pool = session.NewPool(self.Dialer, connector{e}, e.Log)
	e.Machine = &account.Machine{Self: self, Duties: duties{e}, Log: e.Log, BeforeStep: config.Hooks.Step}
	e.Outbox = outbox.New(store, self.Now, e.Log)
	e.Outbox.Home = func() protocol.RelayID { return self.Standing().Home.ID }
	e.Outbox.ClockWrong = func(ctx context.Context) bool {
		_, err := self.HomeConn(ctx)
		return fault.CodeOf(err) == fault.WrongClock
	}
	e.Inbox = inbox.New(self, e.Log)
	e.Contacts = contacts.New(self, e.Outbox, e.Inbox)
	e.direct = direct.New(self, e.Contacts, e.Outbox, e.Inbox, e.Log)
	e.Ratchet, self.Device.Features = e.direct.Ratchet, config.Hooks.Features()
	e.Shared = shared.New(self, e.Outbox, e.Inbox, e.Log)
	e.keepInStep()
	e.OnRepeat(e.Contacts.SendAll)
	e.OnRepeat(e.Shared.SendAll)
	if err := e.Outbox.Recover(); err != nil { // a full disk must not keep the user from reading
		e.Log.Error("the outbox could not be recovered", "error", err)
	}
	return e, nil
}

// Register adds a module, before the engine is used.
func (e *Engine) Register(kind history.Kind, module Module) {
	e.modules[kind] = module
	e.Outbox.Carry(kind, module)
}

// Module returns the module for a kind of chat, or nil.
func (e *Engine) Module(kind history.Kind) Module { return e.modules[kind] }

// GoOnline starts the workers, if they are not running.
func (e *Engine) GoOnline() {
	e.online.Do(func() {
		workers := []func(context.Context){e.Machine.Run, e.Outbox.Run, e.followHomes, e.applyResults, e.Ratchet.Run}
		workers = append(workers, e.followAccount, func(ctx context.Context) { e.Shared.Run(ctx, &e.Committed) })
		workers = append(workers, e.followNetwork, e.followReach, e.followLostHome, e.followUnreached)
		if e.Linker != nil {
			workers = append(workers, e.Linker.Run)
		}
		for _, module := range e.modules {
			workers = append(workers, module.Run)
		}
		e.stampFolder()
		if e.Store.WentBack() {
			if err := e.WentBack(); err != nil { // the next start does it
				e.Log.Error("asking for what the profile has lost failed", "error", err)
			}
		}
		e.health.setOnline()
		for _, run := range workers {
			e.workers.Go(func() { run(e.ctx) })
		}
	})
}

// Close stops the workers and the embedded relay, and closes the store. No call may be under way.
func (e *Engine) Close() error {
	e.stop()
	e.workers.Wait()
	e.Pool.Close()
	if registry, ok := e.Dialer.Registry.(registry); ok {
		registry.Close()
	}
	if err := errors.Join(e.scrub(), e.Store.Shred()); err != nil { // the next start does it
		e.Log.Warn("destroying spent keys and erased text failed", "error", err)
	}
	return errors.Join(e.embedded.stop(), e.Dialer.Way.Close(), e.Store.Close())
}
