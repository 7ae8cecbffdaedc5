package keypackages

import (
	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// Restored returns an item of a backup as a restored relay must hold it. One-time
// key packages go, since they may have been handed out after the backup was made.
func Restored(item relaystore.Item) (_ relaystore.Item, err error) {
	if item.Kind != relaystore.ItemRecord || item.Name != string(packageSets) {
		return item, nil
	}
	set, err := packageSets.Decode(relaystore.Record{Value: item.Value})
	if err == nil {
		item.Value, err = json.Marshal(packageSet{LastResort: set.LastResort})
	}
	return item, err
}
