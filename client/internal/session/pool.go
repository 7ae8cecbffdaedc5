package session

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
)

// Owner is what a [Pool] needs from the account that it connects for.
type Owner interface {
	// Prepare runs before each dial. It may wait for the home relay.
	Prepare(ctx context.Context, target Target) (Approach, error)
	// SignsInAs returns the account.
	SignsInAs() protocol.AccountID
	// FirstReads returns what will be asked as soon as a new connection is signed in.
	FirstReads(c *Conn) []Request
	// SignIn starts or renews the device session.
	SignIn(ctx context.Context, c *Conn) error
	// Connected is told of each new connection before anyone else. It must not block for long.
	Connected(c *Conn)
}

// Approach says where to look for a relay.
type Approach struct {
	Target
	// More are further endpoints to try.
	More []string
	// Later, unless it is nil, waits for yet more, which are tried if none of the others answers.
	Later func() []string
}

// Reach is [Dialer.ConnectAs] for an approach.
func (d *Dialer) Reach(ctx context.Context, account protocol.AccountID, a Approach) (*Conn, error) {
	conn, err := d.ConnectAs(ctx, account, a.Target, a.More...)
	if err == nil || a.Later == nil {
		return conn, err
	}
	tried := slices.Concat(a.Endpoints(), a.More)
	untried := slices.DeleteFunc(slices.Clone(a.Later()), func(endpoint string) bool { return slices.Contains(tried, endpoint) })
	if len(untried) == 0 {
		return nil, err
	}
	return d.ConnectAs(ctx, account, Target{ID: a.ID, Key: a.Key}, untried...)
}

// Pool keeps one signed-in connection to each relay that is in use, and reconnects.
type Pool struct {
	// Changed fires when any connection comes or goes.
	Changed wake.Signal

	dialer *Dialer
	owner  Owner
	log    *slog.Logger

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	keepers map[protocol.RelayID]*keeper
}

// State is how the connection to one relay stands. The zero value means that nobody wants one.
type State struct {
	Conn *Conn
	// Err is why the last try failed. Trying is set while another is under way.
	Err     error
	Trying  bool
	RetryAt time.Time
	// Try says how far the try that ended in Err came.
	Try Try
}

// Try is how far a try at connecting came.
type Try int

// A relay that refuses to sign the device in has answered too.
const (
	Untried Try = iota
	Unanswered
	Answered
)

// NewPool returns a pool that dials nothing until it is asked for a connection.
func NewPool(dialer *Dialer, owner Owner, log *slog.Logger) *Pool {
	p := &Pool{dialer: dialer, owner: owner, log: log, keepers: map[protocol.RelayID]*keeper{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Close ends all connections.
func (p *Pool) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.running.Wait()
}

// State returns how the connection to a relay stands.
func (p *Pool) State(id protocol.RelayID) State {
	p.mu.Lock()
	defer p.mu.Unlock()
	if k := p.keepers[id]; k != nil {
		return k.State
	}
	return State{}
}

// Conn returns the connection to a relay. It waits for a try that is under way, but not for a
// back-off: then it returns why the last try failed.
func (p *Pool) Conn(ctx context.Context, target Target) (conn *Conn, err error) {
	defer p.hold(target)()
	err = p.Changed.Until(ctx, func() (bool, error) {
		state := p.State(target.ID)
		conn = state.Conn
		switch {
		case p.ctx.Err() != nil:
			return false, fault.New(fault.Unreachable, "Godwit is stopping")
		case conn != nil:
			return conn.Err() == nil, nil
		case state.Trying:
			return false, nil
		}
		return false, state.Err
	})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Follow keeps a relay connected until ctx ends, and runs serve on each connection, with a context
// that ends with it. If serve returns sooner, it runs again after a back-off.
func (p *Pool) Follow(ctx context.Context, target Target, serve func(ctx context.Context, c *Conn) error) {
	defer p.hold(target)()
	for failures := 0; ; {
		var conn *Conn
		if p.Changed.Until(ctx, func() (bool, error) {
			conn = p.State(target.ID).Conn
			return conn != nil && conn.Err() == nil, nil
		}) != nil {
			return
		}
		connected, cancel := context.WithCancel(ctx)
		unhook := context.AfterFunc(conn.ctx, cancel)
		start := time.Now()
		err := serve(connected, conn)
		if err != nil && connected.Err() == nil {
			p.log.Warn("following a relay failed", "relay", target.ID, "error", Explain(err))
		}
		unhook()
		cancel()
		failures++
		if time.Since(start) > time.Minute {
			failures = 0
		}
		if !wake.Sleep(ctx, max(wake.Backoff(failures), protocol.RetryAfter(err)), conn.Done()) {
			return
		}
	}
}

// Retry ends the back-off of every relay that is not connected.
func (p *Pool) Retry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, k := range p.keepers {
		k.retry()
	}
}

// Reset makes the pool connect to a relay afresh, as it must once that relay's role has changed.
func (p *Pool) Reset(id protocol.RelayID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if k := p.keepers[id]; k != nil {
		k.stale = true
		if k.Conn != nil {
			k.Conn.Close()
		}
		k.retry()
	}
}

// Drop closes the connection to a relay that nobody is using, without lingering.
func (p *Pool) Drop(id protocol.RelayID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if k := p.keepers[id]; k != nil && k.users == 0 {
		k.usedAt = time.Time{}
		if k.Conn != nil {
			k.Conn.Close()
		}
	}
}

// hold keeps the relay's keeper running at least until release is called.
func (p *Pool) hold(target Target) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	k := p.keepers[target.ID]
	if k == nil {
		k = &keeper{pool: p, State: State{Trying: true}}
		if p.ctx.Err() == nil {
			p.keepers[target.ID] = k
			p.running.Go(k.run)
			p.Changed.Fire()
		}
	}
	if target.Endpoint != "" || k.target.ID == "" {
		k.target = target
	}
	k.users++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		k.users, k.usedAt = k.users-1, time.Now()
	}
}
