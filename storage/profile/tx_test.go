package profile

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestMemoryIsNeverBehindWhatAnUpdateHasRead(t *testing.T) {
	s, err := open(create(t, "", false), nil)
	must(t, err)
	defer s.Close()
	const counter = Cell[int64]("counter")
	var copied atomic.Int64
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 25 {
				if err := s.Update(func(tx *Tx) error {
					stored, _ := counter.Get(tx)
					if inMemory := copied.Load(); inMemory != stored {
						t.Errorf("memory has %d, and the store %d", inMemory, stored)
					}
					counter.Put(tx, stored+1)
					tx.OnCommit(func() {
						for range 1000 { // so that another writer would get its turn
							runtime.Gosched()
						}
						copied.Store(stored + 1)
					})
					return nil
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
}
