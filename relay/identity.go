package relay

import (
	"context"
	"fmt"
	"reflect"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	storeFile = embedding.StoreFile

	identities  = relaystore.Table[identity]("relay")
	identityKey = "identity"
)

// identity is what makes a relay the same one after a restart. It lives in the
// store, so that one file is the whole relay.
type identity struct {
	Network  protocol.Network `json:"network"`
	Key      protocol.Bytes   `json:"key"`
	PeerSeed protocol.Bytes   `json:"peer_seed"`
	Token    protocol.Bytes   `json:"token"`

	// The rest is as it was at the last start.
	Port         int      `json:"port"`
	PeerPort     int      `json:"peer_port"`
	Endpoint     string   `json:"endpoint"`
	Others       []string `json:"other_endpoints,omitempty"`
	Registration string   `json:"registration"`
}

func (id *identity) setEndpoints(hint protocol.RelayHint) {
	id.Endpoint, id.Others = hint.Endpoint, hint.Others
}

func newIdentity(network protocol.Network) identity {
	return identity{
		Network: network, Key: neo.GenerateKey().Bytes(),
		PeerSeed: protocol.Random(peer.SeedSize), Token: protocol.Random(accounts.TokenSize),
	}
}

func loadIdentity(ctx context.Context, store relaystore.Store) (id identity, found bool, err error) {
	err = store.View(ctx, func(r relaystore.Reader) (err error) {
		id, found, err = identities.Get(r, identityKey)
		return err
	})
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrFormat, err)
	}
	return id, found, err
}

// save costs no commit if nothing changed, which keeps a start quick.
func (id identity) save(ctx context.Context, store relaystore.Store) error {
	return store.Update(ctx, []string{identityKey}, func(tx relaystore.Tx) error {
		old, _, err := identities.Get(tx, identityKey)
		if err != nil || reflect.DeepEqual(old, id) {
			return err
		}
		return identities.Put(tx, identityKey, id)
	})
}

func (id identity) key() (*neo.Key, error) {
	key, err := neo.NewKey(id.Key)
	if err != nil {
		return nil, fmt.Errorf("%w: its key is damaged", ErrFormat)
	}
	return key, nil
}

// link admits its holder only if registration is by link.
func (id identity) link(key *neo.Key, endpoints ...string) string {
	l := link.Relay{Network: id.Network, RelayHint: protocol.NewRelayHint(protocol.PublicKey(key.Public()), endpoints...)}
	if id.Registration == protocol.RegistrationLink {
		l.Token = id.Token
	}
	return l.String()
}
