package engine

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/transfer"
	"github.com/godwit-im/godwit/storage/profile"
)

// Start begins the work that needs no network. It must come before the engine is used for a person.
func (e *Engine) Start() {
	e.Own.SealFolders()
	e.rollback.NoticeCopy()
	if _, err := e.Upkeep.Expire(e.ctx); err != nil { // a full disk must not keep the user from reading
		e.Log.Error("erasing expired messages failed", "error", err)
	}
	e.running.Go(func() { e.Alerts.Run(e.ctx) })
	for _, job := range e.jobs {
		e.running.Go(func() { e.Upkeep.Repeat(e.ctx, job) })
	}
}

// GoOnline starts the workers, if they are not running.
func (e *Engine) GoOnline() {
	e.connecting.Do(func() {
		e.rollback.BeforeConnecting()
		e.online.Store(true)
		for _, run := range e.workers {
			e.running.Go(func() { run(e.ctx) })
		}
	})
}

// Online reports whether the workers have been started.
func (e *Engine) Online() bool { return e.online.Load() }

// catchingUp reports whether what waited at the home relay, or a new device's history, is still on its way.
func (e *Engine) catchingUp(tx *profile.Tx) bool {
	fetched, err := e.Homes.LastFetch()
	return e.Online() && e.Pool.State(e.HomeID()).Err == nil && (fetched.IsZero() && err == nil || transfer.Arriving(tx))
}

// Retry ends every back-off.
func (e *Engine) Retry() {
	e.GoOnline()
	e.Pool.Retry()
	e.Own.Redial()
	e.Homes.Machine.Retry()
	e.Outbox.Wake()
}

// followNetwork tries everything again as soon as the computer is on another network.
func (e *Engine) followNetwork(ctx context.Context) {
	e.Dialer.Way.Watch(ctx, func(moved bool) {
		e.Own.NetworkChanged(moved)
		e.Retry()
		e.Own.PeersChanged.Fire()
	})
}

// Sync fetches what is waiting everywhere, and tries once to send what is due. Then it does the
// work that a short-lived process would not get to.
func (e *Engine) Sync(ctx context.Context) error {
	err := e.exchange(ctx)
	e.Upkeep.RekeyAWhile(ctx)
	if err != nil {
		return err
	}
	err = e.Files.Sync(ctx)
	e.closer.Sync(ctx)
	return err
}

func (e *Engine) exchange(ctx context.Context) error {
	began := time.Now()
	e.Retry()
	home, err := e.Homes.Connect(ctx, began)
	if err != nil {
		return err
	}
	if err := e.syncDevices(ctx); err != nil { // a new device's contacts come before its messages
		return err
	}
	if err := e.Homes.FetchAll(ctx, home, began); err != nil {
		return err
	}
	for _, step := range e.syncs {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if err := e.Health.Sync(ctx, began); err != nil {
		return err
	}
	if err := e.Outbox.Flush(ctx); err != nil {
		return err
	}
	e.Direct.Ratchet.Sync(ctx)
	return e.Homes.FetchAnswers(ctx, home)
}

func (e *Engine) syncDevices(ctx context.Context) error {
	if err := e.Transfers.Sync(ctx); err != nil {
		return err
	}
	return e.OwnDevices.Sync(ctx)
}

// Close stops the workers and the embedded relay, and closes the store. No call may be under way.
func (e *Engine) Close() error {
	e.Members.Finish(e.ctx)
	if e.Online() {
		e.Courier.Finish(e.ctx)
		e.backlog.Finish(e.ctx)
		e.Health.Look()
	}
	e.Wakeups.Finish(e.ctx, e)
	e.Files.Finish()
	e.closer.Finish(e.ctx)
	e.stop()
	e.running.Wait()
	e.Files.Wait()
	e.Pool.Close()
	if err := e.Upkeep.Finish(); err != nil { // the next start does it
		e.Log.Warn("destroying spent keys and erased text failed", "error", err)
	}
	return errors.Join(e.Own.Stop(), connect.Close(e.Dialer), e.Store.Close())
}
