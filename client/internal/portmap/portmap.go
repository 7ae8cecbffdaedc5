// Package portmap keeps a TCP port of this computer open on the home router, by NAT-PMP or UPnP IGD.
//
// Only the gateway of the default IPv4 route is asked, and only its answers count.
package portmap

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// State is where the port can be reached from the internet, or why it cannot. Exactly one field is set.
type State struct {
	Addr netip.AddrPort
	Err  error
}

func (s State) equal(o State) bool {
	return s.Addr == o.Addr && fmt.Sprint(s.Err) == fmt.Sprint(o.Err)
}

// The kinds of State.Err.
var (
	ErrNoRouter  = errors.New("no router maps ports here: none answers UPnP or NAT-PMP")
	ErrRefused   = errors.New("the router refuses to map a port")
	ErrNotPublic = errors.New("the router has no public address")
)

// errNoOutside is for a router that names no outside address. Many keep a private one to themselves.
var errNoOutside = fmt.Errorf("%w: it is offline, or behind a second router or the provider's NAT", ErrNotPublic)

const (
	// searchTimeout is how long a router has to make itself known.
	searchTimeout = 2500 * time.Millisecond
	removeTimeout = time.Second
)

type schedule struct {
	// lease is how long a mapping outlives a program that was killed.
	lease time.Duration
	// check is how soon a restart of the router, or a new outside address, is noticed.
	check time.Duration
	// The wait after a failure doubles from firstRetry to lastRetry.
	firstRetry, lastRetry time.Duration
}

// Keep has the router map a TCP port to port on this computer until ctx ends, and then removes the
// mapping. It calls report, on its own goroutine, with the first outcome and with every change.
//
// The outside port is the same number as port if that is free. Otherwise it is another, which is
// kept for as long as Keep runs.
func Keep(ctx context.Context, port int, report func(State)) {
	schedule{
		lease:      10 * time.Minute,
		check:      30 * time.Second,
		firstRetry: 2 * time.Second,
		lastRetry:  time.Minute,
	}.keep(ctx, port, report)
}

func (s schedule) keep(ctx context.Context, port int, report func(State)) {
	if port < 1 || port > math.MaxUint16 {
		report(State{Err: fmt.Errorf("cannot map port %d: a port is a number from 1 to 65535", port)})
		<-ctx.Done()
		return
	}
	k := keeper{want: mapping{inside: uint16(port), outside: uint16(port), lease: s.lease}}
	defer k.release(ctx)
	var last State
	retry := s.firstRetry
	for {
		addr, lease, err := k.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		if now := (State{addr, err}); !now.equal(last) {
			last = now
			report(now)
		}
		wait := retry
		if err != nil {
			retry = min(2*retry, s.lastRetry)
		} else {
			wait, retry = min(s.check, max(lease/3, time.Second)), s.firstRetry
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// A keeper holds one mapping.
type keeper struct {
	want mapping
	// holder is the router that has the mapping, or may have it. It is nil if none does.
	holder router
}

// refresh makes sure of the mapping, and returns its address and the lease that the router gave.
func (k *keeper) refresh(ctx context.Context) (netip.AddrPort, time.Duration, error) {
	if k.holder != nil {
		if addr, lease, err := k.mapOn(ctx, k.holder); err == nil {
			return addr, lease, nil
		}
		// A router that restarted may listen elsewhere, so search before calling this a failure.
	}
	failure := ErrNoRouter
	for r := range routers(ctx) {
		addr, lease, err := k.mapOn(ctx, r)
		if err == nil || errors.Is(err, ErrNotPublic) {
			return addr, lease, err
		}
		if !errors.Is(err, ErrNoRouter) {
			failure = err
		}
	}
	return netip.AddrPort{}, 0, failure
}

func (k *keeper) mapOn(ctx context.Context, r router) (netip.AddrPort, time.Duration, error) {
	ip, err := r.outside(ctx)
	if err == nil {
		err = checkPublic(ip)
	}
	if errors.Is(err, ErrNotPublic) {
		k.release(ctx)
	}
	if err != nil {
		return netip.AddrPort{}, 0, err
	}
	if k.holder == nil {
		k.holder = r // the request may take effect though its answer never arrives
	}
	got, err := r.add(ctx, k.want)
	if err != nil {
		return netip.AddrPort{}, 0, err
	}
	k.holder, k.want.outside = r, got.outside
	return netip.AddrPortFrom(ip, got.outside), got.lease, nil
}

// release removes the mapping, even if ctx has ended.
func (k *keeper) release(ctx context.Context) {
	if k.holder == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer cancel()
	k.holder.remove(ctx, k.want.inside)
	k.holder = nil
}

func checkPublic(ip netip.Addr) error {
	switch {
	case !ip.Is4() || ip.IsUnspecified():
		return errNoOutside
	case addrguard.Classify(ip) != addrguard.Public:
		return fmt.Errorf("%w: at %s it is behind a second router or the provider's NAT", ErrNotPublic, ip)
	}
	return nil
}
