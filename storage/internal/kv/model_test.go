package kv

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// model holds records by table and key, and a table's counter under its name alone.
type model map[[2]string]string

var tableNames = []string{"dense", "scattered"}

func randomKey(random *rand.Rand, table string) string {
	return fmt.Sprintf("%s%04d", map[string]string{"dense": "#"}[table], random.IntN(6000))
}

// change makes the same random changes to a transaction and the model.
func (m model) change(random *rand.Rand, tx *Tx, count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		name := tableNames[min(random.IntN(8), 1)]
		table, key := tx.Table(name), randomKey(random, name)
		if got := table.Get([]byte(key)); string(got) != m[[2]string{name, key}] {
			return fmt.Errorf("%s has %.20q at %s", name, got, key)
		}
		switch n := random.IntN(4000); {
		case n < 40:
			var next uint64
			next, err = table.Next()
			m[[2]string{name}] = fmt.Sprint(next)
		case n < 80:
			err = table.Delete([]byte(key))
			delete(m, [2]string{name, key})
		default:
			value := fmt.Sprint(random.Int())
			if n == 80 && random.IntN(4) == 0 {
				value = strings.Repeat(value, 30_000) // more than the journal has room for
			} else if n < 120 {
				value = strings.Repeat(value, 50)
			}
			err, m[[2]string{name, key}] = table.Put([]byte(key), []byte(value)), value
		}
	}
	return err
}

func (m model) compare(random *rand.Rand, tx *Tx) error {
	got := model{}
	for _, name := range tableNames {
		table, from := tx.Table(name), randomKey(random, name)
		var walked []string
		for _, reverse := range []bool{true, false} {
			for key, value := range table.Walk(nil, []byte(from), reverse) {
				walked, got[[2]string{name, string(key)}] = append(walked, string(key)), string(value)
			}
			if reverse {
				slices.Reverse(walked)
			}
		}
		if !slices.IsSorted(walked) || table.Len() != len(walked) || string(table.Get([]byte(from))) != m[[2]string{name, from}] {
			return fmt.Errorf("%s: walking gives %d keys, counting %d, and %q is at %s", name, len(walked), table.Len(), table.Get([]byte(from)), from)
		}
		if n := table.Counter(); n > 0 {
			got[[2]string{name}] = fmt.Sprint(n)
		}
	}
	if !maps.Equal(got, m) {
		return fmt.Errorf("got %d records, want %d, or their values differ", len(got), len(m))
	}
	return nil
}

func TestAgreesWithAModelThroughFoldsAndCrashes(t *testing.T) {
	db, want, random := fresh(t), model{}, rand.New(rand.NewPCG(1, 2))
	refused, carried := errors.New("refused"), 0
	for step := range 400 {
		next, fails := maps.Clone(want), random.IntN(8) == 0
		update := func(tx *Tx) error {
			err := next.change(random, tx, 1+random.IntN(400))
			if random.IntN(4) == 0 {
				revert := tx.Savepoint()
				err = errors.Join(err, maps.Clone(next).change(random, tx, 20))
				revert()
			}
			if random.IntN(50) == 0 {
				tx.Direct()
			}
			if fails {
				return refused
			}
			return errors.Join(err, next.compare(random, tx))
		}
		outcome := func(err error) {
			if fails != errors.Is(err, refused) || !fails && err != nil {
				t.Errorf("step %d: %v", step, err)
			}
		}
		if !fails {
			want = next
		}
		if random.IntN(2) == 0 {
			db.Pipe(update, outcome)
			continue
		}
		outcome(db.Update(update))
		switch random.IntN(30) {
		case 0:
			path := db.file.Path()
			must(t, errors.Join(db.Flush(nil), db.Close()))
			if _, err := os.Stat(JournalPath(path)); err == nil {
				t.Fatal("a flush has left the journal")
			}
			db = open(t, path)
		case 1, 2:
			path, at := crash(t, db)
			if db = open(t, path); at.Carried {
				carried++
			}
		}
		must(t, db.View(func(tx *Tx) error { return want.compare(random, tx) }))
	}
	if sound, err := db.Check(); !sound || err != nil || carried == 0 {
		t.Errorf("sound: %v, %v; %d crashes came with changes carried", sound, err, carried)
	}
}

// Each commit writes its number all over the table, so a snapshot that mixes two shows.
func TestSnapshotsAreWhole(t *testing.T) {
	db, done := fresh(t), make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	readers.Go(func() {
		for !closed(done) && !t.Failed() {
			if err := db.View(func(tx *Tx) error {
				want := fmt.Sprintf("%3000d", tx.Table("t").Counter())
				for key, value := range tx.Table("t").Walk(nil, nil, false) {
					if string(value) != want {
						return fmt.Errorf("%s is from another commit than the counter", key)
					}
				}
				return nil
			}); err != nil {
				t.Error(err)
			}
		}
	})
	for commit := range 200 {
		must(t, db.Update(func(tx *Tx) error {
			n, err := tx.Table("t").Next()
			for i := range 10 {
				err = errors.Join(err, put(fmt.Sprint(i), fmt.Sprintf("%3000d", n))(tx))
			}
			if commit%7 == 0 {
				tx.Direct()
			}
			return err
		}))
	}
}

func TestAPauseFoldsWhatTakesMuchMemory(t *testing.T) {
	db := fresh(t)
	db.opts.Pause = time.Millisecond
	must(t, errors.Join(db.Update(put("a", "1")), db.Update(put("b", strings.Repeat("x", testOptions.FoldAt/4)))))
	for deadline := time.Now().Add(time.Minute); db.pending.Load().older == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no fold has started")
		}
	}
	must(t, db.pending.Load().older.wait())
	path, _ := crash(t, db)
	must(t, os.Remove(JournalPath(path)))
	if got := keys(t, salvage(t, path)); got != "ab" {
		t.Errorf("the bbolt file has %q", got)
	}
}
