// Package module is what the relay offers to the services that it hosts, such
// as groups and channels.
//
// A module is a function of type [Register], which the relay calls once before
// it serves. It is wired in by a file of its own in package relay:
//
//	func init() { modules = append(modules, grouphost.Register) }
package module

import (
	"context"
	"log/slog"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Register adds a module's methods with [api.Handle], and fills in what it
// announces and sweeps. It starts nothing.
type Register func(*Host)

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

// Host is the relay, as a module sees it.
type Host struct {
	Env

	// MayCreate refuses, with forbidden and [protocol.ReasonNotHome], an account
	// that may not create a group or a channel here.
	MayCreate func(relaystore.Reader, protocol.AccountID) error

	// Capabilities go into the descriptor. Append to them.
	Capabilities []string
	// Limits go into relay.info. Set your own.
	Limits protocol.Limits
	// Sweeps are run in turn, about once a minute. Append to them.
	Sweeps []Sweep
	// DeviceEnded is told of each device that a home account drops, and of each
	// visitor's device that its home confirms to be inactive. Append to it.
	DeviceEnded []DeviceEnded
}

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

// SweepSize is the most that a [Sweep] removes in one call.
const SweepSize = 500

// Sweep removes up to [SweepSize] expired things, and is called again at once
// if it says that there are more. No two sweeps overlap. Expired records need
// none: the relay purges them.
type Sweep func(ctx context.Context) (more bool, err error)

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
