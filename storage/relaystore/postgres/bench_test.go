package postgres_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const accounts = 1000

// filled returns a store with so many entries, a record for each, and a waiting task for each hundredth.
func filled(b *testing.B, entries int) relaystore.Store {
	s, later := open(b, pgtest.Shared(b).URL(b)), time.Now().Add(time.Hour)
	must(b, relaystore.Load(b.Context(), s, func(yield func(relaystore.Item, error) bool) {
		for kind, count := range map[relaystore.ItemKind]int{relaystore.ItemEntry: entries, relaystore.ItemRecord: entries, relaystore.ItemTask: entries / 100} {
			for i := range count {
				item := relaystore.Item{Kind: kind, Name: "t", Key: fmt.Append(nil, i), Time: later, Value: make([]byte, 100)}
				if kind == relaystore.ItemEntry {
					item.Key, item.Seq = fmt.Append(nil, i%accounts), int64(i/accounts)
				}
				if !yield(item, nil) {
					return
				}
			}
		}
	}))
	return s
}

// message does to the store what a message does: stored and queued, delivered, and read.
func message(b *testing.B, s relaystore.Store, i int) {
	log := relaystore.Log{Kind: "t", ID: fmt.Sprint(i % accounts)}
	var seq int64
	must(b, update(s, log.ID, func(tx relaystore.Tx) (err error) {
		seq, err = tx.Append(log, relaystore.Entry{Value: make([]byte, 1000)})
		tx.Wake(relaystore.Wakeup{Topic: log.ID})
		return errors.Join(err, tx.Create("t", relaystore.Record{Key: fmt.Sprint("new", i)}), tx.Enqueue("t", relaystore.Task{Lane: "due"}))
	}))
	tasks, _, err := s.Lease(b.Context(), "t", 8, time.Minute)
	if len(tasks) != 1 {
		b.Fatalf("%d tasks: %v", len(tasks), err)
	}
	must(b, errors.Join(update(s, log.ID, func(tx relaystore.Tx) error { return tx.Finish("t", tasks[0]) }), s.Release(b.Context(), "t", "due")))
	must(b, s.View(b.Context(), func(r relaystore.Reader) error {
		_, err := r.Read(log, relaystore.Span{From: seq, Limit: 100, MaxBytes: 1 << 20})
		return err
	}))
}

// BenchmarkGrowth reports throughput with 1,000,000 entries as a share of that with 100,000.
func BenchmarkGrowth(b *testing.B) {
	stores := []relaystore.Store{filled(b, 100_000), filled(b, 1_000_000)}
	var spent [2]time.Duration
	for i := 0; b.Loop(); i++ {
		for which, s := range stores {
			start := time.Now()
			message(b, s, i)
			spent[which] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[0])/float64(spent[1]), "large/small")
}
