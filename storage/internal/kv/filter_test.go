package kv

import (
	"fmt"
	"testing"
)

func TestAFilterKnowsAllKeysOrIsNotMade(t *testing.T) {
	must(t, fresh(t).Update(func(tx *Tx) error {
		for i := range maxFilterStart {
			must(t, put(fmt.Sprint(i), "x")(tx))
		}
		f := newFilter(tx.Table("t"))
		const keys = 1_000_000
		for i := maxFilterStart; i < keys; i++ {
			f.add(fmt.Sprint(i))
		}
		var spared int
		for i := range keys {
			if f.lacks(fmt.Sprint(i)) {
				t.Fatalf("key %d is denied", i)
			}
			if f.lacks(fmt.Sprint(keys + i)) {
				spared++
			}
		}
		if spared < keys*96/100 {
			t.Errorf("it spares %d of %d lookups", spared, keys)
		}
		must(t, put("one more", "x")(tx))
		if newFilter(tx.Table("t")) != nil {
			t.Error("a large table was read whole")
		}
		return nil
	}))
}
