package wakeups

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/devices"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/internal/wakewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	muted = synced.Kind[bool]("muted") // by chat
	// granted is what this device last permitted, so that it can withdraw that once the group is gone.
	granted = profile.Cell[[]wakewire.Permission]("wake_permits")
)

// plan is what the relays should have been told. It is zero if no device has a push address.
type plan struct {
	permits []wakewire.Permission
	// withdrawn are the permits of memberships that have ended.
	withdrawn []wakewire.Permission
	hosts     map[protocol.RelayID]*hostPlan
	// editedAt is the last mute, unmute or change of a push address, in milliseconds.
	editedAt int64
}

type hostPlan struct {
	target   session.Target
	requests []wakewire.Request
	// stamps change whenever the home may have refused a call, which makes the host forget.
	stamps []int64
}

// membership is what is needed of a roster, which is too large to read after each commit.
type membership struct {
	basis
	token   wakewire.Token
	blocked []protocol.Key32
	// blockStamps is the sum of the stamps of the blocks and unblocks of all who were ever members.
	blockStamps int64
}

// basis is all that a [membership] depends on.
type basis struct {
	key protocol.Key32
	// anchor is the sequence of the last event that is no message.
	anchor int64
	blocks uint64
}

// sum adds stamps. Unlike the latest of them, it grows with each edit that a device learns of.
func sum(a, b int64) int64 { return min(a+b, protocol.MaxInteger) }

func (k *Keeper) plan(tx *profile.Tx) plan {
	push, wakeable := devices.Wakeable(tx, k.Self)
	if !wakeable {
		return plan{}
	}
	p := plan{hosts: map[protocol.RelayID]*hostPlan{}, editedAt: push.ChangedAt}
	current := map[protocol.Key32]bool{}
	for _, g := range groups.Memberships(tx) {
		if g.Following != nil { // the new host does not know the user yet
			continue
		}
		now := basis{key: push.Key, blocks: contacts.BlockChanges(tx)}
		if g.Anchor != nil {
			now.anchor = g.Anchor.Sequence
		}
		m := k.membership(tx, g.ID, now)
		off, stamp := isMuted(tx, string(g.ID))
		permit := wakewire.Permission{Tag: wakewire.Tag(m.token.Ticket(), g.Host.ID), Revision: sum(stamp, m.blockStamps), Off: off}
		if !off {
			permit.Blocked = m.blocked
			if p.hosts[g.Host.ID] == nil {
				p.hosts[g.Host.ID] = &hostPlan{target: g.Host, stamps: []int64{push.ChangedAt}}
			}
			host := p.hosts[g.Host.ID]
			host.requests, host.stamps = append(host.requests, wakewire.Request{Group: g.WireID(), Token: protocol.Key32(m.token)}), append(host.stamps, stamp)
		}
		p.permits, p.editedAt, current[permit.Tag] = append(p.permits, permit), max(p.editedAt, stamp), true
	}
	before, _ := granted.Get(tx)
	for _, old := range before {
		if !current[old.Tag] {
			p.withdrawn = append(p.withdrawn, wakewire.Permission{Tag: old.Tag, Revision: old.Revision, Off: true})
		}
	}
	return p
}

// isMuted prefers the shared value, which goes with its stamp. A chat from a backup may have none.
func isMuted(tx *profile.Tx, id string) (_ bool, stamp int64) {
	stamp = muted.Stamp(tx, id)
	if stamp > 0 {
		return muted.Get(tx, id), stamp
	}
	chat, _ := history.GetChat(tx, id)
	return chat.Prefs.Muted, 0
}

func (k *Keeper) membership(tx *profile.Tx, id group.ID, now basis) membership {
	if known, ok := k.memberships[id]; ok && known.basis == now {
		return known
	}
	g, _ := groups.Get(tx, id) // which was just listed
	m := membership{basis: now, token: wakewire.NewToken(now.key, g.WireID(), strconv.FormatInt(g.Chain.Members[k.Account].Since, 10))}
	for _, account := range contacts.EverBlocked(tx) {
		if _, ever := g.Known[account]; !ever {
			continue
		}
		m.blockStamps = sum(m.blockStamps, contacts.Blocks.Stamp(tx, string(account)))
		if contacts.Get(tx, account).Blocked && len(m.blocked) < wakewire.MaxBlocked {
			m.blocked = append(m.blocked, m.token.Sender(account))
		}
	}
	slices.SortFunc(m.blocked, func(a, b protocol.Key32) int { return bytes.Compare(a[:], b[:]) }) // the same on every device
	k.memberships[id] = m
	return m
}
