// Package core is the little that every part of a relay is given: its store, its client API, its
// identity and its clock. Whatever else a part needs is an argument of its constructor.
package core

import (
	"context"
	"log/slog"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Env is what every part of a relay works with.
type Env struct {
	Store   relaystore.Store
	API     *api.Server
	Network protocol.Network
	Key     *neo.Key
	ID      protocol.RelayID
	Now     func() time.Time
	Log     *slog.Logger
	// Retention is how long the operator has messages kept.
	Retention time.Duration
}

// Appended learns of a message in the timeline of its recipient or its sender, which the devices can read.
type Appended func(tx relaystore.Tx, account protocol.AccountID, message protocol.Header, devices []protocol.DeviceID) error

// DeviceEnded runs after the commit, outside any transaction. It is called again
// if it fails or the relay stops first, so it must be idempotent.
type DeviceEnded func(ctx context.Context, account protocol.AccountID, device protocol.DeviceID) error

// CheckClock refuses, as clock_skew, a time further from the relay's than two
// clocks may be apart.
func (e Env) CheckClock(unix int64) error {
	now := e.Now()
	if unix > now.Add(protocol.ClockTolerance).Unix() || unix < now.Add(-protocol.ClockTolerance).Unix() {
		return protocol.Errorf(protocol.ClockSkew, "the request's time is more than %v from the relay's", protocol.ClockTolerance)
	}
	return nil
}

// RetentionSeconds is [Env.Retention] as relay.info gives it.
func (e Env) RetentionSeconds() int64 { return max(int64(e.Retention/time.Second), 1) }

// SweepSize is the most that a [Sweep] removes in one call.
const SweepSize = 500

// Sweep removes up to [SweepSize] expired things, and is called again at once
// if it says that there are more. No two sweeps overlap. Expired records need
// none: the relay purges them.
type Sweep func(ctx context.Context) (more bool, err error)

// Purge is the [Sweep] of expired records.
func (e Env) Purge(ctx context.Context) (more bool, err error) {
	n, err := e.Store.Purge(ctx, SweepSize)
	return n == SweepSize, err
}

// View returns what fn reads from one snapshot.
func View[T any](ctx context.Context, store relaystore.Store, fn func(relaystore.Reader) (T, error)) (v T, err error) {
	err = store.View(ctx, func(r relaystore.Reader) error {
		v, err = fn(r)
		return err
	})
	return v, err
}

// Update returns what fn returns, once its writes are durable.
func Update[T any](ctx context.Context, store relaystore.Store, scopes []string, fn func(relaystore.Tx) (T, error)) (v T, err error) {
	err = store.Update(ctx, scopes, func(tx relaystore.Tx) error {
		v, err = fn(tx)
		return err
	})
	return v, err
}
