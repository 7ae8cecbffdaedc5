package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// leaderCheck is how often a leader makes sure of its connection. It gives up
	// long before the server would count that connection as dead and elect another.
	leaderCheck = 3 * time.Second
	// electionPoll is how often the others try for its place.
	electionPoll = 500 * time.Millisecond

	firstReconnect, slowestReconnect = 50 * time.Millisecond, time.Second
)

// Lead runs fn whenever this process is the one elected under name, until ctx
// ends or the store closes. fn's context ends when the process loses its place;
// once fn has returned, it stands again. Another takes over within a second when
// the leader's process ends, and within about 25 s when its machine vanishes.
func (s *Store) Lead(ctx context.Context, name string, fn func(context.Context)) {
	if s.enter() != nil {
		return
	}
	defer s.calls.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.background, cancel)()
	for {
		conn := persist(ctx, func(ctx context.Context) (*pgx.Conn, error) { return s.stand(ctx, name) })
		if conn == nil {
			return
		}
		term, end := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer end()
			fn(term)
		}()
		// The lock is kept until fn has wound up, so the watch outlives ctx.
		watch(conn, done)
		end()
		<-done
		hangUp(conn)
		pause(ctx, electionPoll)
	}
}

// stand returns a connection that holds the lock.
func (s *Store) stand(ctx context.Context, name string) (*pgx.Conn, error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	for {
		var won bool
		asking, cancel := context.WithTimeout(ctx, connectTimeout)
		err := conn.QueryRow(asking, "SELECT pg_try_advisory_lock($1, $2)", s.place, int32(lockKey(name))).Scan(&won)
		cancel()
		if err != nil {
			hangUp(conn)
			return nil, err
		}
		if won {
			return conn, nil
		}
		pause(ctx, electionPoll)
	}
}

// watch returns when a connection fails, or once done is closed.
func watch(conn *pgx.Conn, done <-chan struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-done
		cancel()
	}()
	for ctx.Err() == nil {
		waiting, stop := context.WithTimeout(ctx, leaderCheck)
		_, _ = conn.WaitForNotification(waiting) // none comes, but a closed connection shows at once
		stop()
		asking, stop := context.WithTimeout(ctx, connectTimeout)
		err := conn.Ping(asking)
		stop()
		if err != nil {
			return
		}
	}
}

// persist calls connect until it succeeds. It returns nil once ctx has ended.
func persist(ctx context.Context, connect func(context.Context) (*pgx.Conn, error)) *pgx.Conn {
	for wait := firstReconnect; ctx.Err() == nil; wait = min(2*wait, slowestReconnect) {
		if conn, err := connect(ctx); err == nil {
			return conn
		}
		pause(ctx, wait)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
