package storetest

import (
	"fmt"
	"sync"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

func (f *fixture) enqueue(lane, value string, in time.Duration) {
	f.Helper()
	f.update(func(tx relaystore.Tx) error {
		return tx.Enqueue("q", relaystore.Task{Lane: lane, Due: start.Add(in), Value: []byte(value)})
	})
}

func (f *fixture) queued() int {
	return read(f, func(r relaystore.Reader) (int, error) { return r.Queued("q") })
}

// front expects the tasks with exactly these values.
func (f *fixture) front(lane string, limit, maxBytes int, want ...string) {
	f.Helper()
	var got []string
	for _, t := range read(f, func(r relaystore.Reader) ([]relaystore.Task, error) { return r.Front("q", lane, limit, maxBytes) }) {
		got = append(got, string(t.Value))
	}
	equal(f, "the front of "+lane, got, want)
}

// lease expects the tasks with exactly these values.
func (f *fixture) lease(limit int, want ...string) ([]relaystore.Task, time.Time) {
	f.Helper()
	tasks, next, err := f.store.Lease(f.Context(), "q", limit, time.Hour)
	if err != nil {
		f.Fatal(err)
	}
	var got []string
	for _, t := range tasks {
		got = append(got, string(t.Value))
	}
	equal(f, "leased", got, want)
	if f.Failed() {
		f.FailNow()
	}
	return tasks, next
}

func (f *fixture) finish(t relaystore.Task) {
	f.Helper()
	f.fails("Finish", f.try(func(tx relaystore.Tx) error { return tx.Finish("q", t) }), nil)
	f.fails("Release", f.store.Release(f.Context(), "q", t.Lane), nil)
}

func lanes(f *fixture) {
	_, next := f.lease(10)
	equal(f, "next, for an empty queue", next.IsZero(), true)
	f.enqueue("a", "a1", time.Minute)
	f.enqueue("a", "a2", -time.Minute)
	f.enqueue("b", "b1", -time.Second)
	f.enqueue("c", "c1", -time.Hour)
	equal(f, "queued", f.queued(), 4)

	f.front("a", 10, 100, "a1", "a2")
	f.front("a", 1, 100, "a1")
	f.front("a", 10, 2, "a1")
	f.front("a", 10, 3, "a1", "a2")
	f.front("empty", 10, 100)

	f.lease(1, "c1")
	_, next = f.lease(10, "b1")
	equal(f, "next", next.Sub(start), time.Minute)

	f.update(func(tx relaystore.Tx) error { return tx.Reschedule("q", "a", time.Time{}) })
	tasks, _ := f.lease(10, "a1")
	f.lease(10)
	f.finish(tasks[0])
	f.finish(tasks[0])
	equal(f, "queued after finishing one twice", f.queued(), 3)
	f.lease(10, "a2")
}

func leases(f *fixture) {
	f.enqueue("a", "a1", 0)
	f.lease(1, "a1")
	_, next := f.lease(1)
	equal(f, "next, while leased", next.Sub(start), time.Hour)
	f.fails("Release", f.store.Release(f.Context(), "q", "a"), nil)
	f.lease(1, "a1")
	f.pass(time.Hour)
	f.lease(1, "a1")
}

func oneWorkerPerTask(f *fixture) {
	want := map[string][]string{}
	for i := range 40 {
		lane, value := fmt.Sprint(i%4), fmt.Sprint(i)
		f.enqueue(lane, value, 0)
		want[lane] = append(want[lane], value)
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	got := map[string][]string{}
	for range 6 {
		wg.Go(func() {
			for {
				tasks, _, err := f.store.Lease(f.Context(), "q", 1, time.Hour)
				f.fails("Lease", err, nil)
				if len(tasks) == 0 {
					return // whoever holds a lane goes on with it
				}
				mu.Lock()
				got[tasks[0].Lane] = append(got[tasks[0].Lane], string(tasks[0].Value))
				mu.Unlock()
				f.finish(tasks[0])
			}
		})
	}
	wg.Wait()
	equal(f, "tasks done, by lane", got, want)
}
