// Package worker works off a due queue of the relay's store.
package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// lease outlasts any one task, all of whose calls have shorter timeouts.
	lease = 10 * time.Minute
	// longestSleep covers lost wake-ups and a clock that jumps.
	longestSleep = time.Minute
	// afterFailure is how long a lane rests when its outcome cannot be stored.
	afterFailure = time.Second
)

// Queue is the name of a due queue.
type Queue string

// Add puts a task at the end of its lane.
func (q Queue) Add(tx relaystore.Tx, task relaystore.Task) error {
	q.wake(tx)
	return tx.Enqueue(string(q), task)
}

// Schedule says when a lane is next due. The zero time means at once.
func (q Queue) Schedule(tx relaystore.Tx, lane string, due time.Time) error {
	q.wake(tx)
	return tx.Reschedule(string(q), lane, due)
}

// Ensure makes a lane hold one task, due as task is, if it holds none or one.
func (q Queue) Ensure(tx relaystore.Tx, task relaystore.Task) error {
	if err := q.Drop(tx, task.Lane); err != nil {
		return err
	}
	return q.Add(tx, task)
}

// Drop removes the oldest task of a lane, if there is one.
func (q Queue) Drop(tx relaystore.Tx, lane string) error {
	task, found, err := q.Oldest(tx, lane)
	if !found {
		return err
	}
	return q.Finish(tx, task)
}

// Finish removes a task. One that [Queue.Ensure] has replaced meanwhile is
// already gone, and its replacement stays.
func (q Queue) Finish(tx relaystore.Tx, task relaystore.Task) error {
	return tx.Finish(string(q), task)
}

// Postpone makes a task due later, unless it has been replaced meanwhile.
func (q Queue) Postpone(tx relaystore.Tx, task relaystore.Task, due time.Time) error {
	if oldest, found, err := q.Oldest(tx, task.Lane); !found || oldest.ID != task.ID {
		return err
	}
	return tx.Reschedule(string(q), task.Lane, due)
}

// Oldest returns the first task of a lane.
func (q Queue) Oldest(r relaystore.Reader, lane string) (task relaystore.Task, found bool, err error) {
	task, err = r.Oldest(string(q), lane)
	if errors.Is(err, relaystore.ErrNotFound) {
		return task, false, nil
	}
	return task, err == nil, err
}

func (q Queue) topic() string         { return "due " + string(q) }
func (q Queue) wake(tx relaystore.Tx) { tx.Wake(relaystore.Wakeup{Topic: q.topic()}) }

// Run calls do for each task that is due, in up to n lanes at once, until ctx
// ends. do must finish the task or make it due later, or else return an error.
func (q Queue) Run(ctx context.Context, env core.Env, n int, do func(context.Context, relaystore.Task) error) {
	nudge := NewNudge()
	defer env.Store.Watch(func(w relaystore.Wakeup) {
		if w.Topic == q.topic() || w.Topic == relaystore.Missed {
			nudge.Send()
		}
	})()
	var running sync.WaitGroup
	defer running.Wait()
	busy := make(chan struct{}, n)
	// A lease can run out under a working task if the machine sleeps.
	var working sync.Map
	work := func(task relaystore.Task) {
		if err := do(ctx, task); err != nil && ctx.Err() == nil {
			env.Log.Error("a queued task failed", "queue", string(q), "error", err)
			Nudge(nil).Wait(ctx, afterFailure)
		}
		working.Delete(task.Lane)
		_ = env.Store.Release(context.WithoutCancel(ctx), string(q), task.Lane) // or else the lease runs out
		<-busy
		nudge.Send()
	}
	for sleep := time.Duration(0); nudge.Wait(ctx, sleep); {
		sleep = longestSleep
		if len(busy) == n {
			continue
		}
		tasks, next, err := env.Store.Lease(ctx, string(q), n-len(busy), lease)
		if err != nil && ctx.Err() == nil {
			env.Log.Error("a queue cannot be read", "queue", string(q), "error", err)
			sleep = afterFailure
		} else if !next.IsZero() {
			sleep = min(sleep, next.Sub(env.Now()))
		}
		for _, task := range tasks {
			if _, taken := working.LoadOrStore(task.Lane, nil); !taken {
				busy <- struct{}{}
				running.Go(func() { work(task) })
			}
		}
	}
}

// Nudge wakes a loop whose work is recorded elsewhere. A nil one is never sent.
type Nudge chan struct{}

// NewNudge returns a nudge that nobody has sent.
func NewNudge() Nudge { return make(Nudge, 1) }

// Send never blocks.
func (n Nudge) Send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Wait returns true after a nudge or after d, and false once ctx has ended.
func (n Nudge) Wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-n:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Jitter returns between three quarters of d and all of it.
func Jitter(d time.Duration) time.Duration { return d - rand.N(d/4+1) }
