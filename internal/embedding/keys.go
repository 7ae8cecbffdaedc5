package embedding

import (
	"path/filepath"
	"sync"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// lent has a [relaystore.Sealer] for the relay's folder of each profile that this process has open.
// The program in between passes on only the folder's name, so it cannot leave a relay unsealed.
var lent sync.Map

func absolute(dir string) string {
	if path, err := filepath.Abs(dir); err == nil {
		return path
	}
	return filepath.Clean(dir)
}

// LendKeys has any relay on the folder dir keep its data under a profile's keys, until end is called.
func LendKeys(dir string, keys relaystore.Sealer) (end func()) {
	dir = absolute(dir)
	lent.Store(dir, &keys)
	return func() { lent.CompareAndDelete(dir, &keys) }
}

// KeysOf returns the keys that are lent for a folder, or nil.
func KeysOf(dir string) relaystore.Sealer {
	if keys, found := lent.Load(absolute(dir)); found {
		return *keys.(*relaystore.Sealer)
	}
	return nil
}
