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
	"github.com/godwit-im/godwit/internal/addrguard"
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
	// Embedded is set if the relay starts and stops with a client.
	Embedded bool

	// MayCreate refuses, with forbidden and [protocol.ReasonNotHome], an account
	// that may not create a group or a channel here.
	MayCreate func(relaystore.Reader, protocol.AccountID) error
	// RequireHome refuses, in the same way, an account that does not live here.
	RequireHome func(relaystore.Reader, protocol.AccountID) error
	// MayMessage refuses a sender whose credential, or lack of one, does not let
	// it reach to, and refuses with a routing error if to does not live here.
	MayMessage func(r relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error
	// Devices returns the current devices of an account that lives here, or a
	// routing error. Their certificates have their fields but not their JSON.
	Devices func(relaystore.Reader, protocol.AccountID) (protocol.Devices, error)
	// HandlePeer registers a relay-to-relay method. The caller's relay is
	// authenticated and rate-limited, and params is canonical.
	HandlePeer func(method string, fn func(ctx context.Context, from protocol.RelayID, params protocol.Doc) (protocol.Doc, error))
	// AskHome calls such a method on an account's home, and follows a move. If
	// that is this relay it runs local instead. The answer is not verified. A home
	// without the method gives bad_gateway with [ReasonUnsupported].
	AskHome func(ctx context.Context, account protocol.AccountID, method string, params protocol.Doc, local func() (protocol.Doc, error)) (protocol.Doc, error)
	// Dial connects to an address that a home account gave, under the address policy.
	Dial addrguard.DialFunc
	// The operator's limits in bytes, or 0 for the defaults: one upload, an
	// account's in a day, and all that are stored.
	MaxUpload, UploadQuota, UploadSpace int64

	// Workers run in every process until the relay stops. Append to them.
	Workers []func(context.Context)
	// Appended is told of each timeline entry inside its transaction. Append to it.
	Appended []Appended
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

// ReasonUnsupported marks the bad_gateway of a relay that lacks the method asked for.
const ReasonUnsupported protocol.Reason = "unsupported"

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
