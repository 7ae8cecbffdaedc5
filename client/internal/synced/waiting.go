package synced

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// patience is how long a value waits for what it is about.
	patience = 30 * 24 * time.Hour
	// settlePause keeps a stream of commits from costing a look at the waiting values each.
	settlePause = 50 * time.Millisecond
	// fetchPause is the longest wait between tries at what needs the network.
	fetchPause = 10 * time.Minute
)

// Run applies waiting values as soon as they can be, until ctx ends. committed fires after each commit.
func (m *Map) Run(ctx context.Context, committed *wake.Signal) {
	var fetcher sync.WaitGroup
	defer fetcher.Wait()
	var arrived wake.Signal
	fetcher.Go(func() {
		for wait := wake.Forever; ctx.Err() == nil; {
			more := arrived.C()
			switch {
			case m.fetch(ctx):
				wait = wake.Forever
			case wait == wake.Forever:
				wait = time.Second
			default:
				wait = min(2*wait, fetchPause)
			}
			wake.Sleep(ctx, wait, more)
		}
	})
	for last := uint64(0); ctx.Err() == nil; {
		changed := committed.C()
		if err := m.settle(); err != nil {
			m.log.Error("a change from another device could not be stored", "error", err)
			wake.Sleep(ctx, wake.MaxBackoff, nil)
		}
		if count, _ := profile.Read(m.self.Store, waiting.Counter); count != last {
			last = count
			arrived.Fire()
		}
		_ = wake.Sleep(ctx, wake.Forever, changed) && wake.Sleep(ctx, settlePause, nil)
	}
}

// Sync tries once to apply every waiting value.
func (m *Map) Sync(ctx context.Context) error {
	m.fetch(ctx)
	return m.settle()
}

func waitingValues(tx *profile.Tx) (list []value) {
	for key := range waiting.Scan(tx, profile.Range{}) {
		r, _ := records.Get(tx, key)
		list = append(list, r.Latest)
	}
	return list
}

func (m *Map) settle() error {
	if list, err := profile.Read(m.self.Store, waitingValues); len(list) == 0 {
		return err
	}
	return m.self.Store.Update(func(tx *profile.Tx) error {
		for key, since := range waiting.Scan(tx, profile.Range{}) {
			if r, _ := records.Get(tx, key); !m.apply(tx, r.Latest) && m.self.Now().Sub(since) > patience {
				waiting.Delete(tx, key)
			}
		}
		return nil
	})
}

// fetch gets what waiting values need from the network, and reports whether all of that worked.
func (m *Map) fetch(ctx context.Context) bool {
	list, err := profile.Read(m.self.Store, waitingValues)
	ok := err == nil
	for _, v := range list {
		if fetch := m.handlers[v.Kind].fetch; fetch != nil {
			if err := fetch(ctx, v.ID, v.Value); err != nil && ctx.Err() == nil {
				m.log.Info("a change from another device has to wait", "kind", v.Kind, "error", session.Explain(err))
				ok = false
			}
		}
	}
	return ok
}
