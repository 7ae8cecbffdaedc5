// Package postgres is the relay's store on PostgreSQL, which any number of
// processes can share. Scopes are advisory locks, and wake-ups travel by NOTIFY,
// so a connection pooler in between must keep sessions.
//
// Its tables are named godwit_* and live in the first schema of the search path.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	defaultPoolSize = 16
	connectTimeout  = 5 * time.Second
	// roundTripTimeout bounds each exchange, waits for locks included.
	roundTripTimeout = 30 * time.Second
	maxTries         = 5
)

// Errors that this package's errors match. None of them quotes the URL, which
// may hold a password.
var (
	// ErrURL is an address that cannot be parsed.
	ErrURL = errors.New("a database address is written postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	// ErrUnavailable is a database that cannot be reached, or that refuses the login.
	ErrUnavailable = errors.New("the database is unavailable")
)

// sessionSetup keeps what is acknowledged durable whatever the server's default,
// and has the server free the locks of a process that froze or vanished.
// Keepalives cover an idle connection, and tcp_user_timeout one on which
// something, such as a notification, is never acknowledged.
const sessionSetup = `
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET idle_in_transaction_session_timeout = '1min';
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
SET tcp_user_timeout = '25s'`

// Store is a [relaystore.Store]. While the database is away its calls fail, and
// it recovers by itself. An Update whose connection broke during the commit
// fails, though it may have been stored.
type Store struct {
	pool *pgxpool.Pool
	opts relaystore.Options
	// place tells this relay's locks and notifications from those of another
	// schema in the same database, and process names this Store among its like.
	place   int32
	process int64

	background context.Context
	stop       context.CancelFunc
	mu         sync.Mutex
	closed     bool
	calls      sync.WaitGroup

	// writing is full while a transaction of updates has its turn. Those that come meanwhile are waiting.
	writing chan struct{}
	waiting chan *update

	wakeups wakeups
	leases  leases
}

// Open connects, and creates or migrates the tables. Those of a newer version
// are left untouched and give [relaystore.ErrFormat]. The URL may set
// pool_max_conns, which is 16 by default.
func Open(ctx context.Context, url string, opts relaystore.Options) (*Store, error) {
	url = strings.TrimSpace(url)
	config, err := pgxpool.ParseConfig(url)
	if err != nil || url == "" {
		return nil, ErrURL
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = setUp
	tlsByDefault := requireTLS(&config.ConnConfig.Config, url)
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &Store{opts: opts, process: rand.Int64(), writing: make(chan struct{}, 1), waiting: make(chan *update)}
	s.wakeups.watchers, s.wakeups.pending = map[*func(relaystore.Wakeup)]struct{}{}, map[string]*announcement{}
	s.leases.held = map[laneID]bool{}
	s.background, s.stop = context.WithCancel(context.Background())
	s.pool, err = pgxpool.NewWithConfig(s.background, config)
	if err != nil {
		s.stop()
		return nil, ErrURL
	}
	err = s.migrate(ctx)
	if err == nil {
		err = s.startListening(ctx)
	}
	if err != nil {
		s.Close()
		if tlsByDefault && strings.Contains(err.Error(), "tls") {
			err = fmt.Errorf("%w; a database on another machine needs a certificate that verifies: "+
				"add sslrootcert=FILE to its address, or sslmode=disable on a network that you trust", err)
		}
		return nil, err
	}
	return s, nil
}

func setUp(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, sessionSetup)
	return err
}

// connect opens a connection outside the pool, for what lasts as long as a session.
func (s *Store) connect(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, unavailable(err)
	}
	if err := setUp(ctx, conn); err != nil {
		hangUp(conn)
		return nil, unavailable(err)
	}
	return conn, nil
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn.Close(ctx)
}

// unavailable keeps to one line, where pgx gives one for each address tried.
func unavailable(err error) error {
	return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(strings.Fields(err.Error()), " "))
}

// enter counts a call that Close must wait for, which ends with s.calls.Done.
func (s *Store) enter() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return relaystore.ErrClosed
	}
	s.calls.Add(1)
	return nil
}

// Close waits for running calls.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stop()
	s.calls.Wait()
	s.pool.Close()
	return nil
}

// update runs fn in a transaction of its own.
func (s *Store) update(ctx context.Context, scopes []string, fn func(*tx) error) error {
	return s.alone(ctx, beginUpdate, scopes, fn)
}

// View implements [relaystore.Store].
func (s *Store) View(ctx context.Context, fn func(relaystore.Reader) error) error {
	return s.alone(ctx, beginSnapshot, nil, func(t *tx) error { return fn(t) })
}

// alone runs fn again after a deadlock, or a connection that broke before the commit.
func (s *Store) alone(ctx context.Context, begin string, scopes []string, fn func(*tx) error) error {
	for try := 1; ; try++ {
		c, err := s.transact(ctx, begin, func(c *transaction) error {
			c.lock(scopes)
			t := c.newTx()
			err := fn(t)
			if err == nil {
				t.keep()
			}
			return err
		})
		if err == nil {
			s.wakeups.await(c.announcement)
		}
		if !c.retry || try == maxTries {
			return err
		}
		time.Sleep(rand.N(time.Duration(try) * 10 * time.Millisecond))
	}
}
