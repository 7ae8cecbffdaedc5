package kv

import (
	"crypto/rand"
	"encoding/binary"
	"time"

	"go.etcd.io/bbolt"
)

// markBucket is the one bucket that is no table. Its one record has the same name.
const markBucket = "journal mark"

// mark is the bbolt file's note of where in the journal it ends.
type mark struct {
	// Salt is random, and in each record. So neither another journal's records, nor a user's bytes in
	// what is left of an earlier record, can be taken for this one's.
	Salt [16]byte
	// Generation is the first that has not been folded. Partial says that some of it has, and Carried
	// that some of the earlier ones has not. Either way the file is incomplete without the journal.
	Generation       uint64
	Partial, Carried bool
	// The generations take turns in the two halves of the journal. Each has Room for records, and then
	// CarryRoom for what is carried into it.
	Room, CarryRoom int64
	// Journal names the journal that may have later commits, if there is one. They are all from after
	// Since, in Unix seconds. Older programs neither write nor read these two.
	Journal journalID
	Since   int64
}

// newMark leaves room for a commit as large as a generation, and for the names in what is carried.
func newMark(opts Options) mark {
	m := mark{Room: int64(padded(2 * opts.FoldAt)), CarryRoom: int64(padded(2 * opts.Carry)), Since: time.Now().Unix()}
	_, _ = rand.Read(m.Salt[:]) // never fails
	return m
}

// start returns where the mark's generation begins.
func (m mark) start() int64 { return int64(m.Generation%2) * (m.Room + m.CarryRoom) }

// readMark returns the zero mark, which has no room for a record, if the file has none.
func readMark(tx *bbolt.Tx) (m mark) {
	if bucket := tx.Bucket([]byte(markBucket)); bucket != nil {
		value := make([]byte, binary.Size(m)) // an older program's is shorter
		copy(value, bucket.Get([]byte(markBucket)))
		_, _ = binary.Decode(value, binary.BigEndian, &m)
	}
	return m
}

func (m mark) write(tx *bbolt.Tx) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(markBucket))
	if err != nil {
		return err
	}
	value, _ := binary.Append(nil, binary.BigEndian, m) // fails only for other types
	return bucket.Put([]byte(markBucket), value)
}
