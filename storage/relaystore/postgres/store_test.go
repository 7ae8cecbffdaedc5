package postgres_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/internal/storetest"
	"github.com/godwit-im/godwit/storage/relaystore/postgres"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		url := pgtest.Shared(t).URL(t)
		return func(opts relaystore.Options) (relaystore.Store, error) { return postgres.Open(t.Context(), url, opts) }
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, url string) *postgres.Store {
	t.Helper()
	s, err := postgres.Open(t.Context(), url, relaystore.Options{})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// two returns two stores on one database, as two processes have.
func two(t *testing.T) (a, b *postgres.Store) {
	url := pgtest.Shared(t).URL(t)
	return open(t, url), open(t, url)
}

func update(s relaystore.Store, scope string, fn func(relaystore.Tx) error) error {
	return s.Update(context.Background(), []string{scope}, fn)
}

func increment(tx relaystore.Tx, key string) error {
	r, err := tx.Get("t", key)
	if err != nil && !errors.Is(err, relaystore.ErrNotFound) {
		return err
	}
	n, _ := strconv.Atoi(string(r.Value))
	tx.Wake(relaystore.Wakeup{Topic: key, Data: fmt.Append(nil, n+1)})
	return tx.Put("t", relaystore.Record{Key: key, Value: fmt.Append(nil, n+1)})
}

// heard collects a store's wake-ups.
func heard(t *testing.T, s relaystore.Store) func() []string {
	var mu sync.Mutex
	var all []string
	t.Cleanup(s.Watch(func(w relaystore.Wakeup) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, w.Topic+string(w.Data))
	}))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(all)
	}
}

func TestProcessesShareScopesAndWakeups(t *testing.T) {
	a, b := two(t)
	byA, byB, byOther := heard(t, a), heard(t, b), heard(t, open(t, pgtest.Shared(t).URL(t)))
	var writers errgroup.Group
	var want []string
	for i := range 60 {
		want = append(want, fmt.Sprint("n", i+1))
		writers.Go(func() error {
			return update([]*postgres.Store{a, b}[i%2], "n", func(tx relaystore.Tx) error { return increment(tx, "n") })
		})
	}
	must(t, writers.Wait())
	large := relaystore.Wakeup{Topic: "\xff", Data: bytes.Repeat([]byte{0}, 100_000)}
	must(t, update(a, "", func(tx relaystore.Tx) error { tx.Wake(large); return nil }))
	want = append(want, large.Topic+string(large.Data))
	if !slices.Equal(byA(), want) {
		t.Errorf("by the time it was answered, the writer had heard %.20q", byA())
	}
	wait.Until(t, "every wake-up, in order", func() bool { return slices.Equal(byB(), want) })
	if len(byOther()) > 0 {
		t.Error("another relay in the same database was woken")
	}
}

func TestDeadlockIsTriedAgain(t *testing.T) {
	a, b := two(t)
	var both sync.WaitGroup
	both.Add(2)
	var writers errgroup.Group
	for s, keys := range map[*postgres.Store][]string{a: {"x", "y"}, b: {"y", "x"}} {
		meet := sync.OnceFunc(func() { both.Done(); both.Wait() })
		writers.Go(func() error {
			return update(s, keys[0], func(tx relaystore.Tx) error {
				_, err1 := tx.Append(relaystore.Log{Kind: "k", ID: keys[0]}, relaystore.Entry{})
				meet()
				_, err2 := tx.Append(relaystore.Log{Kind: "k", ID: keys[1]}, relaystore.Entry{})
				return errors.Join(err1, err2)
			})
		})
	}
	must(t, writers.Wait())
	must(t, a.View(t.Context(), func(r relaystore.Reader) error {
		if head, err := r.Head(relaystore.Log{Kind: "k", ID: "x"}); head != 1 {
			return errors.Join(err, fmt.Errorf("the head is %d", head))
		}
		return nil
	}))
}

func enqueue(s relaystore.Store, scope, lane, value string) error {
	return update(s, scope, func(tx relaystore.Tx) error {
		return tx.Enqueue("q", relaystore.Task{Lane: lane, Value: []byte(value)})
	})
}

func TestNoTaskIsLostOrDoubledBetweenProcesses(t *testing.T) {
	a, b := two(t)
	const tasks = 60
	var mu sync.Mutex
	var done, want []string
	var all errgroup.Group
	for i := range tasks {
		want = append(want, fmt.Sprint(i))
	}
	all.Go(func() (err error) {
		for _, value := range want {
			err = errors.Join(err, enqueue(a, "sender", "lane", value))
		}
		return err
	})
	ctx, finished := context.WithTimeout(t.Context(), time.Minute)
	defer finished()
	for _, s := range []*postgres.Store{a, b, b} {
		all.Go(func() error {
			for ctx.Err() == nil {
				leased, _, err := s.Lease(t.Context(), "q", 1, time.Hour)
				for _, task := range leased {
					mu.Lock()
					if done = append(done, string(task.Value)); len(done) == tasks {
						finished()
					}
					mu.Unlock()
					err = errors.Join(update(s, "worker", func(tx relaystore.Tx) error { return tx.Finish("q", task) }), s.Release(t.Context(), "q", task.Lane))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if must(t, all.Wait()); !slices.Equal(done, want) {
		t.Errorf("done: %v", done)
	}
}

func leases(t *testing.T, s relaystore.Store) bool {
	tasks, _, _ := s.Lease(t.Context(), "q", 1, time.Hour)
	return len(tasks) == 1
}

func TestLeaseEndsWithItsProcess(t *testing.T) {
	a, b := two(t)
	must(t, enqueue(a, "", "lane", "task"))
	if !leases(t, a) {
		t.Fatal("no task")
	}
	if tasks, next, err := b.Lease(t.Context(), "q", 1, time.Hour); len(tasks) > 0 || time.Until(next) > time.Minute || next.IsZero() {
		t.Fatalf("while another holds it: %v, next %v, %v", tasks, next, err)
	}
	a.Close()
	wait.Until(t, "the lane to be free", func() bool { return leases(t, b) })
}

func TestFailedReleaseIsMadeUpFor(t *testing.T) {
	s := open(t, pgtest.Shared(t).URL(t))
	must(t, errors.Join(enqueue(s, "", "kept", ""), enqueue(s, "", "released", "")))
	if !leases(t, s) || !leases(t, s) { //nolint:staticcheck // Each call takes a lane.
		t.Fatal("no task")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if s.Release(ended, "q", "released") == nil {
		t.Fatal("no error")
	}
	if tasks, _, err := s.Lease(t.Context(), "q", 5, time.Hour); len(tasks) != 1 || tasks[0].Lane != "released" {
		t.Errorf("got %v, %v", tasks, err)
	}
}

// lead has a store stand for election, and counts it in leaders while it is elected.
func lead(t *testing.T, s *postgres.Store, leaders *atomic.Int32) (leading *atomic.Bool) {
	leading = new(atomic.Bool)
	go s.Lead(t.Context(), "job", func(ctx context.Context) {
		leading.Store(true)
		defer leading.Store(false)
		if leaders.Add(1) > 1 {
			t.Error("two leaders")
		}
		defer leaders.Add(-1)
		<-ctx.Done()
	})
	return leading
}

func TestAnotherTakesOverFromTheLeader(t *testing.T) {
	a, b := two(t)
	var leaders, elsewhere atomic.Int32
	wait.Until(t, "a leader", lead(t, a, &leaders).Load)
	second := lead(t, b, &leaders)
	wait.Until(t, "another relay's own leader", lead(t, open(t, pgtest.Shared(t).URL(t)), &elsewhere).Load)
	a.Close()
	wait.Until(t, "the next leader", second.Load)
}

func TestDatabaseCrash(t *testing.T) {
	server := pgtest.Start(t)
	url := server.URL(t)
	a, b := open(t, url), open(t, url)
	byB, leading := heard(t, b), lead(t, a, new(atomic.Int32))
	count := func() error { return update(a, "n", func(tx relaystore.Tx) error { return increment(tx, "n") }) }
	must(t, count())
	wait.Until(t, "a leader", leading.Load)

	server.Stop(t)
	if err := count(); !errors.Is(err, postgres.ErrUnavailable) || strings.Contains(err.Error(), "\n") {
		t.Errorf("without a database: %v", err)
	}
	wait.Until(t, "the leader to step down", func() bool { return !leading.Load() })

	server.Restart(t)
	wait.Until(t, "word of the gap", func() bool { return slices.Contains(byB(), relaystore.Missed) })
	must(t, count())
	must(t, enqueue(b, "", "lane", "on a connection that died while idle"))
	wait.Until(t, "the count to go on", func() bool { return slices.Contains(byB(), "n2") })
	wait.Until(t, "a leader again", leading.Load)
}

func TestOpen(t *testing.T) {
	url := pgtest.Shared(t).URL(t)
	var starts errgroup.Group
	for range 4 {
		starts.Go(func() error {
			s, err := postgres.Open(t.Context(), url+"\r\n", relaystore.Options{})
			if err != nil {
				return err
			}
			return s.Close()
		})
	}
	must(t, starts.Wait())

	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	for _, sql := range []string{"UPDATE godwit_format SET version = 99", "DROP TABLE godwit_format"} {
		_, err = conn.Exec(t.Context(), sql)
		must(t, err)
		if _, err := postgres.Open(t.Context(), url, relaystore.Options{}); !errors.Is(err, relaystore.ErrFormat) {
			t.Errorf("after %s: %v", sql, err)
		}
	}
	for address, want := range map[string]error{
		"":                            postgres.ErrURL,
		"postgres://u:secret@[broken": postgres.ErrURL,
		strings.Replace(url, "godwit:", "godwit:secret", 1): postgres.ErrUnavailable,
	} {
		if _, err := postgres.Open(t.Context(), address, relaystore.Options{}); !errors.Is(err, want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestReadBySizeCrossesPages(t *testing.T) {
	s, log := open(t, pgtest.Shared(t).URL(t)), relaystore.Log{Kind: "k", ID: "i"}
	must(t, update(s, "", func(tx relaystore.Tx) (err error) {
		for range 600 {
			_, err = tx.Append(log, relaystore.Entry{Value: []byte("ab")})
		}
		for reverse, last := range map[bool]int64{false: 550, true: 49} {
			entries, err := tx.Read(log, relaystore.Span{MaxBytes: 1101, Reverse: reverse})
			if len(entries) != 551 || entries[550].Seq != last {
				t.Errorf("reverse %v: %d entries, %v", reverse, len(entries), err)
			}
		}
		return err
	}))
}

func TestContentMovesBetweenBackEnds(t *testing.T) {
	bolt := func() relaystore.Store {
		s, err := relaystore.Open(filepath.Join(t.TempDir(), "relay.db"), relaystore.Options{})
		must(t, err)
		t.Cleanup(func() { s.Close() })
		return s
	}
	content := func(s relaystore.Store) (items []relaystore.Item) {
		must(t, relaystore.Dump(t.Context(), s, func(i relaystore.Item) error { items = append(items, i); return nil }))
		return items
	}
	first, database, last := bolt(), open(t, pgtest.Shared(t).URL(t)), bolt()
	later, log := time.UnixMilli(time.Now().Add(time.Hour).UnixMilli()), relaystore.Log{Kind: "k", ID: "\x00\xff"}
	must(t, update(first, "", func(tx relaystore.Tx) error {
		_, err1 := tx.Append(log, relaystore.Entry{})
		_, err2 := tx.Append(log, relaystore.Entry{Class: 200, Expires: later, Value: []byte("entry")})
		return errors.Join(err1, err2, tx.Remove(log, 0), tx.Advance(log, 9),
			tx.Put("t", relaystore.Record{Key: "", Expires: later}), tx.Put("t", relaystore.Record{Key: "k", Value: []byte("v")}),
			tx.Enqueue("q", relaystore.Task{Lane: "l", Value: []byte("1")}), tx.Enqueue("q", relaystore.Task{Lane: "l", Due: later, Value: []byte("2")}))
	}))

	cut := errors.New("cut off")
	err := relaystore.Load(t.Context(), database, func(yield func(relaystore.Item, error) bool) {
		for _, item := range content(first) {
			yield(item, nil)
		}
		yield(relaystore.Item{}, cut)
	})
	if !errors.Is(err, cut) || len(content(database)) > 0 {
		t.Fatalf("a failed load left %v: %v", content(database), err)
	}
	must(t, relaystore.Load(t.Context(), database, relaystore.Items(t.Context(), first)))
	must(t, relaystore.Load(t.Context(), last, relaystore.Items(t.Context(), database)))
	for _, s := range []relaystore.Store{database, last} {
		if got, want := content(s), content(first); len(want) != 6 || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
		if !leases(t, s) {
			t.Error("the task is not due")
		}
		if err := relaystore.Load(t.Context(), s, relaystore.Items(t.Context(), first)); !errors.Is(err, relaystore.ErrNotEmpty) {
			t.Errorf("loading twice: %v", err)
		}
	}
}
