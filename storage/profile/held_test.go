package profile

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
	"pgregory.net/rapid"
)

type list struct{ Items []int }

func (l list) Clone() list { return list{slices.Clone(l.Items)} }

func TestHeldRecordsBehaveAsStoredOnes(t *testing.T) {
	s, err := open(create(t, "", false), nil)
	must(t, err)
	defer s.Close()
	const table = Table[list]("lists")
	want := map[uint64][]int{}
	scan := func(tx *Tx) map[uint64][]int {
		got := map[uint64][]int{}
		for key, l := range table.Scan(tx, Range{}) {
			got[key.Last()] = l.Items
		}
		return got
	}
	rapid.Check(t, func(t *rapid.T) {
		next, rollback := maps.Clone(want), errors.New("roll back")
		err := s.Update(func(tx *Tx) error {
			for _, n := range rapid.SliceOf(rapid.IntRange(0, 11)).Draw(t, "steps") {
				id := uint64(n % 3)
				l, _ := table.Get(tx, Number(id))
				if !slices.Equal(l.Items, next[id]) || !maps.EqualFunc(scan(tx), next, slices.Equal) {
					t.Fatalf("got %v in %v, want %v", l, scan(tx), next)
				}
				if n/3 == 0 {
					table.Delete(tx, Number(id))
					delete(next, id)
				} else if n/3 > 1 {
					l.Items = append(l.Items, n)
					table.Put(tx, Number(id), l)
					next[id] = slices.Clone(l.Items)
				}
				clear(l.Items) // which is the caller's own
			}
			if rapid.Bool().Draw(t, "fails") {
				return rollback
			}
			return nil
		})
		if err == nil {
			want = next
		}
		if got, readErr := Read(s, scan); readErr != nil || err != nil && !errors.Is(err, rollback) || !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v, %v, %v; want %v", got, err, readErr, want)
		}
	})
}

// An earlier version would not see a journal, so it must refuse the profile before there is one.
func TestTheFirstCommitRaisesTheFormat(t *testing.T) {
	dir := create(t, "", false)
	editBolt(t, dir, func(tx *bbolt.Tx) error { return tx.Bucket([]byte(meta)).Put(formatKey, []byte("1")) })
	for _, want := range []string{"1", "3"} {
		s, err := open(dir, nil)
		must(t, err)
		must(t, s.Update(func(tx *Tx) error {
			if want == "3" {
				notes.Put(tx, Number(1), "new")
			}
			return nil
		}))
		must(t, s.db.Close()) // as a kill does
		editBolt(t, dir, func(tx *bbolt.Tx) error {
			if got := string(tx.Bucket([]byte(meta)).Get(formatKey)); got != want {
				t.Errorf("the format is %s, want %s", got, want)
			}
			return nil
		})
	}
}
