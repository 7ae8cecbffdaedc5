package groups

import "github.com/godwit-im/godwit/storage/profile"

// DeviceRemoved implements [engine.Rekeyer]. In each group that the user owns it has the member key
// and the client secret replaced. Every host replaces its own part of the key by itself.
func (m *Groups) DeviceRemoved(tx *profile.Tx) {
	for _, record := range records.Scan(tx, profile.Range{}) {
		if record.Unserved != nil {
			_, _ = m.change(tx, record.ID, (*update).giveUpUnserved) // it was found just now
		}
		if g, _ := Get(tx, record.ID); g.Standing == Joined && g.Chain.Owner == m.Account {
			_, _ = m.change(tx, g.ID, func(u *update) { u.Rekeying = true }) // it was found just now
			tx.OnCommit(func() { m.watcher.Nudge(string(g.ID)) })
		}
	}
}
