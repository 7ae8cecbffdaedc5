package kv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"go.etcd.io/bbolt"
)

// Scrub is [DB.Flush], and then overwrites the pages that bbolt has freed, so that no file holds a
// record that was replaced or deleted. It costs those pages, and not the size of the store.
func (db *DB) Scrub(before func() error) error {
	db.awaitReaders() // a long one must not hold up the writer
	db.writer.Lock()
	defer db.writer.Unlock()
	if err := db.flush(before); err != nil {
		return err
	}
	db.awaitReaders() // whose snapshots have pages that are free by now
	return db.guard(func() error {
		tx, err := db.file.Begin(true)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // Nothing was written.
		return pageFile{db, int64(db.file.Info().PageSize)}.wipe(tx)
	})
}

// joinReaders returns a lock that the caller holds for reading.
func (db *DB) joinReaders() *sync.RWMutex {
	for {
		readers := db.readers.Load()
		readers.RLock()
		if readers == db.readers.Load() {
			return readers
		}
		readers.RUnlock()
	}
}

// awaitReaders returns when every snapshot that is now open has ended. It holds up no new one.
func (db *DB) awaitReaders() {
	db.awaiting.Lock()
	defer db.awaiting.Unlock()
	readers := db.readers.Swap(new(sync.RWMutex))
	readers.Lock()
	defer readers.Unlock()
}

// pageFile is the bbolt file, page by page.
type pageFile struct {
	db   *DB
	size int64
}

// wipe zeroes the free pages, and any that a commit which was cut short has left beyond the end.
func (f pageFile) wipe(tx *bbolt.Tx) error {
	free, err := f.freePages(tx)
	if err != nil {
		return err
	}
	page, zeros := make([]byte, f.size), make([]byte, f.size)
	zero := func(id int64) (wasZero bool, _ error) {
		if _, err := f.db.handle.ReadAt(page, id*f.size); err != nil || bytes.Equal(page, zeros) {
			return true, err
		}
		_, err := f.db.handle.WriteAt(zeros, id*f.size)
		return false, err
	}
	for _, id := range free {
		if info, _ := tx.Page(int(id)); info == nil || info.Type != "free" {
			return errors.New("the list of free pages is not where it was expected")
		}
		if _, err := zero(id); err != nil {
			return err
		}
	}
	info, err := f.db.handle.Stat()
	for id, done := tx.Size()/f.size, false; err == nil && !done && id < info.Size()/f.size; id++ {
		done, err = zero(id)
	}
	return errors.Join(err, syncData(f.db.handle))
}

// freePages reads the list from the file, as bbolt can only be asked about one page at a time.
func (f pageFile) freePages(tx *bbolt.Tx) ([]int64, error) {
	// Offsets in a page, and in a meta page, of bbolt's format 2.
	const countAt, contentAt, listAt, countFollows = 10, 16, 48, 0xffff
	order, head := binary.NativeEndian, make([]byte, listAt+8)
	if _, err := f.db.handle.ReadAt(head, int64(tx.ID()-1)%2*f.size); err != nil {
		return nil, err
	}
	at := int64(order.Uint64(head[listAt:])) * f.size
	if _, err := f.db.handle.ReadAt(head, at); err != nil {
		return nil, err
	}
	count := int64(order.Uint16(head[countAt:]))
	at += contentAt
	if count == countFollows {
		count, at = int64(order.Uint64(head[contentAt:])), at+8
	}
	list := make([]byte, 8*min(max(count, 0), tx.Size()/f.size))
	if _, err := f.db.handle.ReadAt(list, at); err != nil {
		return nil, err
	}
	var free []int64
	for id := range slices.Chunk(list, 8) {
		free = append(free, int64(order.Uint64(id)))
	}
	return free, nil
}
