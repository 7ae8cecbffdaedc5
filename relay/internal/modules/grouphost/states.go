package grouphost

import (
	"bytes"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// stateCache spares each request decoding its group's roster. The store is always asked, so it is
// never stale, and nothing changes a [group.State], so requests share one.
type stateCache struct {
	latest *lru.Cache[group.ID, decodedState]
}

type decodedState struct {
	stored []byte
	state  group.State
}

func newStateCache() stateCache {
	latest, _ := lru.New[group.ID, decodedState](64) // the size is valid
	return stateCache{latest}
}

func (c stateCache) get(r relaystore.Reader, id group.ID) (group.State, error) {
	record, err := r.Get(string(states), string(id))
	if err != nil {
		return group.State{}, err
	}
	if known, ok := c.latest.Get(id); ok && bytes.Equal(known.stored, record.Value) {
		return known.state, nil
	}
	state, err := states.Decode(record)
	if err == nil {
		c.latest.Add(id, decodedState{bytes.Clone(record.Value), state})
	}
	return state, err
}
