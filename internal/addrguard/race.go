package addrguard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// headStart is how long an address is tried alone before the next joins it (RFC 8305).
	headStart = 250 * time.Millisecond
	// directHeadStart is how long direct addresses are tried before an onion address joins them,
	// since that starts Tor.
	directHeadStart = 3 * time.Second
	// OnionTimeout bounds a dial through Tor, which may first have to start and to look the service up.
	OnionTimeout = 3 * time.Minute
)

// First dials the targets in order, starting each when the one before has failed or had its head
// start, and returns the first connection made. Any later ones are closed.
func First[T any, C interface{ Close() error }](ctx context.Context, targets []T, dial func(context.Context, T) (C, error)) (C, error) {
	return race(ctx, targets, func(T) bool { return false }, dial)
}

// InTurn is [First] with a longer head start, for targets of which the first usually serves.
func InTurn[T any, C interface{ Close() error }](ctx context.Context, targets []T, dial func(context.Context, T) (C, error)) (C, error) {
	return race(ctx, targets, func(T) bool { return true }, dial)
}

// Patience returns how long a dial may take that is given direct where Tor plays no part.
func Patience(c Class, direct time.Duration) time.Duration {
	if c == Onion {
		return OnionTimeout
	}
	return direct
}

// Nearest is [First] for the addresses of one relay, in the order loopback, LAN, public, onion. An
// onion address waits until all the others have failed or had a longer head start. A private address
// is often another machine's here, so dial should return only once the relay has proved itself.
//
// Its error reads as the failure of the address that reaches furthest, and matches any of them.
func Nearest[T any, C interface{ Close() error }](ctx context.Context, targets []T, class func(T) Class, dial func(context.Context, T) (C, error)) (C, error) {
	distance := [...]int{Loopback: 1, LAN: 2, Public: 3, Onion: 4}
	targets = slices.SortedStableFunc(slices.Values(targets), func(a, b T) int {
		return cmp.Compare(distance[class(a)], distance[class(b)])
	})
	conn, err := race(ctx, targets, func(t T) bool { return class(t) == Onion }, dial)
	if errs, ok := errors.AsType[dialErrors](err); ok {
		furthest := slices.IndexFunc(targets, func(t T) bool { return class(t) == class(targets[len(targets)-1]) })
		errs[0], errs[furthest] = errs[furthest], errs[0]
	}
	return conn, err
}

// race returns the failures in the order of the targets.
func race[T any, C interface{ Close() error }](ctx context.Context, targets []T, lastResort func(T) bool, dial func(context.Context, T) (C, error)) (none C, _ error) {
	if len(targets) == 0 {
		return none, errors.New("no address to dial")
	}
	type result struct {
		index int
		conn  C
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, done := make(chan result), make(chan struct{})
	defer close(done)
	attempt := func(i int) {
		conn, err := dial(ctx, targets[i])
		select {
		case results <- result{i, conn, err}:
		case <-done:
			if err == nil {
				conn.Close()
			}
		}
	}

	errs := make(dialErrors, len(targets))
	var next <-chan time.Time
	for started, failed, due := 0, 0, true; failed < len(targets); {
		if due && started < len(targets) {
			go attempt(started)
			started++
			if started < len(targets) && lastResort(targets[started]) {
				next = time.After(directHeadStart)
			} else {
				next = time.After(headStart)
			}
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			errs[r.index] = r.err
			failed++
			due = failed == started || started < len(targets) && !lastResort(targets[started])
		case <-next:
			due = true
		}
	}
	return none, errs
}

// dialErrors reads as one line, the first failure's, and matches any of them.
type dialErrors []error

func (e dialErrors) Error() string   { return e[0].Error() }
func (e dialErrors) Unwrap() []error { return e }
