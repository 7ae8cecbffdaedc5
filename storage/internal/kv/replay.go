package kv

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"
)

// brokenJournal says what is wrong with one, after its path.
type brokenJournal string

func (b brokenJournal) Error() string { return string(b) }

const (
	errUnreadable = brokenJournal("has a record that is unreadable, and not its last")
	errMissing    = brokenJournal("is missing or incomplete, or belongs to another copy")
)

// replay returns the commits that the journal has and the bbolt file, by its mark, has not. A crash
// can tear only the last record, which was never reported as committed. A journal that is not all there
// gives a loss, and the commits before that. Any other damage is refused.
func replay(path string, at mark) (*layer, *Loss, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	var loss *Loss
	if at.Journal != (journalID{}) && !at.Journal.ends(data) {
		loss = &Loss{Journal: path, Gone: err != nil, Since: time.Unix(at.Since, 0)}
	}
	l, err := replayRecords(data, at, loss == nil)
	return l, loss, err
}

func replayRecords(data []byte, at mark, whole bool) (*layer, error) {
	l := new(layer).copy()
	if at.Carried {
		changes, _, ok := cutRecord(section(data, at.start()+at.Room, at.CarryRoom), at.stamp())
		if !ok || !l.apply(changes) {
			return nil, errMissing
		}
	}
	count, torn, err := l.replayGeneration(data, at)
	switch {
	case err != nil:
		return nil, err
	case at.Partial && (!whole || count == 0 && !at.Carried):
		return nil, errMissing
	case !whole && at.start() > 0: // the next generation, in the first half, rests on what is cut off
		return l, nil
	}
	at.Generation++
	later, _, err := l.replayGeneration(data, at)
	if later > 0 && (torn || count == 0 && !at.Carried) {
		return nil, errUnreadable
	}
	return l, err
}

// replayGeneration applies a generation's records. torn reports whether the start of another follows.
func (l *layer) replayGeneration(data []byte, at mark) (count int, torn bool, _ error) {
	data = section(data, at.start(), at.Room)
	stamp := at.stamp()
	for changes, rest, ok := cutRecord(data, stamp); ok; changes, rest, ok = cutRecord(data, stamp) {
		if !l.apply(changes) {
			return 0, false, errUnreadable
		}
		data, count = rest, count+1
	}
	for i := blockSize; i < len(data); i += blockSize {
		if bytes.HasPrefix(data[i:], stamp) {
			return 0, false, errUnreadable
		}
	}
	return count, bytes.HasPrefix(data, stamp), nil
}

// section returns as much of a part of data as there is.
func section(data []byte, start, size int64) []byte {
	data = data[min(max(start, 0), int64(len(data))):]
	return data[:min(max(size, 0), int64(len(data)))]
}

func (l *layer) apply(changes []byte) bool {
	for len(changes) > 0 {
		c, rest, ok := cutChange(changes)
		if !ok {
			return false
		}
		if l.tables[c.table] == nil {
			l.own(c.table)
		}
		l.tables[c.table].set(c.key, c.value)
		changes = rest
	}
	return true
}
