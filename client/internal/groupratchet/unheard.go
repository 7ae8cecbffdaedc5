package groupratchet

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// helpTime is how long members who all lack a chain wait for one who has it.
const helpTime = 10 * time.Minute

// unhelpedAt returns when a device that has no chain is to make one, as another member asks in vain too.
// Those who could answer may never come back. It is zero if this device would have nobody to talk to.
func (g *Group) unhelpedAt(ring keyring, wants []want) time.Time {
	if len(ring.Chains) > 0 || !ring.Ask.Posted || !slices.ContainsFunc(wants, func(w want) bool { return w.Account != g.me }) {
		return time.Time{}
	}
	return ring.Ask.At.Add(helpTime)
}

// NoteLoss is told that the host has lost events. The user's card may have been among them.
func (g *Group) NoteLoss() {
	g.AskAgain()
	if states.Has(g.tx, g.key) {
		g.editState(func(s *state) { s.Posted = 0 })
	}
}

// AskAgain keeps a request from standing when it, or the answer to it, may never be read.
func (g *Group) AskAgain() {
	if ring := g.keyring(); ring.Ask.Posted && !ring.Ask.Overtaken {
		ring.Ask.Overtaken = true
		g.save(ring)
	}
}

// NobodyLeftToAsk reports whether each of the members' other devices has answered in vain. There may be none.
func (g *Group) NobodyLeftToAsk() bool {
	asked := append(slices.Clone(g.keyring().Ask.Not), g.self.DeviceID)
	unasked := func(device protocol.DeviceID) bool { return !slices.Contains(asked, device) }
	for account := range g.admin.Members {
		if card, known := cardOf(g.tx, account); !known || slices.ContainsFunc(card.Devices, unasked) {
			return false
		}
	}
	return len(g.admin.Members) > 0
}
