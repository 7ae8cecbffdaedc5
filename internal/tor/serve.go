package tor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"
)

const (
	checkTimeout  = time.Minute     // for a dial of our own service
	checkInterval = 2 * time.Minute // between such dials, while they succeed
	// patientChecks is how many of them may fail, while directories catch up, before State says so.
	patientChecks = 3
)

// Serve publishes the onion service of key, with Port leading to target (127.0.0.1:port), until
// ctx ends or t is closed. It publishes it again whenever tor restarts. Trouble with tor shows in
// State and does not end Serve. The key goes to tor's memory only.
//
// The service is Reachable while Serve's own dials of it succeed, so now and then target gets a
// connection that closes without a word.
func (t *Tor) Serve(ctx context.Context, key Key, target string) error {
	address, err := netip.ParseAddrPort(target)
	if err != nil || !address.Addr().IsLoopback() || address.Addr().Zone() != "" || address.Port() == 0 {
		return fmt.Errorf("an onion service must lead to a port on loopback, not to %q", target)
	}
	check := &check{}
	t.update(func() { t.checks = append(t.checks, check) })
	defer t.forget(check)
	t.Start()
	for {
		p, err := t.await(ctx, false)
		if err != nil {
			return err
		}
		err = p.serve(ctx, key, address, func(reached bool, err error) {
			t.update(func() { check.process, check.reached, check.err = p, reached, err })
		})
		if err != nil {
			return err
		}
	}
}

// check is the outcome of the latest dial of a service of ours. It holds for one run of tor.
type check struct {
	process *process
	reached bool
	err     error
}

// serve keeps a service published until ctx or this run of tor ends. It fails if tor refuses it.
func (p *process) serve(ctx context.Context, key Key, target netip.AddrPort, report func(reached bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.control.lost:
			cancel()
		case <-ctx.Done():
		}
	}()

	id := key.serviceID()
	before := p.descriptors.get(id).uploads
	_, err := p.control.do(fmt.Sprintf("ADD_ONION %s Port=%d,%s", key.expanded(), Port, target))
	if errors.Is(err, errStopped) {
		<-ctx.Done()
		return nil
	} else if err != nil {
		return fmt.Errorf("tor refused the onion service: %w", err)
	}
	p.awaitUpload(ctx, id, before)
	p.keepChecking(ctx, key, report)
	_, _ = p.control.do("DEL_ONION " + id) // fails if tor has gone, and the service with it
	return nil
}

// awaitUpload gives the directories time to take a service's new descriptor.
func (p *process) awaitUpload(ctx context.Context, id string, before int) {
	tooLong := time.After(checkTimeout)
	for {
		changed := p.descriptors.changed.next()
		if p.descriptors.get(id).uploads > before {
			return
		}
		select {
		case <-changed:
		case <-tooLong:
			return
		case <-ctx.Done():
			return
		}
	}
}

// keepChecking dials a service as a new visitor would, again and again until ctx ends.
func (p *process) keepChecking(ctx context.Context, key Key, report func(reached bool, err error)) {
	for failures := 0; ; {
		attempt, cancel := context.WithTimeout(ctx, checkTimeout)
		conn, err := p.dialOnion(attempt, key.serviceID(), newCircuit(), destination{key.Host(), Port})
		timedOut := attempt.Err() != nil
		cancel()
		pause := checkInterval
		switch {
		case err == nil:
			_ = conn.Close()
			failures = 0
			report(true, nil)
		case ctx.Err() != nil:
			return
		default:
			failures++
			pause = backoff(failures)
			if timedOut {
				err = onionIntroTimedOut
			}
			if timedOut || failures > patientChecks {
				report(false, fmt.Errorf("this computer's onion service cannot be reached: %w", err))
			} else {
				report(false, nil)
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
