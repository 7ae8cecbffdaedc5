package contacts

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// onOwnDevices tells every contact that the account's devices have changed. After a removal it also
// signs each grant anew, as the removed device may have been the only one that had, and makes
// that device's unanswered requests again.
func (b *Book) onOwnDevices(tx *profile.Tx, change account.DeviceChange) {
	if !b.self.First() { // the device that made the change does this
		return
	}
	network, devices := b.self.Network, change.State.Current(b.self.Network, b.self.Now())
	for _, p := range All(tx) {
		if !p.Relation.granted() {
			continue
		}
		switch {
		case len(change.Removed) == 0:
		case p.Relation == Asked:
			b.renewRequest(tx, p, devices)
		default:
			c := credentialsOf(tx, p.Account)
			if c.GrantTo.IsZero() {
				c.GrantTo = protocol.NewGrant(network, b.self.Device, b.self.Account, p.Account)
			}
			c.GrantTo = c.GrantTo.Endorse(network, b.self.Device).Prune(network, devices)
			c.save(tx, p.Account)
			b.queue(tx, outbox.Entry{Chat: string(p.Account), Content: c.GrantTo.JSON()})
		}
		sendQuietly(tx, b, p.Account, protocol.TypeDeviceStateChanged, protocol.Revision{Revision: change.State.Revision})
	}
}

// onOwnUpgrade has every contact read the account's devices again, as one of them can do more.
func (b *Book) onOwnUpgrade(tx *profile.Tx, upgrade account.Upgrade) {
	if !upgrade.Announce {
		return
	}
	for _, p := range All(tx) {
		if p.Relation.granted() {
			sendQuietly(tx, b, p.Account, protocol.TypeDeviceStateChanged, protocol.Revision{Revision: upgrade.State.Revision})
		}
	}
}

// endorse adds this device's signature to the grant that a contact holds, and sends it to them. It
// reports whether there was need: a grant that is signed already goes nowhere, so sync cannot loop.
func (b *Book) endorse(tx *profile.Tx, account protocol.AccountID) bool {
	c := credentialsOf(tx, account)
	if _, signed := c.GrantTo.Signatures[b.self.DeviceID]; signed || c.GrantTo.IsZero() {
		return false
	}
	c.GrantTo = c.GrantTo.Endorse(b.self.Network, b.self.Device)
	c.save(tx, account)
	b.queue(tx, outbox.Entry{Chat: string(account), Content: c.GrantTo.JSON()})
	return true
}

// shareAsOf is [Book.share] for what every device does by itself when it learns of something that
// happened earlier. Stamped with the present, that would undo the user's edits since, whenever a
// device catches up after being away.
func (b *Book) shareAsOf(tx *profile.Tx, p Person, at time.Time) Person {
	p.UpdatedAt = max(min(at.Unix(), b.self.Now().Unix()), p.UpdatedAt+1)
	b.save(tx, p)
	if b.self.HasOtherDevices() {
		b.sendRecords(tx, []Person{p})
	}
	return p
}
