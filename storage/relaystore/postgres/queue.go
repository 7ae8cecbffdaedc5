package postgres

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// foreignLeasePoll is how often a lane that another process holds is looked at,
// since neither its release nor that process's death is announced.
const foreignLeasePoll = 2 * time.Second

func (t *tx) Oldest(queue, lane string) (relaystore.Task, error) {
	task := relaystore.Task{Lane: lane}
	err := t.one("SELECT id, due, value FROM godwit_tasks WHERE queue = $1 AND lane = $2 ORDER BY id LIMIT 1",
		args(queue, lane), &task.ID, instant{&task.Due}, &task.Value)
	if err != nil {
		return relaystore.Task{}, err
	}
	return task, nil
}

func (t *tx) Front(queue, lane string, limit, maxBytes int) (tasks []relaystore.Task, err error) {
	task := relaystore.Task{Lane: lane}
	err = t.query(`SELECT id, due, value FROM (
			SELECT id, due, value, sum(length(value)) OVER (ORDER BY id) - length(value) AS ahead
			FROM godwit_tasks WHERE queue = $1 AND lane = $2 ORDER BY id LIMIT $3
		) front WHERE ahead < $4 ORDER BY id`,
		args(queue, lane, limit, maxBytes), []any{&task.ID, instant{&task.Due}, &task.Value}, func() { tasks = append(tasks, task) })
	return tasks, err
}

func (t *tx) Queued(queue string) (n int, err error) {
	err = t.one("SELECT count(*) FROM godwit_tasks WHERE queue = $1", args(queue), &n)
	return n, err
}

func (t *tx) Enqueue(queue string, task relaystore.Task) error {
	return t.changeLane(queue, task.Lane, "INSERT INTO godwit_tasks (queue, lane, due, value) VALUES ($1, $2, $3, $4)", task.Due, task.Value)
}

func (t *tx) Reschedule(queue, lane string, due time.Time) error {
	return t.changeLane(queue, lane, `UPDATE godwit_tasks SET due = $3 WHERE queue = $1 AND lane = $2
		AND id = (SELECT min(id) FROM godwit_tasks WHERE queue = $1 AND lane = $2)`, due)
}

func (t *tx) Finish(queue string, task relaystore.Task) error {
	return t.changeLane(queue, task.Lane, "DELETE FROM godwit_tasks WHERE queue = $1 AND lane = $2 AND id = $3", task.ID)
}

// changeLane locks the lane's row before it changes a task, and then brings the
// row up to date. Without the lock, finishing the last task while another is
// being added, under some other scope, would leave the new one out of the index.
func (t *tx) changeLane(queue, lane, sql string, more ...any) error {
	if err := checkKeys(queue, lane); err != nil {
		return err
	}
	key := args(queue, lane)
	return errors.Join(
		t.write("INSERT INTO godwit_lanes AS old VALUES ($1, $2) ON CONFLICT (queue, lane) DO UPDATE SET due = old.due WHERE false", key...),
		t.write(sql, append(args(queue, lane), args(more...)...)...),
		t.write(`UPDATE godwit_lanes SET due = (SELECT due FROM godwit_tasks WHERE queue = $1 AND lane = $2 ORDER BY id LIMIT 1)
			WHERE queue = $1 AND lane = $2`, key...),
		t.write("DELETE FROM godwit_lanes WHERE queue = $1 AND lane = $2 AND due IS NULL", key...),
	)
}

type laneID struct{ queue, lane string }

// leases are this process's own, as its callers see them.
type leases struct {
	mu   sync.Mutex
	held map[laneID]bool
	// unsure is set when a call failed, so that the database may count a lane as
	// ours that nobody here is working on.
	unsure bool
}

// Lease implements [relaystore.Store].
func (s *Store) Lease(ctx context.Context, queue string, limit int, d time.Duration) (tasks []relaystore.Task, next time.Time, err error) {
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	err = s.update(ctx, []string{"\x00leases " + queue}, func(t *tx) (err error) {
		t.bookkeeping = true
		if err := t.freeLeases(queue); err != nil {
			return err
		}
		tasks, next, err = t.dueTasks(queue, limit)
		if err != nil {
			return err
		}
		for _, task := range tasks {
			err = t.write("INSERT INTO godwit_leases VALUES ($1, $2, $3, $4)", args(queue, task.Lane, s.process, t.now.Add(d))...)
		}
		return err
	})
	s.leases.unsure = err != nil
	if err != nil {
		return nil, time.Time{}, err
	}
	for _, task := range tasks {
		s.leases.held[laneID{queue, task.Lane}] = true
	}
	return tasks, next, nil
}

// freeLeases ends those that ran out, and those of a process that no longer holds its lock.
func (t *tx) freeLeases(queue string) error {
	s := t.store
	if s.leases.unsure {
		queues, lanes := [][]byte{}, [][]byte{}
		for l := range s.leases.held {
			queues, lanes = append(queues, []byte(l.queue)), append(lanes, []byte(l.lane))
		}
		_ = t.write(`DELETE FROM godwit_leases WHERE process = $1
			AND (queue, lane) NOT IN (SELECT * FROM unnest($2::bytea[], $3::bytea[]))`, s.process, queues, lanes)
	}
	return t.write(`DELETE FROM godwit_leases WHERE queue = $1
		AND (until <= $2 OR process <> $3 AND pg_try_advisory_xact_lock_shared(process))`, args(queue, t.now, s.process)...)
}

func (t *tx) dueTasks(queue string, limit int) (tasks []relaystore.Task, next time.Time, err error) {
	sooner := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	// Leased lanes are read first: one that is released in between then shows in both.
	var until time.Time
	var foreign bool
	err = t.query(`SELECT min(until), process <> $2 FROM godwit_leases JOIN godwit_lanes USING (queue, lane) WHERE queue = $1 GROUP BY 2`,
		args(queue, t.store.process), []any{instant{&until}, &foreign}, func() {
			sooner(until)
			if foreign {
				sooner(t.now.Add(foreignLeasePoll))
			}
		})
	if err != nil {
		return nil, next, err
	}
	// One statement is one snapshot, so a lane seen as free shows no task that its last holder finished.
	var task relaystore.Task
	var lane []byte
	err = t.query(`SELECT l.lane, t.id, t.due, t.value FROM (
			SELECT lane, due FROM godwit_lanes l WHERE queue = $1
			AND NOT EXISTS (SELECT FROM godwit_leases WHERE queue = $1 AND lane = l.lane) ORDER BY due, lane LIMIT $2
		) l, LATERAL (SELECT * FROM godwit_tasks WHERE queue = $1 AND lane = l.lane ORDER BY id LIMIT 1) t ORDER BY l.due, l.lane`,
		args(queue, max(limit, 0)+1), []any{&lane, &task.ID, instant{&task.Due}, &task.Value}, func() {
			task.Lane = string(lane)
			switch {
			case task.Due.After(t.now):
				sooner(task.Due)
			case len(tasks) >= limit:
				sooner(t.now)
			default:
				tasks = append(tasks, task)
			}
		})
	return tasks, next, err
}

// Release implements [relaystore.Store]. If it fails, the next Lease makes up for it.
func (s *Store) Release(ctx context.Context, queue, lane string) error {
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	delete(s.leases.held, laneID{queue, lane})
	err := s.update(ctx, nil, func(t *tx) error {
		t.bookkeeping = true
		return t.write("DELETE FROM godwit_leases WHERE queue = $1 AND lane = $2 AND process = $3", args(queue, lane, s.process)...)
	})
	s.leases.unsure = s.leases.unsure || err != nil
	return err
}
