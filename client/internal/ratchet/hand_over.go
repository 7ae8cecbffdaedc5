package ratchet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// A contact may lose every device that a message was sealed to. What none of them has acknowledged
// goes to the devices that the account has now. What one has is never sent again, so whoever takes
// over an account cannot ask for its past.

// orphan is a kept chat message, with its key for each device that has not acknowledged it.
type orphan struct {
	kept
	keys []profile.Key
}

// orphans lists, oldest first, the messages to an account that were for none of its current devices,
// and that no device has read.
func orphans(tx *profile.Tx, account protocol.AccountID, current protocol.Devices) []orphan {
	found := map[string]orphan{}
	for _, p := range peersOf(tx, account) {
		if _, stays := current[p.Device]; stays {
			continue
		}
		for key, k := range keptMessages.Scan(tx, profile.Range{Prefix: tx.Blind(string(p.Device))}) {
			if k.Message != "" {
				found[k.Message] = orphan{k, append(found[k.Message].keys, key)}
			}
		}
	}
	maps.DeleteFunc(found, func(_ string, o orphan) bool { return len(o.keys) < o.Readers || !o.stands(tx) })
	return slices.SortedFunc(maps.Values(found), func(a, b orphan) int { return cmp.Compare(a.keys[0].Last(), b.keys[0].Last()) })
}

// adoptOrphans queues a contact's orphans for its current devices. It looks whenever those have
// changed, and once after each start.
func (r *Ratchet) adoptOrphans(account protocol.AccountID, current protocol.Devices) error {
	devices := slices.Sorted(maps.Keys(current))
	r.mu.Lock()
	same := slices.Equal(r.lookedAt[account], devices)
	r.mu.Unlock()
	if same || account == r.self.Account {
		return nil
	}
	return r.self.Store.Update(func(tx *profile.Tx) error {
		for _, o := range orphans(tx, account, current) {
			heirs := slices.DeleteFunc(slices.Clone(devices), func(id protocol.DeviceID) bool {
				return o.PostQuantum && !hasPostQuantum(tx, id, current[id])
			})
			if len(heirs) == 0 {
				continue
			}
			for _, key := range o.keys {
				keptMessages.Delete(tx, key)
			}
			o.Readers = len(heirs)
			for _, device := range heirs {
				r.queueAgain(tx, account, device, o.kept)
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lookedAt[account] = devices
		return nil
	})
}

// giveUpOnRemoved says in a contact's chat that a device which is gone cannot repeat what was missed of it.
func (r *Ratchet) giveUpOnRemoved(account protocol.AccountID, current protocol.Devices) error {
	return r.self.Store.Update(func(tx *profile.Tx) error {
		for _, p := range peersOf(tx, account) {
			if _, stays := current[p.Device]; !stays && p.awaited() && account != r.self.Account {
				p.Missing = nil
				p.save(tx)
				history.AddNotice(tx, string(account), history.NoticeGap, "Messages may be missing here: the device that wrote them is gone, and cannot send them again.", r.self.Now())
			}
		}
		return nil
	})
}

// awaited reports whether something that the device is known to have sent has not been read.
func (p peer) awaited() bool { return len(p.Missing) > 0 && p.Missing[0].After < p.Received }

// onSender has the ratchet write to an account that shows a new device, if anything is kept for its
// others or awaited of them. Writing finds out which devices it has now.
func (r *Ratchet) onSender(tx *profile.Tx, in inbox.Incoming) {
	from := in.Envelope.From
	if !in.Own && !peers.Has(tx, peerKey(tx, from, in.Envelope.FromDevice)) &&
		(len(orphans(tx, from, nil)) > 0 || slices.ContainsFunc(peersOf(tx, from), peer.awaited)) {
		r.owe(tx, from)
	}
}
