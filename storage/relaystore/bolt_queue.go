package relaystore

import (
	"bytes"
	"context"
	"errors"
	"time"
)

type laneID struct{ queue, lane string }

func (l laneID) key() key { return named(l.queue).name(l.lane) }

func (t *boltTx) Oldest(queue, lane string) (Task, error) {
	prefix := laneID{queue, lane}.key()
	for k, v := range t.ascend(taskBucket, prefix, prefix) {
		return decodeTask(lane, k, v), nil
	}
	return Task{}, ErrNotFound
}

func (t *boltTx) Front(queue, lane string, limit, maxBytes int) (tasks []Task, _ error) {
	prefix := laneID{queue, lane}.key()
	for k, v := range t.ascend(taskBucket, prefix, prefix) {
		if len(tasks) >= limit || maxBytes <= 0 {
			break
		}
		task := decodeTask(lane, k, v)
		tasks, maxBytes = append(tasks, task), maxBytes-len(task.Value)
	}
	return tasks, nil
}

func decodeTask(lane string, k, v []byte) Task {
	return Task{Lane: lane, ID: lastNumber(k), Due: fromMillis(number(v)), Value: bytes.Clone(v[8:])}
}

func (t *boltTx) Queued(queue string) (int, error) {
	_, waiting := t.queueCounts(queue)
	return int(waiting), nil
}

func (t *boltTx) queueCounts(queue string) (added, waiting int64) {
	if v := t.get(queueBucket, named(queue)); v != nil {
		return number(v), lastNumber(v)
	}
	return 0, 0
}

func (t *boltTx) Enqueue(queue string, task Task) error {
	if err := checkKeys(queue, task.Lane); err != nil {
		return err
	}
	added, waiting := t.queueCounts(queue)
	task.ID = added + 1
	return errors.Join(
		t.set(queueBucket, named(queue), key(nil).number(task.ID).number(waiting+1)),
		t.setTask(queue, task, encodeTask(task)),
	)
}

func encodeTask(task Task) []byte { return append(key(nil).number(millis(task.Due)), task.Value...) }

func (t *boltTx) Reschedule(queue, lane string, due time.Time) error {
	task, err := t.Oldest(queue, lane)
	if err != nil || millis(task.Due) == millis(due) {
		return nil // an empty lane, or no change
	}
	task.Due = due
	return t.setTask(queue, task, encodeTask(task))
}

func (t *boltTx) Finish(queue string, task Task) error {
	if t.get(taskBucket, laneID{queue, task.Lane}.key().number(task.ID)) == nil {
		return nil
	}
	added, waiting := t.queueCounts(queue)
	return errors.Join(
		t.set(queueBucket, named(queue), key(nil).number(added).number(waiting-1)),
		t.setTask(queue, task, nil),
	)
}

// setTask replaces or deletes a task, and keeps the lane's oldest in the due index.
func (t *boltTx) setTask(queue string, task Task, value []byte) error {
	index := func(mark []byte) error {
		oldest, err := t.Oldest(queue, task.Lane)
		if err != nil {
			return nil // an empty lane has no place in the index
		}
		return t.set(dueBucket, named(queue).number(millis(oldest.Due)).text(task.Lane), mark)
	}
	return errors.Join(
		index(nil),
		t.set(taskBucket, laneID{queue, task.Lane}.key().number(task.ID), value),
		index(present),
	)
}

// Lease keeps its leases in memory, since only one process can have the file open.
func (s *boltStore) Lease(ctx context.Context, queue string, limit int, d time.Duration) (tasks []Task, next time.Time, err error) {
	// The lock covers the snapshot, or a lane could be released in between and
	// be handed out with a task that is already finished.
	s.leaseMu.Lock()
	defer s.leaseMu.Unlock()
	sooner := func(t time.Time) {
		if next.IsZero() || t.Before(next) {
			next = t
		}
	}
	err = s.view(ctx, func(t *boltTx) error {
		prefix := named(queue)
		for k := range t.ascend(dueBucket, prefix, prefix) {
			due, lane := fromMillis(number(k[len(prefix):])), laneID{queue, string(k[len(prefix)+8:])}
			if due.After(t.now) {
				sooner(due)
				break
			}
			if until := s.leases[lane]; until.After(t.now) {
				sooner(until)
				continue
			}
			if len(tasks) >= limit {
				sooner(t.now)
				break
			}
			task, err := t.Oldest(queue, lane.lane)
			if err != nil {
				return err
			}
			tasks, s.leases[lane] = append(tasks, task), t.now.Add(d)
		}
		return nil
	})
	return tasks, next, err
}

func (s *boltStore) Release(_ context.Context, queue, lane string) error {
	s.leaseMu.Lock()
	defer s.leaseMu.Unlock()
	delete(s.leases, laneID{queue, lane})
	return nil
}
