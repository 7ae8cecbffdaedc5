package kv

import (
	"errors"
	"os"
	"slices"
)

// A table that is keyed by digests gets its changes all over. Once it is large, a generation has only
// one for each page that it rewrites. So such changes are carried on into the next generation, and each
// fold takes only the surplus, from one stretch of keys after another, where many have gathered.
// Without this, restoring 500,000 messages takes a quarter longer.
const (
	// minCarried is how many changes a table must have for that to be worth it.
	minCarried = 1024
	// maxCarried is their largest mean size. Larger ones fill pages by themselves.
	maxCarried = 256
)

// split divides a layer into what is to be folded and what is carried on, of about room bytes at most.
func (db *DB) split(l *layer, room int) (folded, carried *layer) {
	folded, carried = l.copy(), new(layer).copy()
	names := slices.DeleteFunc(l.names(), func(name string) bool {
		changes := l.tables[name]
		return room == 0 || changes.Len() < minCarried || changes.bytes > maxCarried*changes.Len() || db.dense(l, name)
	})
	for _, name := range names {
		kept, surplus := l.tables[name].copy(), newRecords()
		take := func(key string, value []byte) bool {
			if kept.bytes <= room/len(names) {
				return false
			}
			kept.remove(key)
			surplus.set(key, value)
			db.swept[name] = key
			return true
		}
		l.tables[name].Ascend(db.swept[name], take)
		l.tables[name].Scan(take) // if that has reached the end
		folded.tables[name], carried.tables[name] = surplus, kept
	}
	carried.carries = !carried.empty()
	return folded, carried
}

// writeCarried puts what is carried into a generation in the journal, as one record in a place of its own.
func (j *journal) writeCarried(file *os.File, into mark, carried *layer) error {
	record := encodeRecord(nil, into, carried.all())
	if int64(len(record)) > into.CarryRoom {
		return errors.New("the journal has no room for what is carried")
	}
	return j.write(file, record, into.start()+into.Room)
}
