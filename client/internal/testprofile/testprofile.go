// Package testprofile gives a test a real profile store.
package testprofile

import (
	"testing"

	"github.com/godwit-im/godwit/storage/profile"
)

// Open makes a profile with what fill writes, which may be nil, and keeps it open until the test ends.
func Open(t testing.TB, fill func(*profile.Tx)) *profile.Store {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(profile.Create(dir, "", false, func(tx *profile.Tx) error {
		if fill != nil {
			fill(tx)
		}
		return nil
	}))
	access, err := profile.Unlock(dir, nil)
	must(err)
	store, err := access.Open()
	must(err)
	t.Cleanup(func() { must(store.Close()) })
	return store
}
