package mesh

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/internal/neorpc"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/peer"
)

// maxBootstrap bounds the relays of a registry through which the DHT is joined.
const maxBootstrap = 20

type rules struct{ allow, deny []protocol.RelayID }

// SetRules adds to the lists of [Config], in place of what was added before.
func (m *Mesh) SetRules(allow, deny []protocol.RelayID) {
	m.rules.Store(&rules{slices.Concat(m.cfg.Allow, allow), slices.Concat(m.cfg.Deny, deny)})
}

// Allowed refuses a relay that the operator's lists forbid.
func (m *Mesh) Allowed(id protocol.RelayID) error {
	if r := m.rules.Load(); id != m.env.ID && (slices.Contains(r.deny, id) || len(r.allow) > 0 && !slices.Contains(r.allow, id)) {
		return protocol.Errorf(protocol.Forbidden, "this relay's operator does not allow the relay %s", id).Because(protocol.ReasonDenied)
	}
	return nil
}

// Member refuses a relay that the registry does not list as active. If the
// registry does not answer, the error matches [peer.ErrCannotTell].
func (m *Mesh) Member(ctx context.Context, id protocol.RelayID) error {
	_, err := m.registered(ctx, id)
	return err
}

func (m *Mesh) registered(ctx context.Context, id protocol.RelayID) (endpoint string, err error) {
	if m.Open() {
		return "", nil
	}
	entry, err := m.cfg.Registry.Member(ctx, id)
	switch {
	case errors.Is(err, neorpc.ErrNotMember):
		return "", protocol.Errorf(protocol.Forbidden, "the relay %s is not active in the registry", id)
	case err != nil:
		m.env.Log.Warn("the registry cannot be read", "error", err)
		return "", fmt.Errorf("%w: %w", peer.ErrCannotTell, protocol.Errorf(protocol.TemporarilyUnavailable, "the registry cannot be read"))
	}
	return entry.Endpoint, nil
}

// Verify implements [peer.Host].
func (m *Mesh) Verify(ctx context.Context, data []byte) (peer.Relay, error) {
	var d protocol.Descriptor
	if err := protocol.Decode(data, &d); err != nil {
		return peer.Relay{}, err
	}
	if err := m.Allowed(d.RelayID); err != nil {
		return peer.Relay{}, err
	}
	if err := m.verify(ctx, d); err != nil {
		return peer.Relay{}, err
	}
	return relayOf(d.RelayID, d, m.trusts(false)), nil
}

func (m *Mesh) verify(ctx context.Context, d protocol.Descriptor) error {
	if err := d.Verify(m.env.Network, m.env.Now()); err != nil {
		return err
	}
	if err := m.Member(ctx, d.RelayID); err != nil {
		return err
	}
	m.Remember(d.RelayID, Contact{Descriptor: d})
	return nil
}

// trusts reports whether a relay's private addresses count. A registry vouches
// for its members, but a public relay still dials no private address.
func (m *Mesh) trusts(pinned bool) bool { return pinned || !m.Open() }

// Bootstrap implements [peer.Host]. The open network has no list of members.
func (m *Mesh) Bootstrap(ctx context.Context) ([]peer.Relay, error) {
	if m.Open() {
		return nil, nil
	}
	if err := m.Member(ctx, m.env.ID); err != nil {
		return nil, err
	}
	ids, err := m.others(ctx)
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	found := make([]peer.Relay, min(len(ids), maxBootstrap))
	var wg sync.WaitGroup
	for i := range found {
		wg.Go(func() {
			if d, err := m.Descriptor(ctx, ids[i]); err == nil {
				found[i] = relayOf(d.RelayID, d, m.trusts(false))
			}
		})
	}
	wg.Wait()
	return slices.DeleteFunc(found, func(r peer.Relay) bool { return r.ID == "" }), err
}

// others lists the registry's other active relays that the operator allows.
func (m *Mesh) others(ctx context.Context) (ids []protocol.RelayID, _ error) {
	entries, err := m.cfg.Registry.Members(ctx)
	for _, e := range entries {
		if e.RelayID != m.env.ID && m.Allowed(e.RelayID) == nil {
			ids = append(ids, e.RelayID)
		}
	}
	return ids, err
}

// NeedsReplica reports whether a route counts as published only once another
// relay holds it: on a registry's network, unless this relay is alone there.
func (m *Mesh) NeedsReplica(ctx context.Context) bool {
	if m.Open() {
		return false
	}
	ids, err := m.others(ctx)
	return err != nil || len(ids) > 0
}
