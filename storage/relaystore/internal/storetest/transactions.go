package storetest

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

func (f *fixture) fill() {
	f.put("t", record("changed", "old"), record("deleted", "old"))
	f.append(timeline, relaystore.Entry{Class: 1})
	f.enqueue("a", "a1", 0)
}

// disturb changes everything that fill stored.
func disturb(tx relaystore.Tx) error {
	task, err1 := tx.Oldest("q", "a")
	_, err2 := tx.Append(timeline, relaystore.Entry{Class: 1})
	tx.Wake(relaystore.Wakeup{Topic: "disturbed"})
	return errors.Join(err1, err2,
		tx.Put("t", record("changed", "new")), tx.Put("t", record("changed", "newer")),
		tx.Put("t", record("added", "new")), tx.Delete("t", "deleted"),
		tx.Remove(timeline, 0), tx.Finish("q", task), tx.Enqueue("q", relaystore.Task{Lane: "b"}))
}

func (f *fixture) undisturbed() {
	f.Helper()
	equal(f, "records", f.keys("t", relaystore.Keys{}), []string{"changed", "deleted"})
	equal(f, "the changed record", f.value("t", "changed"), "old")
	equal(f, "the head", f.head(timeline), 0)
	equal(f, "the log", f.span(relaystore.Span{Class: 1}), []int64{0})
	equal(f, "queued", f.queued(), 1)
	f.lease(10, "a1")
}

// refusal runs refused updates among good ones, which may share their commit.
func refusal(f *fixture) {
	f.fill()
	defer f.store.Watch(func(w relaystore.Wakeup) { f.Errorf("woken by %s", w.Topic) })()
	var wg sync.WaitGroup
	for i := range 30 {
		wg.Go(func() {
			f.fails("a refused update", f.try(func(tx relaystore.Tx) error {
				if err := disturb(tx); err != nil {
					return err
				}
				return errRefuse
			}), errRefuse)
		})
		wg.Go(func() {
			f.fails("its neighbour", f.try(func(tx relaystore.Tx) error { return tx.Put("good", record(fmt.Sprint(i), "")) }), nil)
		})
	}
	wg.Wait()
	f.undisturbed()
	equal(f, "neighbours stored", len(f.keys("good", relaystore.Keys{})), 30)
}

func failedCommit(f *fixture) {
	f.fill()
	stop := f.store.Watch(func(w relaystore.Wakeup) { f.Errorf("woken by %s", w.Topic) })
	f.diskFull.Store(true)
	f.fails("an update on a full disk", f.try(disturb), errDisk)
	stop()
	f.undisturbed()
	f.diskFull.Store(false)
	f.update(disturb)
	equal(f, "after recovery", f.value("t", "changed"), "newer")
}

func panicking(f *fixture) {
	f.fill()
	func() {
		defer func() { equal(f, "the caller panicked", recover() != nil, true) }()
		f.update(func(tx relaystore.Tx) error { panic(fmt.Sprint("bug ", disturb(tx))) })
	}()
	f.undisturbed()
	f.put("t", record("later", ""))
}

// scopes moves a count between two scopes, named in either order, while
// readers check that they never see half a move.
func scopes(f *fixture) {
	f.put("t", record("a", "0"), record("b", "0"))
	count := func(r relaystore.Reader, key string) int {
		rec, err := r.Get("t", key)
		f.fails("Get", err, nil)
		n, _ := strconv.Atoi(string(rec.Value))
		return n
	}
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			names := [][]string{{"a", "b"}, {"b", "a"}}[i%2]
			f.fails("Update", f.store.Update(f.Context(), names, func(tx relaystore.Tx) error {
				return errors.Join(
					tx.Put("t", record("a", strconv.Itoa(count(tx, "a")+1))),
					tx.Put("t", record("b", strconv.Itoa(count(tx, "b")-1))))
			}), nil)
			f.fails("View", f.store.View(f.Context(), func(r relaystore.Reader) error {
				equal(f, "the sum", count(r, "a")+count(r, "b"), 0)
				return nil
			}), nil)
		})
	}
	wg.Wait()
	equal(f, "the count", f.value("t", "a"), "50")
}

func wakeups(f *fixture) {
	woken := make(chan relaystore.Wakeup, 2)
	defer f.store.Watch(func(w relaystore.Wakeup) { woken <- w })()
	for _, value := range []string{"1", "2"} {
		want := relaystore.Wakeup{Topic: "news", Data: []byte(value)}
		go func() {
			f.fails("Update", f.try(func(tx relaystore.Tx) error {
				tx.Wake(want)
				return tx.Put("t", record("k", value))
			}), nil)
		}()
		select {
		case got := <-woken:
			equal(f, "the wake-up", got, want)
			equal(f, "the record, once woken", f.value("t", "k"), value)
		case <-time.After(time.Minute):
			f.Fatal("no wake-up")
		}
	}
}

func reopen(f *fixture) {
	f.fill()
	f.fails("Close", f.store.Close(), nil)
	f.fails("Update after Close", f.try(disturb), relaystore.ErrClosed)
	f.fails("View after Close", f.store.View(f.Context(), func(relaystore.Reader) error { return nil }), relaystore.ErrClosed)
	f.open()
	f.undisturbed()
}
