// Package groupratchet keeps the keys that make groups forward secret, and decides what a device owes a
// group so that every member has them. docs/extensions/group-ratchet.md has the design.
//
// It does no I/O but through a transaction. Package groups shows it the timeline, and posts what is due.
// All that is due follows from what has been read, so a post that is lost is simply made again.
package groupratchet

import (
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Ratchet is one device's part in the ratchets of all its groups.
type Ratchet struct {
	self *account.Self
	// tell queues a placeholder for the account's other devices. See [Ratchet.Fill].
	tell func(*profile.Tx, protocol.Doc)
}

// New returns the ratchet, and has it follow the account's devices.
func New(self *account.Self, tell func(*profile.Tx, protocol.Doc)) *Ratchet {
	r := &Ratchet{self, tell}
	self.OnDevices(func(tx *profile.Tx, change account.DeviceChange) { r.renewCard(tx, change.State) })
	self.OnRepeat(r.shareAll)
	return r
}

// Enabled reports whether this device has the ratchet at all.
func (r *Ratchet) Enabled() bool {
	return slices.Contains(r.self.Device.Features, protocol.FeatureGroupRatchet)
}

// state is what is kept of a group, but for its keys.
type state struct {
	Group group.ID
	// Lacking has the members who hold the group back, each with the sequence that showed it.
	Lacking map[protocol.AccountID]int64 `json:",omitempty"`
	// Posted is the serial of the user's last card that was read in the group.
	Posted int64 `json:",omitzero"`
}

const (
	states = profile.Table[state]("group_ratchets") // by blinded group
	// heads has the administration's earlier heads since a member last went: by blinded group, then blinded head.
	heads = profile.Table[bool]("group_ratchet_heads")
	// seenHeads has all of its earlier heads, likewise.
	seenHeads = profile.Table[bool]("group_ratchet_seen_heads")
)

// Group is one group's ratchet in one transaction.
type Group struct {
	*Ratchet
	tx  *profile.Tx
	id  group.ID
	key profile.Key
	// admin is the administration as far as it has been read. It may move on between calls.
	admin *group.State
	me    protocol.AccountID
	now   time.Time
	// stepped spares a page of messages from deriving the same steps for each.
	stepped map[group.ChainID]group.KeyChain
}

// In returns a group's ratchet. id is the chat's.
func (r *Ratchet) In(tx *profile.Tx, id group.ID, admin *group.State) *Group {
	return &Group{r, tx, id, tx.Blind(string(id)), admin, r.self.Account, r.self.Now(), map[group.ChainID]group.KeyChain{}}
}

func (g *Group) within(name string) profile.Key { return slices.Concat(g.key, g.tx.Blind(name)) }

func (g *Group) isMember(account protocol.AccountID) bool { return g.admin.Members[account].Role != "" }

// hasSeen reports whether this device has read the administration up to a head. If not, the host may be keeping a
// removal from it. It then takes no chain from one who has, as it would pass that on to the removed member.
func (g *Group) hasSeen(head protocol.Digest) bool {
	return head == g.admin.Head || seenHeads.Has(g.tx, g.within(head.String()))
}

// state returns the stored one. In a group from before the ratchet, nobody is known to have it.
func (g *Group) state() state {
	s, stored := states.Get(g.tx, g.key)
	s.Group, s.Lacking = g.id, maps.Clone(s.Lacking)
	if s.Lacking == nil {
		s.Lacking = map[protocol.AccountID]int64{}
	}
	if !stored {
		for account := range g.admin.Members {
			s.Lacking[account] = 0
		}
	}
	return s
}

func (g *Group) editState(edit func(*state)) {
	was, s := g.state(), g.state()
	edit(&s)
	same := maps.Equal(was.Lacking, s.Lacking)
	if same && was.Posted == s.Posted && states.Has(g.tx, g.key) {
		return
	}
	states.Put(g.tx, g.key, s)
	if _, shown := history.GetChat(g.tx, string(g.id)); shown && !same {
		history.Log(g.tx, history.Change{Type: history.ChatChanged, Chat: string(g.id)})
	}
}

// Secrecy says how what the user writes to a group is protected. It is unknown, and so none, until the group has been read.
func (r *Ratchet) Secrecy(tx *profile.Tx, id group.ID) history.Secrecy {
	s, known := states.Get(tx, tx.Blind(string(id)))
	return r.secrecy(s, known)
}

func (r *Ratchet) secrecy(s state, known bool) history.Secrecy {
	lacking := slices.Collect(maps.Keys(s.Lacking))
	if !r.Enabled() || !allAble(r.self.State().Devices) {
		lacking = append(lacking, r.self.Account)
	}
	slices.Sort(lacking)
	on := known && len(lacking) == 0
	return history.Secrecy{ForwardSecret: on, PostQuantum: on, HeldBackBy: slices.Compact(lacking)}
}

func (g *Group) isOn() bool { return g.secrecy(g.state(), true).ForwardSecret }

// Operation notes a link of the administration that has just been applied. before is the head that it followed.
func (g *Group) Operation(step group.Step, before protocol.Digest, at time.Time) {
	_, created := step.Action.(group.Create)
	if created || len(step.Removed) > 0 {
		heads.Clear(g.tx, g.key)
	} else if before != g.admin.Head {
		heads.Put(g.tx, g.within(before.String()), true)
	}
	if !created && before != g.admin.Head {
		seenHeads.Put(g.tx, g.within(before.String()), true)
	}
	var newcomers []protocol.AccountID
	var word group.Ratcheted
	switch action := step.Action.(type) {
	case group.Create:
		newcomers, word = []protocol.AccountID{action.Owner.Account}, action.Ratcheted
		g.created(step.Sender)
	case group.Approval:
		newcomers, word = group.AccountsOf(action.Members), action.Ratcheted
		giver{g}.admitted(newcomers, step.Sender, at)
	}
	g.editState(func(s *state) {
		if created || word.AllAble() {
			clear(s.Lacking)
		}
		for _, account := range step.Removed {
			delete(s.Lacking, account)
		}
		for _, account := range newcomers {
			if !word.AllAble() {
				s.Lacking[account] = g.admin.Sequence
			}
		}
	})
}

// created forgets what was under way before a move. The creating device makes a new group's first chain.
func (g *Group) created(by group.Sender) {
	requests.Clear(g.tx, g.key)
	seenHeads.Clear(g.tx, g.key)
	if ring := g.keyring(); by.Device == g.self.DeviceID && g.Enabled() && (len(ring.Chains) == 0 || len(ring.Lacked) > 0) {
		g.beginAlone(&ring)
		g.save(ring)
	}
}

// NoteSigner notices a member who has gone on with a client that lacks the ratchet, as after a recovery. Such a
// client signs no card. A certificate from before the card may be that of a removed device, and says nothing.
func (g *Group) NoteSigner(sender group.Sender, signer protocol.Certificate) {
	if signer.Declares(protocol.FeatureGroupRatchet) || !g.isMember(sender.Account) {
		return
	}
	card, known := cardOf(g.tx, sender.Account)
	if !known || slices.Contains(card.Devices, sender.Device) || time.Unix(signer.NotBefore, 0).Add(protocol.ClockTolerance).UnixMilli() < card.Serial {
		return
	}
	g.editState(func(s *state) {
		if _, noted := s.Lacking[sender.Account]; !noted {
			s.Lacking[sender.Account] = g.admin.Sequence
		}
	})
}

// End erases the keys of a group that the user is out of.
func (g *Group) End() {
	keyrings.Delete(g.tx, g.key)
	requests.Clear(g.tx, g.key)
	applications.Clear(g.tx, g.key)
	tallies.Clear(g.tx, g.key)
}

// Erase removes all that is stored of the group.
func (g *Group) Erase() {
	g.End()
	states.Delete(g.tx, g.key)
	seenHeads.Clear(g.tx, g.key)
	heads.Clear(g.tx, g.key)
}
