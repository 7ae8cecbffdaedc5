package kv

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Tx is a transaction. The keys and values that it returns must not be changed, and last until it ends.
type Tx struct {
	file          *bbolt.Tx
	latest, older *layer
	tables        map[string]*Table

	writable bool
	earlier  <-chan struct{}
	// copied is set once latest is this transaction's own.
	copied bool
	direct bool
	log    steps
}

// step is a change, with what it takes to undo it.
type step struct {
	change
	// old is what it replaced in the latest layer, if there was anything.
	old      []byte
	replaced bool
}

type steps []step

func (log steps) changes(yield func(change) bool) {
	for i := 0; i < len(log) && yield(log[i].change); i++ {
	}
}

func (tx *Tx) end() { _ = tx.file.Rollback() } // which only says if it has ended already

// Writable reports whether the transaction is an update.
func (tx *Tx) Writable() bool { return tx.writable }

// Changed reports whether there is anything to commit.
func (tx *Tx) Changed() bool { return len(tx.log) > 0 || tx.direct }

// Earlier returns a channel that is closed once the commit before this one has its outcome.
// Until then, an update loses no time by taking on more.
func (tx *Tx) Earlier() <-chan struct{} { return tx.earlier }

// Direct makes the commit pass the journal by, so that afterwards the bbolt file alone has everything.
func (tx *Tx) Direct() { tx.direct = true }

// Savepoint returns a function that takes back all that is written from now on.
func (tx *Tx) Savepoint() (revert func()) {
	kept := len(tx.log)
	return func() {
		for _, s := range slices.Backward(tx.log[kept:]) {
			if changes := tx.latest.tables[s.table]; s.replaced {
				changes.set(s.key, s.old)
			} else {
				changes.remove(s.key)
			}
		}
		tx.log = tx.log[:kept]
	}
}

// Tables returns, in order, the names of all tables that have been written to.
func (tx *Tx) Tables() []string {
	names := slices.Collect(maps.Keys(tx.latest.tables))
	if tx.older != nil {
		names = slices.AppendSeq(names, maps.Keys(tx.older.tables))
	}
	cursor := tx.file.Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		if string(name) != markBucket {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Table is an ordered map, as one transaction sees it. One that was never written to is empty.
type Table struct {
	tx   *Tx
	name string
	// Each of these may be nil, and hides those after it. Use [Table.stored] for the last.
	latest, older *records
	cursor        *bbolt.Cursor
	owned, opened bool
}

// Table returns the table of a name.
func (tx *Tx) Table(name string) *Table {
	t := tx.tables[name]
	if t == nil {
		t = &Table{tx: tx, name: name, latest: tx.latest.table(name), older: tx.older.table(name)}
		if tx.tables == nil {
			tx.tables = map[string]*Table{}
		}
		tx.tables[name] = t
	}
	return t
}

// stored returns the one cursor for all lookups in the file, as each new one allocates its path.
func (t *Table) stored() *bbolt.Cursor {
	if !t.opened {
		if bucket := t.tx.file.Bucket([]byte(t.name)); bucket != nil {
			t.cursor = bucket.Cursor()
		}
		t.opened = true
	}
	return t.cursor
}

func lookUp(changes *records, key string) (value []byte, changed bool) {
	if changes == nil {
		return nil, false
	}
	return changes.Get(key)
}

// Get returns the value at key, or nil.
func (t *Table) Get(key []byte) []byte {
	if len(key) == 0 {
		return nil
	}
	if value, changed := lookUp(t.latest, string(key)); changed {
		return value
	}
	return t.below(key)
}

// below is Get without the latest layer.
func (t *Table) below(key []byte) []byte {
	if value, changed := lookUp(t.older, string(key)); changed {
		return value
	}
	return t.inFile(key)
}

func (t *Table) inFile(key []byte) []byte {
	if t.stored() != nil {
		if found, value := t.cursor.Seek(key); string(found) == string(key) {
			return value
		}
	}
	return nil
}

// Put stores a value that is not empty, and keeps it.
func (t *Table) Put(key, value []byte) error {
	// Such a record could never be folded.
	if len(key) == 0 || len(key) > bbolt.MaxKeySize || len(value) == 0 || len(value) > bbolt.MaxValueSize {
		return errors.New("a key or value is empty, or too large for the store")
	}
	return t.write(string(key), value, true)
}

// Delete removes the record at key, if there is one.
func (t *Table) Delete(key []byte) error {
	if t.Get(key) == nil {
		return nil
	}
	return t.write(string(key), nil, t.below(key) != nil)
}

// write logs a change, and keeps it in the latest layer, or else takes the key out of that.
func (t *Table) write(key string, value []byte, keep bool) error {
	tx := t.tx
	if !tx.writable {
		return bolterrors.ErrTxNotWritable
	}
	if !tx.copied {
		tx.latest, tx.copied = tx.latest.copy(), true
	}
	if !t.owned {
		t.latest, t.owned = tx.latest.own(t.name), true
	}
	s := step{change: change{t.name, key, value}}
	if keep {
		s.old, s.replaced = t.latest.set(key, value)
	} else {
		s.old, s.replaced = t.latest.remove(key)
	}
	tx.latest.weight += s.weight()
	if keep && value == nil {
		tx.latest.weight += hidingWeight
	}
	if tx.log == nil {
		tx.log = make([]step, 0, 32)
	}
	tx.log = append(tx.log, s)
	return nil
}

// Counter returns what [Table.Next] last returned, or 0.
func (t *Table) Counter() uint64 {
	for _, changes := range []*records{t.latest, t.older} {
		if value, changed := lookUp(changes, counterKey); changed {
			return decodeCounter(value)
		}
	}
	if t.stored() == nil {
		return 0
	}
	return t.cursor.Bucket().Sequence()
}

// Next advances the table's counter, which starts at 1.
func (t *Table) Next() (uint64, error) {
	n := t.Counter() + 1
	return n, t.write(counterKey, binary.BigEndian.AppendUint64(nil, n), true)
}

// Len counts the records. It visits every page of the table.
func (t *Table) Len() (n int) {
	if t.stored() != nil {
		defer readAround(t.tx.file)()
		n = t.cursor.Bucket().Stats().KeyN
	}
	count := func(changes *records, below func([]byte) []byte) {
		for at := walkChanges(changes, nil, false); at.key != nil; at.step() {
			switch was := below(at.key); {
			case was == nil && at.value != nil:
				n++
			case was != nil && at.value == nil:
				n--
			}
		}
	}
	count(t.older, t.inFile)
	count(t.latest, t.below)
	return n
}
