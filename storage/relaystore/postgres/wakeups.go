package postgres

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// maxInline keeps a notification under PostgreSQL's 8,000 bytes. More goes through a table.
	maxInline = 7900
	// echoWait is how long an update waits to hear its own wake-ups.
	echoWait = 2 * time.Second
	// heartbeat is how often a silent connection is checked.
	heartbeat = 15 * time.Second
)

// wakeups hands what the database announces to this process's watchers. Even
// the process's own come by way of the database, which gives them one order.
type wakeups struct {
	mu        sync.Mutex
	watchers  map[*func(relaystore.Wakeup)]struct{}
	pending   map[string]*announcement
	listening bool
}

// announcement is the wake-ups of one transaction of this process.
type announcement struct {
	id      string
	wakeups []relaystore.Wakeup
	heard   chan struct{}
}

// Watch implements [relaystore.Store]. After the database has been away,
// watchers get a wake-up with the topic [relaystore.Missed].
func (s *Store) Watch(fn func(relaystore.Wakeup)) (stop func()) {
	w := &s.wakeups
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchers[&fn] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.watchers, &fn)
	}
}

func (s *Store) channel() string { return fmt.Sprintf("godwit_%x", uint32(s.place)) }

func (t *tx) Wake(w relaystore.Wakeup) {
	t.wakeups = append(t.wakeups, relaystore.Wakeup{Topic: w.Topic, Data: bytes.Clone(w.Data)})
}

// wireWakeup has its topic as bytes, since a notification must be text.
type wireWakeup struct {
	Topic []byte `json:"t"`
	Data  []byte `json:"d,omitzero"`
}

// announce queues the notification, which the server sends only if the transaction commits.
func (c *transaction) announce() {
	if len(c.wakeups) == 0 {
		return
	}
	a := &announcement{id: rand.Text(), wakeups: c.wakeups, heard: make(chan struct{})}
	wire := make([]wireWakeup, len(a.wakeups))
	for i, w := range a.wakeups {
		wire[i] = wireWakeup{[]byte(w.Topic), w.Data}
	}
	payload, _ := json.Marshal(wire) // bytes always encode
	if len(payload) > maxInline {
		c.pipeline.Queue("DELETE FROM godwit_wakeups WHERE id IN (SELECT id FROM godwit_wakeups WHERE made < now() - interval '1 minute' FOR UPDATE SKIP LOCKED)")
		c.pipeline.Queue("INSERT INTO godwit_wakeups (id, payload) VALUES ($1, $2)", a.id, payload)
		payload = nil
	}
	c.pipeline.Queue("SELECT pg_notify($1, $2)", c.store.channel(), a.id+" "+string(payload))

	w := &c.store.wakeups
	w.mu.Lock()
	defer w.mu.Unlock()
	c.announcement, w.pending[a.id] = a, a
}

// await returns once this process's watchers have had a committed announcement,
// so that whoever is answered next sees its effects, as on bbolt.
func (w *wakeups) await(a *announcement) {
	if a == nil {
		return
	}
	w.mu.Lock()
	listening := w.listening
	w.mu.Unlock()
	if listening {
		select {
		case <-a.heard:
			return
		case <-time.After(echoWait):
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending[a.id] != nil {
		w.deliverLocked(a.id, a.wakeups)
	}
}

func (w *wakeups) forget(a *announcement) {
	if a != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.pending, a.id)
	}
}

func (w *wakeups) deliverLocked(id string, wakeups []relaystore.Wakeup) {
	for _, wakeup := range wakeups {
		for fn := range w.watchers {
			(*fn)(wakeup)
		}
	}
	if a := w.pending[id]; a != nil {
		delete(w.pending, id)
		close(a.heard)
	}
}

func (w *wakeups) deliver(id string, wakeups ...relaystore.Wakeup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deliverLocked(id, wakeups)
}

func (w *wakeups) setListening(listening bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listening = listening
}

// startListening returns once wake-ups arrive, and keeps them coming until Close.
func (s *Store) startListening(ctx context.Context) error {
	conn, err := s.subscribe(ctx)
	if err != nil {
		return err
	}
	s.calls.Go(func() {
		for conn != nil {
			s.listen(conn)
			s.wakeups.setListening(false)
			hangUp(conn)
			conn = persist(s.background, s.subscribe)
			if conn != nil {
				s.wakeups.deliver("", relaystore.Wakeup{Topic: relaystore.Missed})
			}
		}
	})
	return nil
}

// subscribe also takes the lock by which others see that this process lives.
func (s *Store) subscribe(ctx context.Context) (*pgx.Conn, error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, roundTripTimeout)
	defer cancel()
	if _, err := conn.Exec(ctx, fmt.Sprintf("LISTEN %s; SELECT pg_advisory_lock(%d)", s.channel(), s.process)); err != nil {
		hangUp(conn)
		return nil, unavailable(err)
	}
	s.wakeups.setListening(true)
	return conn, nil
}

// listen returns when the connection fails or the store closes.
func (s *Store) listen(conn *pgx.Conn) {
	for s.background.Err() == nil {
		waiting, cancel := context.WithTimeout(s.background, heartbeat)
		n, err := conn.WaitForNotification(waiting)
		silent := waiting.Err() != nil
		cancel()
		ctx, cancel := context.WithTimeout(s.background, connectTimeout)
		if err == nil {
			err = s.receive(ctx, conn, n.Payload)
		} else if silent {
			err = conn.Ping(ctx)
		}
		cancel()
		if err != nil {
			return
		}
	}
}

func (s *Store) receive(ctx context.Context, conn *pgx.Conn, notification string) error {
	id, inline, _ := strings.Cut(notification, " ")
	payload := []byte(inline)
	if inline == "" {
		err := conn.QueryRow(ctx, "SELECT payload FROM godwit_wakeups WHERE id = $1", id).Scan(&payload)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
	}
	var wire []wireWakeup
	if json.Unmarshal(payload, &wire) != nil {
		wire = []wireWakeup{{Topic: []byte(relaystore.Missed)}}
	}
	wakeups := make([]relaystore.Wakeup, len(wire))
	for i, w := range wire {
		wakeups[i] = relaystore.Wakeup{Topic: string(w.Topic), Data: w.Data}
	}
	s.wakeups.deliver(id, wakeups...)
	return nil
}
