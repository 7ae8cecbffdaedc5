package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// rig is a store whose link to the database is counted, and can be cut.
type rig struct {
	*testing.T
	store          *Store
	trips, commits atomic.Int32
	// cutCommit has the answer to the next commit lost, for which cutting is set.
	cutCommit, cutting atomic.Bool
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	address, err := url.Parse(pgtest.Shared(t).URL(t) + "&pool_max_conns=1")
	r.check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	t.Cleanup(func() { listener.Close() })
	go func(database string) {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.forward(near, database)
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	r.store, err = Open(t.Context(), address.String(), relaystore.Options{BeforeCommit: func() error {
		r.commits.Add(1)
		r.cutting.Store(r.cutCommit.Swap(false))
		return nil
	}})
	r.check(err)
	t.Cleanup(func() { r.store.Close() })
	return r
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (r *rig) forward(near net.Conn, database string) {
	defer near.Close()
	far, err := net.Dial("tcp", database)
	if err != nil {
		return
	}
	var asked atomic.Bool
	go func() {
		defer far.Close()
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) { asked.Store(true); return far.Write(p) }), near)
	}()
	_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
		if asked.Swap(false) {
			r.trips.Add(1)
			if r.cutting.Swap(false) {
				return 0, io.ErrClosedPipe
			}
		}
		return near.Write(p)
	}), far)
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) update(scope string, fn func(relaystore.Tx) error) *update {
	return &update{ctx: r.Context(), scopes: []string{scope}, fn: fn, outcome: make(chan error, 1)}
}

// share returns the outcomes of updates that share a transaction.
func (r *rig) share(updates ...*update) (outcomes []error) {
	r.store.share(updates)
	for _, u := range updates {
		outcomes = append(outcomes, <-u.outcome)
	}
	return outcomes
}

func (r *rig) wantRecords(want ...string) {
	r.Helper()
	var got []string
	r.check(r.store.View(r.Context(), func(reader relaystore.Reader) error {
		records, err := reader.Scan("t", relaystore.Keys{})
		for _, record := range records {
			got = append(got, record.Key+"="+string(record.Value))
		}
		return err
	}))
	if !slices.Equal(got, want) {
		r.Errorf("the records are %v, want %v", got, want)
	}
}

// count raises a record, and appends to a log that must keep step with it.
func count(key string) func(relaystore.Tx) error {
	return func(tx relaystore.Tx) error {
		record, err := tx.Get("t", key)
		if err != nil && !errors.Is(err, relaystore.ErrNotFound) {
			return err
		}
		n, _ := strconv.ParseInt(string(record.Value), 10, 64)
		seq, err := tx.Append(relaystore.Log{Kind: "k", ID: key}, relaystore.Entry{})
		if err == nil && seq != n {
			err = fmt.Errorf("entry %d follows a count of %d", seq, n)
		}
		return errors.Join(err, tx.Put("t", relaystore.Record{Key: key, Value: fmt.Append(nil, n+1)}))
	}
}

func TestUpdatesShareRoundTripsAndACommit(t *testing.T) {
	r := newRig(t)
	round := func() {
		var updates []*update
		for i := range 60 {
			key := fmt.Sprint(i % 3)
			updates = append(updates, r.update(key, count(key)))
		}
		r.check(errors.Join(r.share(updates...)...))
	}
	round() // which prepares the statements
	r.trips.Store(0)
	round()
	// The records, the heads and the commit. The pool may first ping a connection that has rested.
	if trips, commits := r.trips.Load(), r.commits.Load(); trips > 4 || commits != 2 {
		t.Errorf("%d round trips, and %d commits in two rounds", trips, commits)
	}
	r.wantRecords("0=40", "1=40", "2=40")
}

func TestWaitingUpdatesAreGathered(t *testing.T) {
	r := newRig(t)
	r.store.writing <- struct{}{}
	outcome := make(chan error)
	go func() { outcome <- r.store.Update(t.Context(), []string{"a"}, count("a")) }()
	var updates []*update
	wait.Until(t, "an update to wait", func() bool {
		updates = r.store.gather(r.update("a", count("a")))
		return len(updates) == 2
	})
	r.store.share(updates)
	r.check(<-outcome)
	r.wantRecords("a=2")
}

func TestEachSharedUpdateFailsAlone(t *testing.T) {
	r, errRefuse := newRig(t), errors.New("refused")
	var woken []string
	defer r.store.Watch(func(w relaystore.Wakeup) { woken = append(woken, w.Topic) })()
	// An update that scans has had to send its writes.
	step := func(key string, scan bool, end func() error) *update {
		return r.update(key, func(tx relaystore.Tx) error {
			tx.Wake(relaystore.Wakeup{Topic: key})
			err := errors.Join(count(key)(tx), tx.Enqueue("q", relaystore.Task{Lane: key}))
			if scan {
				own, _ := tx.Get("t", key)
				found, _ := tx.Scan("t", relaystore.Keys{Prefix: key})
				if len(found) != 1 || string(found[0].Value) != string(own.Value) {
					t.Errorf("after writing %s, a scan finds %v", own.Value, found)
				}
			}
			return errors.Join(err, end())
		})
	}
	succeed, refuse := func() error { return nil }, func() error { return errRefuse }
	canceled, panicking := step("a", false, succeed), step("b", true, func() error { panic("bug") })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	canceled.ctx = ended
	got := r.share(step("a", false, succeed), step("a", true, refuse), step("b", false, refuse), step("b", true, succeed),
		canceled, panicking, step("c", true, refuse), step("a", true, succeed), step("b", false, succeed))
	for i, want := range []error{nil, errRefuse, errRefuse, nil, context.Canceled, nil, errRefuse, nil, nil} {
		if !errors.Is(got[i], want) {
			t.Errorf("update %d: got %v, want %v", i, got[i], want)
		}
	}
	r.wantRecords("a=2", "b=2")
	r.check(r.store.View(t.Context(), func(reader relaystore.Reader) error {
		queued, err := reader.Queued("q")
		if queued != 4 || len(woken) != 4 || panicking.panicked == "" || r.commits.Load() != 1 {
			t.Errorf("%d tasks, wake-ups %v, the panic %q, %d commits", queued, woken, panicking.panicked, r.commits.Load())
		}
		return err
	}))
}

func TestAWriteThatIsTakenBackIsNeverRead(t *testing.T) {
	r := newRig(t)
	got := r.share(
		r.update("reader", func(tx relaystore.Tx) error { _, err := tx.Get("t", "k"); return err }),
		r.update("writer", func(tx relaystore.Tx) error {
			err := tx.Put("t", relaystore.Record{Key: "k"})
			_, scanErr := tx.Scan("t", relaystore.Keys{})
			return errors.Join(err, scanErr, tx.Create("t", relaystore.Record{Key: "k"}))
		}))
	if !errors.Is(got[0], relaystore.ErrNotFound) || !errors.Is(got[1], relaystore.ErrExists) {
		t.Errorf("got %v", got)
	}
	r.wantRecords()
}

func TestASharedCommitWithoutAnAnswerIsNotRepeated(t *testing.T) {
	r := newRig(t)
	both := func() []error { return r.share(r.update("a", count("a")), r.update("b", count("b"))) }
	r.check(errors.Join(both()...))
	r.cutCommit.Store(true)
	for _, err := range both() {
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
	r.wantRecords("a=2", "b=2")
}

func TestAScopeThatIsHeldBreaksUpASharedTransaction(t *testing.T) {
	r := newRig(t)
	other, err := r.store.connect(t.Context())
	r.check(err)
	defer hangUp(other)
	_, err = other.Exec(t.Context(), "SELECT pg_advisory_lock($1)", lockKey("held")^int64(r.store.place))
	r.check(err)
	for _, err := range r.share(r.update("held", count("held")), r.update("free", count("free"))) {
		if !errors.Is(err, errRunAlone) {
			t.Errorf("got %v", err)
		}
	}
	r.wantRecords()
}

func TestAppendsUnderDifferentScopesKeepTheirOrder(t *testing.T) {
	r, log := newRig(t), relaystore.Log{Kind: "k", ID: "i"}
	var all sync.WaitGroup
	seqs := make([]int64, 20)
	for i := range seqs {
		all.Go(func() {
			if err := r.store.Update(t.Context(), []string{fmt.Sprint(i)}, func(tx relaystore.Tx) (err error) {
				seqs[i], err = tx.Append(log, relaystore.Entry{})
				_, _ = tx.Get("t", fmt.Sprint(i))
				return err
			}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	slices.Sort(seqs)
	if len(slices.Compact(slices.Clone(seqs))) != 20 || seqs[19] != 19 {
		t.Errorf("the sequences are %v", seqs)
	}
}
