package relaystore

import (
	"bytes"
	"encoding/binary"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// One message changes about seven pages, all over the file, and a disk takes several times as long
// over scattered pages as over a run. So a commit only adds its changes to a journal, as one value
// in the same file, and readers see them through [recent]. Now and then the journal is folded into
// the buckets, where by then many of its changes share a page. Both are bbolt transactions, so a
// crash leaves each change either in the journal or in its bucket.
//
// Each commit has a numbered bucket of its own, or bbolt would rewrite its neighbours' values.
var journalName, changesKey = []byte("journal"), []byte("changes")

// The journal is folded at this size, which bounds both its memory and the pause.
const maxJournalBytes, maxJournalCommits = 32 << 20, 2048

func (r *recent) full() bool { return r.bytes >= maxJournalBytes || r.commits >= maxJournalCommits }

// appendChange writes a bucket's number, then a key and a value with their lengths. No stored value
// is empty, so an empty one is a deletion.
func appendChange(changes []byte, b bucket, key string, value []byte) []byte {
	changes = append(binary.AppendUvarint(append(changes, byte(b)), uint64(len(key))), key...)
	return append(binary.AppendUvarint(changes, uint64(len(value))), value...)
}

// record adds one commit's changes to the journal.
func (r *recent) record(tx *bolt.Tx, changes []byte) error {
	journal, err := tx.CreateBucketIfNotExists(journalName)
	if err != nil {
		return err
	}
	// A commit that was reported as failed may be there all the same.
	commit, err := journal.CreateBucketIfNotExists(key(nil).number(int64(r.commits)))
	if err != nil {
		return err
	}
	r.bytes, r.commits = r.bytes+len(changes), r.commits+1
	return commit.Put(changesKey, changes)
}

// readJournal returns what a store that was not closed has left in its journal.
func readJournal(tx *bolt.Tx) (*recent, error) {
	r, journal := newRecent(), tx.Bucket(journalName)
	if journal == nil {
		return r, nil
	}
	return r, journal.ForEachBucket(func(name []byte) error {
		changes := journal.Bucket(name).Get(changesKey)
		r.bytes, r.commits = r.bytes+len(changes), r.commits+1
		for len(changes) > 0 {
			b := bucket(changes[0])
			k, rest, ok1 := cutSized(changes[1:])
			value, rest, ok2 := cutSized(rest)
			if !ok1 || !ok2 || b >= bucketCount {
				return fmt.Errorf("%w: its journal is damaged", ErrFormat)
			}
			if changes = rest; len(value) == 0 {
				value = nil
			}
			r.buckets[b].Set(string(k), bytes.Clone(value))
		}
		return nil
	})
}

func cutSized(data []byte) (part, rest []byte, ok bool) {
	size, width := binary.Uvarint(data)
	if width <= 0 || size > uint64(len(data)-width) {
		return nil, nil, false
	}
	return data[width:][:size], data[width:][size:], true
}

// fold moves the journal's changes to their buckets. It changes nothing that a reader can see.
func (s *boltStore) fold() error {
	r := s.recent.Load()
	if r.commits == 0 {
		return nil
	}
	err := s.db.Update(func(tx *bolt.Tx) (err error) {
		for b, changes := range r.buckets {
			into := tx.Bucket(bucketNames[b])
			for c := changes.Iter(); err == nil && c.Next(); {
				if c.Value() == nil {
					err = into.Delete([]byte(c.Key()))
				} else {
					err = into.Put([]byte(c.Key()), c.Value())
				}
			}
		}
		if err != nil || tx.Bucket(journalName) == nil {
			return err
		}
		return tx.DeleteBucket(journalName)
	})
	if err == nil {
		s.recent.Store(newRecent())
	}
	return err
}
