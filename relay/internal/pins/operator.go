package pins

import (
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// List returns the relays that accounts have pinned, by their IDs.
func List(r relaystore.Reader) ([]relaystore.Keyed[mesh.Contact], error) {
	return contacts.Scan(r, relaystore.Keys{})
}
