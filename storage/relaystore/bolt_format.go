package relaystore

import (
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// A served relay's store is plain, and an embedded one's sealed.
const plainFormat, sealedFormat = "2", "3"

var versionKey = []byte("relay format")

func damaged(cause error) error {
	if _, lost := errors.AsType[*kv.Loss](cause); lost {
		return journalLost{cause}
	}
	return fmt.Errorf("%w: it is damaged (%w)", ErrFormat, cause)
}

// prepare stamps a blank file, migrates an older one, and refuses any other but the present kinds.
// A blank one becomes sealed if seal is set.
func prepare(db *bolt.DB, seal bool) (sealed bool, err error) {
	var version string
	err = db.View(func(tx *bolt.Tx) error {
		first, _ := tx.Cursor().First()
		if meta := tx.Bucket([]byte(bucketNames[metaBucket])); meta != nil {
			version = string(meta.Get(versionKey))
		}
		if first != nil && version == "" {
			return fmt.Errorf("%w: it has no format version", ErrFormat)
		}
		return nil
	})
	next := plainFormat
	switch {
	case err != nil || version == plainFormat:
		return false, err
	case version == sealedFormat:
		return true, nil
	case version == "" && seal:
		next = sealedFormat
	case version != "" && version != "1":
		return false, fmt.Errorf("%w: it has format %.20q, so a newer Godwit wrote it", ErrFormat, version)
	}
	return next == sealedFormat, db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists([]byte(bucketNames[metaBucket]))
		if err != nil {
			return err
		}
		return errors.Join(foldInnerJournal(tx), meta.Put(versionKey, []byte(next)))
	})
}

// foldInnerJournal migrates format 1, whose journal is inside the bbolt file if the relay was killed.
// There each commit is a numbered bucket with one value. A change in that is a bucket's number, and
// then a key and a value with their lengths; an empty value is a deletion.
func foldInnerJournal(tx *bolt.Tx) error {
	name := []byte("journal")
	journal := tx.Bucket(name)
	if journal == nil {
		return nil
	}
	if err := journal.ForEachBucket(func(commit []byte) (err error) {
		for changes := journal.Bucket(commit).Get([]byte("changes")); len(changes) > 0 && err == nil; {
			b := bucket(changes[0])
			key, rest, _ := kv.CutSized(changes[1:])
			value, rest, ok := kv.CutSized(rest)
			if !ok || b >= bucketCount {
				return fmt.Errorf("%w: its journal is damaged", ErrFormat)
			}
			if into := tx.Bucket([]byte(bucketNames[b])); len(value) == 0 {
				err = into.Delete(key)
			} else {
				err = into.Put(key, value)
			}
			changes = rest
		}
		return err
	}); err != nil {
		return err
	}
	return tx.DeleteBucket(name)
}
