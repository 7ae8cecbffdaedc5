// Package groupwake carries godwit.wake.v1 from a group's host to a member's home. [Home] holds what
// an account permits, and [Caller] reaches the homes for a host.
package groupwake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/internal/wakewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	permits relaystore.Table[permit] = "wake.permit" // account/tag

	// maxPermits bounds one account's. Those that are off make room first, and then the oldest.
	maxPermits = 2000
	// A permit that no device has repeated for life is forgotten. A repeat is stored once in renewal.
	life, renewal = 400 * 24 * time.Hour, 30 * 24 * time.Hour
)

// hostRate limits one host's calls for one account.
var hostRate = limiter.Rate{PerSecond: 1, Burst: 20}

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{wakewire.Capability}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	RequireHome(relaystore.Reader, protocol.AccountID) error
	Devices(relaystore.Reader, protocol.AccountID) (protocol.Devices, error)
}

// Pusher is what the module needs of the push addresses.
type Pusher interface {
	Wakeable(relaystore.Reader, protocol.AccountID, []protocol.DeviceID) ([]protocol.DeviceID, error)
	Wake(relaystore.Tx, protocol.AccountID, []protocol.DeviceID) error
}

type permit struct {
	wakewire.Permission
	// Device said it, at SaidAt.
	Device protocol.DeviceID `json:"device"`
	SaidAt time.Time         `json:"said_at"`
}

func permitKey(account protocol.AccountID, tag protocol.Key32) string {
	return string(account) + "/" + protocol.Bytes(tag[:]).String()
}

// yields reports whether next takes the place of a permit from a current device.
func (p permit) yields(next permit) bool {
	switch {
	case next.Revision != p.Revision:
		return next.Revision > p.Revision
	case next.Off != p.Off:
		return next.Off || next.Device == p.Device
	}
	return !slices.Equal(next.Blocked, p.Blocked) || next.SaidAt.Sub(p.SaidAt) > renewal
}

// blocks reports whether the senders are known, and all blocked.
func (p permit) blocks(senders []protocol.Key32) bool {
	return len(senders) > 0 && !slices.ContainsFunc(senders, func(s protocol.Key32) bool { return !slices.Contains(p.Blocked, s) })
}

// Home is the side of the relay on which the member lives.
type Home struct {
	core.Env
	accounts Accounts
	pusher   Pusher
	rate     *limiter.Limiter
}

// NewHome registers the method for clients.
func NewHome(env core.Env, accounts Accounts, pusher Pusher) *Home {
	h := &Home{env, accounts, pusher, limiter.New(hostRate)}
	api.Handle(env.API, wakewire.Permit, api.DeviceSession, h.permit)
	return h
}

func (h *Home) permit(ctx context.Context, call *api.Call, p wakewire.Permits) (protocol.None, error) {
	return protocol.None{}, h.Store.Update(ctx, []string{string(call.Account)}, func(tx relaystore.Tx) error {
		devices, err := h.accounts.Devices(tx, call.Account)
		if err := protocol.First(h.accounts.RequireHome(tx, call.Account), err); err != nil {
			return err
		}
		grown := false
		for _, given := range p.Permits {
			key, next := permitKey(call.Account, given.Tag), permit{given, call.Device, h.Now()}
			old, found, err := permits.Get(tx, key)
			if _, current := devices[old.Device]; err == nil && (!current || old.yields(next)) {
				grown, err = grown || !found, permits.PutUntil(tx, key, next, next.SaidAt.Add(life))
			}
			if err != nil {
				return err
			}
		}
		if !grown {
			return nil
		}
		return trim(tx, call.Account)
	})
}

// trim keeps an account within [maxPermits].
func trim(tx relaystore.Tx, account protocol.AccountID) error {
	all, err := permits.Scan(tx, relaystore.Keys{Prefix: string(account) + "/"})
	worth := func(p permit) int64 {
		if p.Off {
			return 0
		}
		return p.SaidAt.Unix()
	}
	slices.SortFunc(all, func(a, b relaystore.Keyed[permit]) int { return cmp.Compare(worth(a.Value), worth(b.Value)) })
	for _, p := range all[:max(len(all)-maxPermits, 0)] {
		err = errors.Join(err, permits.Delete(tx, p.Key))
	}
	return err
}

// wake answers a host, which may be this relay. A blocked sender changes nothing in the answer.
func (h *Home) wake(ctx context.Context, host protocol.RelayID, call wakewire.Call) (wakewire.Answer, error) {
	var p permit
	wakeable, err := core.View(ctx, h.Store, func(r relaystore.Reader) (ids []protocol.DeviceID, _ error) {
		if err := h.Network.CheckAccount(call.Account); err != nil {
			return nil, err
		}
		devices, err := h.accounts.Devices(r, call.Account)
		if err != nil {
			return nil, err
		}
		var found bool
		p, found, err = permits.Get(r, permitKey(call.Account, wakewire.Tag(call.Ticket, host)))
		if !found || p.Off {
			return nil, err
		}
		for id := range devices {
			ids = append(ids, id)
		}
		return h.pusher.Wakeable(r, call.Account, ids)
	})
	if err != nil || len(wakeable) == 0 {
		return wakewire.Answer{}, err
	}
	if err := h.rate.Take(string(call.Account) + "/" + string(host)); err != nil || p.blocks(call.Senders) {
		return wakewire.Answer{Wanted: true}, err
	}
	return wakewire.Answer{Wanted: true}, h.Store.Update(ctx, []string{string(call.Account)}, func(tx relaystore.Tx) error {
		return h.pusher.Wake(tx, call.Account, wakeable)
	})
}
