package session

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
)

// linger is how long a connection that nobody uses is kept.
const linger = time.Minute

// keeper holds the connection to one relay. Its pool's lock guards its fields.
type keeper struct {
	pool *Pool
	State
	target Target
	users  int
	usedAt time.Time
	// stale is set when the try or connection under way is to be replaced at once.
	stale bool
	// again is set when a new try was asked for since the last began, whose failure is then old news.
	again bool
	nudge wake.Signal
}

func (k *keeper) retry() {
	if k.Conn == nil {
		k.Trying, k.RetryAt, k.again = true, time.Time{}, true
		k.nudge.Fire()
	}
}

func (k *keeper) run() {
	p := k.pool
	defer p.Changed.Fire()
	for failures := 0; p.ctx.Err() == nil && !k.retire(); failures++ {
		conn, try, err := k.connect(p.ctx)
		if err == nil {
			start := time.Now()
			err = k.serve(p.ctx, conn)
			if time.Since(start) > 5*time.Second { // so a relay that drops us at once is not hammered
				failures = 0
			}
		}
		if p.ctx.Err() != nil {
			return
		}
		if failures == 0 {
			p.log.Info("not connected", "relay", k.id(), "error", Explain(err))
		}
		wait := wake.Backoff(failures)
		if asked, ok := errors.AsType[*waitError](err); ok {
			wait = max(wait, asked.wait)
		}
		p.mu.Lock()
		nudged := k.nudge.C()
		switch {
		case k.stale:
			k.State, wait, failures = State{Trying: true}, 0, 0
		case k.again:
			k.State, wait = State{Err: err, Try: try, Trying: true}, 0
		default:
			k.State = State{Err: err, Try: try, RetryAt: p.dialer.Now().Add(wait)}
		}
		p.mu.Unlock()
		p.Changed.Fire()
		wake.Sleep(p.ctx, wait, nudged)
	}
}

func (k *keeper) id() protocol.RelayID {
	k.pool.mu.Lock()
	defer k.pool.mu.Unlock()
	return k.target.ID
}

// retire takes the keeper out of its pool if nobody has wanted it for a while.
func (k *keeper) retire() bool {
	k.pool.mu.Lock()
	defer k.pool.mu.Unlock()
	if k.users > 0 || time.Since(k.usedAt) < linger {
		return false
	}
	if k.pool.keepers[k.target.ID] == k {
		delete(k.pool.keepers, k.target.ID)
	}
	return true
}

func (k *keeper) connect(ctx context.Context) (*Conn, Try, error) {
	p := k.pool
	p.mu.Lock()
	target := k.target
	k.Trying, k.RetryAt, k.stale, k.again = true, time.Time{}, false, false
	p.mu.Unlock()
	p.Changed.Fire()

	approach, err := p.owner.Prepare(ctx, target)
	if err != nil {
		return nil, Untried, err
	}
	conn, err := p.dialer.Reach(ctx, p.owner.SignsInAs(), approach)
	if fault.CodeOf(err) == fault.WrongClock {
		return nil, Answered, err
	} else if err != nil {
		return nil, Unanswered, err
	}
	conn.SendWithSignIn(NewRequest(protocol.RelayInfo, protocol.None{}))
	conn.SendWithSignIn(p.owner.FirstReads(conn)...)
	err = p.owner.SignIn(ctx, conn)
	if err == nil {
		err = conn.readInfo(ctx) // some of it is told only to the relay's own accounts
	}
	if err != nil {
		conn.Close()
		// Those who ask for the connection must not take this for a refusal of their own call.
		return nil, Answered, detach(err)
	}
	return conn, Answered, nil
}

// serve publishes conn and renews its session until it ends.
func (k *keeper) serve(ctx context.Context, conn *Conn) error {
	p := k.pool
	defer conn.Close()
	p.mu.Lock()
	if k.stale {
		conn.Close()
	}
	k.State, k.again = State{Conn: conn}, false
	p.mu.Unlock()
	p.owner.Connected(conn)
	p.Changed.Fire()

	renewAt := time.Now().Add(conn.untilRenewal())
	for wake.Sleep(ctx, min(time.Until(renewAt), linger), conn.Done()) && conn.Err() == nil {
		if conn.sinceCall() >= linger && k.retire() { // whoever was handed it may still be at work
			break
		}
		if time.Until(renewAt) <= 0 {
			if err := p.owner.SignIn(ctx, conn); err != nil {
				return detach(err)
			}
			renewAt = time.Now().Add(conn.untilRenewal())
		}
	}
	conn.Close()
	return conn.Err()
}
