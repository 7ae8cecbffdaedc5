package mesh

import (
	"maps"
	"slices"

	"github.com/godwit-im/godwit/protocol"
)

// Enforce brings connections into line after [Mesh.SetRules]: relays that are now
// forbidden are hung up on and no longer dialled, and pinned ones that were are dialled again.
func (m *Mesh) Enforce() {
	if !m.Leading() {
		return
	}
	m.mu.Lock()
	pinned := maps.Clone(m.pinned)
	m.mu.Unlock()
	forbidden := func(id protocol.RelayID) bool { return m.Allowed(id) != nil }
	for id, c := range pinned {
		if forbidden(id) {
			m.Transport().Unpin(string(id))
		} else {
			m.Pin(id, c)
		}
	}
	if slices.ContainsFunc(m.Peers(), forbidden) {
		m.Transport().Reconnect() // its next handshake is refused
	}
}
