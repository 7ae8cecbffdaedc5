package mesh

import (
	"context"

	"github.com/godwit-im/godwit/relay/internal/peer"
)

// Values holds this relay's share of the DHT.
type Values interface {
	GetValue(ctx context.Context, from peer.Caller, key peer.DHTKey) ([]byte, error)
	PutValue(ctx context.Context, from peer.Caller, key peer.DHTKey, value []byte) (bool, error)
}

// Host returns the relay as its transport sees it. Other relays reach values within their rates.
func (m *Mesh) Host(values Values) peer.Host { return host{m, values} }

type host struct {
	*Mesh
	values Values
}

// GetValue implements [peer.Host].
func (h host) GetValue(ctx context.Context, from peer.Caller, key peer.DHTKey) ([]byte, error) {
	if err := h.limit(from); err != nil {
		return nil, err
	}
	return h.values.GetValue(ctx, from, key)
}

// PutValue implements [peer.Host].
func (h host) PutValue(ctx context.Context, from peer.Caller, key peer.DHTKey, value []byte) (bool, error) {
	if err := h.limit(from); err != nil {
		return false, err
	}
	return h.values.PutValue(ctx, from, key, value)
}
