package kv

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// maxBuffer is the largest buffer that is kept for the next record.
	maxBuffer = 1 << 20
	// firstSize is how many bytes of records a new journal takes before its trailer has to move.
	firstSize = 128 << 10
)

// journal is the writing side of the journal's file.
type journal struct {
	path string
	file *os.File // nil until the first record
	// started is set while records may be written: the bbolt file is known to have their salt.
	started bool
	// doubtful is set after a write to either file has failed, which may or may not have reached the disk.
	doubtful bool
	// at names the generation that is being written, of which used bytes have been.
	at   mark
	used int64
	// filled is how much of each half the file has blocks for.
	filled [2]int64
	buffer []byte

	// growing guards trailer, which a fold moves too.
	growing sync.Mutex
	trailer trailer
}

func (j *journal) start(at mark) { j.at, j.used, j.started, j.doubtful = at, 0, true, false }

func (j *journal) stop() { j.started = false }

// turn starts the next generation.
func (j *journal) turn() {
	j.at.Generation, j.at.Since, j.used = j.at.Generation+1, time.Now().Unix(), 0
}

// encode returns the record for a commit, or nil if the journal cannot take it. It lasts until the next call.
func (j *journal) encode(log steps) []byte {
	if !j.started {
		return nil
	}
	record := encodeRecord(j.buffer, j.at, log.changes)
	if j.used+int64(len(record)) > j.at.Room {
		return nil
	}
	return record
}

// append makes a record durable. If it fails, the journal stops.
func (j *journal) append(record []byte) error {
	// Syncing a file that has grown costs more, so it grows by several records' worth at a time.
	end, filled := j.used+int64(len(record)), &j.filled[j.at.Generation%2]
	if end > *filled {
		record = append(record, make([]byte, min(max(end, 32<<10), 256<<10, j.at.Room-end))...)
	}
	if cap(record) <= maxBuffer {
		j.buffer = record
	}
	if err := j.write(j.file, record, j.at.start()+j.used); err != nil {
		_ = j.close() // it is opened anew once the bbolt file has all that is in it
		j.started, j.doubtful = false, true
		return err
	}
	*filled, j.used = max(*filled, j.used+int64(len(record))), end
	return nil
}

// write puts blocks in the file durably, ahead of its trailer.
func (j *journal) write(file *os.File, blocks []byte, at int64) error {
	j.growing.Lock()
	err := j.trailer.moveBeyond(file, at+int64(len(blocks)))
	j.growing.Unlock()
	if err == nil {
		_, err = file.WriteAt(blocks, at)
	}
	if err == nil {
		err = syncData(file)
	}
	return err
}

// open empties what an earlier process has left, all of which is in the bbolt file by now. Once the
// new journal is durable, the mark is made to demand it.
func (j *journal) open(store *bbolt.DB) (err error) {
	if j.file != nil {
		return nil
	}
	j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, _ = rand.Read(j.at.Journal[:]) // never fails
	j.trailer = trailer{id: j.at.Journal}
	err = errors.Join(j.trailer.moveBeyond(j.file, firstSize), SyncFolder(filepath.Dir(j.path)))
	if err == nil {
		err = store.Update(j.at.write)
	}
	if err != nil {
		j.stop()
		_ = j.close()
	}
	return err
}

func (j *journal) close() error {
	file := j.file
	j.file, j.filled = nil, [2]int64{}
	if file == nil {
		return nil
	}
	return file.Close()
}
