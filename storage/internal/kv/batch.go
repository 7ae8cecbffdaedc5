package kv

import (
	"iter"

	"go.etcd.io/bbolt"
)

// batch writes changes to the bbolt file, in as many transactions as it takes. Until it is done, the
// journal has what the file lacks, and the file's mark says that it cannot do without.
type batch struct {
	db          *DB
	tx          *bbolt.Tx
	count, size int
}

func (db *DB) newBatch() (*batch, error) {
	tx, err := db.file.Begin(true)
	if err == nil {
		db.growInSteps(tx.Size())
	}
	return &batch{db: db, tx: tx}, err
}

// growInSteps keeps a small file small: with much mapped, bbolt would add 16 MiB at a time. The caller is bbolt's writer.
func (db *DB) growInSteps(size int64) {
	if db.opts.Headroom > 0 {
		db.file.AllocSize = int(min(size, 16<<20))
	}
}

func (b *batch) end() { _ = b.tx.Rollback() } // which has no effect after a commit

// add writes changes that are in the journal. committed, if not nil, is called after each transaction.
func (b *batch) add(changes iter.Seq[change], committed func()) error {
	for c := range changes {
		if b.full() {
			partial := readMark(b.tx)
			partial.Partial = true
			if err := b.commit(partial); err != nil {
				return err
			}
			next, err := b.db.newBatch()
			if err != nil {
				return err
			}
			*b = *next
			if committed != nil {
				committed()
			}
		}
		if err := b.put(c); err != nil {
			return err
		}
	}
	return nil
}

// limit bounds the bytes that a batch adds in one of its bbolt transactions, and those of the pages that
// it reads, and so its memory and the time for which a commit may find the disk busy.
func (b *batch) limit() int { return max(b.db.opts.FoldAt/4, 1<<20) }

func (b *batch) full() bool {
	const pageSize = 4 << 10
	if b.count%32 != 0 {
		return b.size >= b.limit()
	}
	stats := b.tx.Stats()
	return max(b.size, int(stats.GetNodeCount())*pageSize) >= b.limit()
}

func (b *batch) commit(m mark) error {
	if err := m.write(b.tx); err != nil {
		return err
	}
	return b.tx.Commit()
}

// put applies one change in the present transaction.
func (b *batch) put(c change) (err error) {
	b.count, b.size = b.count+1, b.size+len(c.key)+len(c.value)
	bucket := b.tx.Bucket([]byte(c.table))
	if bucket == nil {
		bucket, err = b.tx.CreateBucket([]byte(c.table))
		if err != nil {
			return err
		}
	}
	key := []byte(c.key)
	switch {
	case c.key == counterKey:
		return bucket.SetSequence(decodeCounter(c.value))
	case c.value == nil:
		return bucket.Delete(key)
	case b.db.opts.Dense != nil && b.db.opts.Dense(key): // a page that is split gets no more, and need keep no room
		bucket.FillPercent = 0.95
	}
	return bucket.Put(key, c.value)
}
