package groupratchet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	chainLife = 7 * 24 * time.Hour
	// lateness is how long after its time a host may still take a message, by a reader's clock.
	lateness = 4 * protocol.ClockTolerance
	// overlap is how long a chain is kept after the next has started.
	overlap = time.Hour
	// idleSteps is how far a chain may fall behind the clock if nothing was read under it.
	idleSteps = 24
	maxChains = 32
	// maxBoxes keeps a start within an envelope. Any further members ask.
	maxBoxes = 1200
)

// chain is a key chain that this device holds, at the earliest step that it has not erased.
type chain struct {
	group.KeyChain
	// Sequence is where it started in the timeline.
	Sequence  int64 `json:"sequence"`
	StartedAt int64 `json:"started_at"`
	// Head is one of the administration's, at which only members knew it. Serials are those of cards whose
	// removed devices do not know it.
	Head    protocol.Digest              `json:"head,omitzero"`
	Serials map[protocol.AccountID]int64 `json:"serials,omitempty"`
}

// lacked is a chain that is known to be in use, and is not here. It has an ID only, unless its start was read.
type lacked struct {
	chain
	Start *group.Start `json:",omitzero"`
}

// keyring is a group's secrets.
type keyring struct {
	Group     group.ID
	ChangedAt time.Time
	// Chains has the latest last.
	Chains []chain  `json:",omitempty"`
	Lacked []lacked `json:",omitempty"`
	// Used is the highest step that may open a message which this device has had.
	Used int64  `json:",omitzero"`
	Ask  asking `json:",omitzero"`
}

const keyrings = profile.Table[keyring](profile.SecretPrefix + "group_chains") // by blinded group

func (g *Group) keyring() keyring {
	ring, _ := keyrings.Get(g.tx, g.key)
	ring.Chains, ring.Lacked = slices.Clone(ring.Chains), slices.Clone(ring.Lacked)
	return ring
}

func (g *Group) save(ring keyring) {
	ring.Group, ring.ChangedAt = g.id, g.now
	keyrings.Put(g.tx, g.key, ring)
}

func (k *keyring) find(id group.ChainID) int {
	return slices.IndexFunc(k.Chains, func(c chain) bool { return c.ID == id })
}

func (k *keyring) latest() chain { return k.Chains[len(k.Chains)-1] }

func (k *keyring) lack(l lacked) {
	if !slices.ContainsFunc(k.Lacked, func(other lacked) bool { return other.ID == l.ID }) {
		k.Lacked = append(k.Lacked[max(len(k.Lacked)-maxChains, 0):], l)
	}
}

// add keeps a chain. Of one that is here already it takes an earlier step, and word that it is still fit.
func (g *Group) add(ring *keyring, c chain) {
	if i := ring.find(c.ID); i >= 0 {
		ours := &ring.Chains[i]
		if reached, ok := c.At(ours.Step); ok && reached == ours.KeyChain {
			ours.KeyChain = c.KeyChain
		}
		if !g.onlyMembersKnow(*ours) && c.Head != (protocol.Digest{}) {
			ours.Head, ours.Serials = c.Head, c.Serials
		}
		return
	}
	ring.Chains = append(ring.Chains, c)
	slices.SortFunc(ring.Chains, func(a, b chain) int { return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.ID, b.ID)) })
	ring.Chains = ring.Chains[max(len(ring.Chains)-maxChains, 0):]
	ring.Lacked = slices.DeleteFunc(ring.Lacked, func(l lacked) bool { return l.ID == c.ID })
}

// isPlausible refuses a step that would cost a reader much work, or hold the chain still.
func (g *Group) isPlausible(step int64) bool { return 0 < step && step <= group.StepAt(g.now)+2 }

// onlyMembersKnow reports whether no member has gone, and no device been removed, since a chain was handed out.
func (g *Group) onlyMembersKnow(c chain) bool {
	if c.Head == (protocol.Digest{}) || c.Head != g.admin.Head && !heads.Has(g.tx, g.within(c.Head.String())) {
		return false
	}
	for account, serial := range g.removed() {
		if c.Serials[account] < serial {
			return false
		}
	}
	return true
}

func (g *Group) isOld(c chain) bool { return g.now.Sub(time.Unix(c.StartedAt, 0)) > chainLife }

// atPresent returns a chain at the step to write under.
func (g *Group) atPresent(c chain) (group.KeyChain, bool) {
	return c.At(max(c.Step, group.StepAt(g.now)))
}

// ToWrite returns the chain that a message is to be locked with, which is nil while the group is held back.
// Otherwise, if there is none, it says why the message must wait.
func (g *Group) ToWrite() (_ *group.KeyChain, wait string) {
	if !g.isOn() {
		return nil, ""
	}
	ring := g.keyring()
	if len(ring.Chains) == 0 || len(ring.Lacked) > 0 {
		return nil, "waiting for a member to come online and pass on the group's key"
	}
	present, ok := g.atPresent(ring.latest())
	if !ok || g.isOld(ring.latest()) || !g.onlyMembersKnow(ring.latest()) {
		return nil, "the group's key is being replaced"
	}
	return &present, ""
}

// Unlock returns the step that a message names, if this device can derive it.
func (g *Group) Unlock(l group.Locked) (group.KeyChain, bool) {
	if c, ok := g.stepped[l.Chain]; ok && c.Step == l.Step {
		return c, true
	}
	ring := g.keyring()
	i := ring.find(l.Chain)
	if i < 0 || !g.isPlausible(l.Step) {
		return group.KeyChain{}, false
	}
	c, ok := g.stepped[l.Chain].At(l.Step)
	if c.ID != l.Chain {
		c, ok = ring.Chains[i].At(l.Step)
	}
	if ok {
		g.stepped[l.Chain] = c
	}
	// Members answer before they write, so a request that still stands may have lost its answer.
	if unanswered := ring.Ask.Posted && !ring.Ask.Overtaken; ok && (l.Step > ring.Used || unanswered) {
		ring.Used, ring.Ask.Overtaken = max(ring.Used, l.Step), ring.Ask.Overtaken || unanswered
		g.save(ring)
	}
	return c, ok
}

// NoteLocked is told of a message that has just come and cannot be opened.
func (g *Group) NoteLocked(l group.Locked) {
	ring := g.keyring()
	known, was := ring.find(l.Chain) >= 0, len(ring.Lacked)
	if !known {
		ring.lack(lacked{chain: chain{KeyChain: group.KeyChain{ID: l.Chain}}})
	}
	if len(ring.Lacked) != was || !ring.Ask.Overtaken {
		ring.Ask.Overtaken = true
		g.save(ring)
	}
}

// startDue reports whether this device is to start a chain. writing is set if a message waits for one.
func (g *Group) startDue(ring keyring, writing bool) bool {
	if len(ring.Chains) == 0 || len(ring.Lacked) > 0 || !g.isOn() {
		return false
	}
	last := ring.latest()
	if g.onlyMembersKnow(last) {
		spoken := ring.Used > group.StepAt(time.Unix(last.StartedAt, 0))
		return g.isOld(last) && (writing || spoken && g.admin.Members[g.me].Role.Manages())
	}
	return writing || g.admin.Members[g.me].Role.Manages() || g.self.First() && last.Serials[g.me] < g.removed()[g.me]
}

// newStart returns the start of a chain. Its maker learns the chain by reading it back, as all do.
func (g *Group) newStart(ring keyring) protocol.Doc {
	parent, _ := g.atPresent(ring.latest()) // one that is years old gives a start that all must ask about
	keys := map[protocol.AccountID]protocol.Key32{}
	for account := range g.admin.Members {
		if card, known := cardOf(g.tx, account); known && (len(keys) < maxBoxes || account == g.me) {
			keys[account] = card.Key
		}
	}
	shown := g.carry(slices.Collect(maps.Keys(g.removed()))...)
	return typed(typeStart, start{shown, group.NewStart(parent, group.NewSecret(), group.NewSecret(), keys), g.admin.Head})
}

// beginAlone makes a chain that no start hands out. The others get it by asking.
func (g *Group) beginAlone(ring *keyring) {
	ring.Lacked = nil
	g.add(ring, chain{group.NewKeyChain(group.NewSecret(), group.StepAt(g.now)), g.admin.Sequence, g.now.Unix(), g.admin.Head, g.removed()})
	g.share(g.tx, g.id)
}

// Rotate has a new chain follow, even if this device lacks the last.
func (g *Group) Rotate() {
	ring := g.keyring()
	switch {
	case !g.Enabled() || !g.isOn():
		return
	case len(ring.Chains) == 0:
		g.beginAlone(&ring)
	default:
		ring.Lacked, ring.Chains[len(ring.Chains)-1].Head = nil, protocol.Digest{}
	}
	g.save(ring)
}

func (g *Group) onStart(o Object, s start, serials map[protocol.AccountID]int64) error {
	if !g.isPlausible(s.Step) || !g.isPlausible(s.ParentStep) {
		return protocol.Errorf(protocol.BadRequest, "the start is for a time to come")
	}
	c := chain{group.KeyChain{ID: s.Chain}, o.Sequence, o.SentAt.Unix(), s.Head, serials}
	// One that has waited for its epoch's secret may be from before somebody went. That of a device which
	// has been removed since is still needed, for its messages and as the parent of the next.
	fit := o.Sequence == g.admin.Sequence && g.isListed(o.Sender)
	for account := range s.Boxes {
		fit = fit && g.isMember(account)
	}
	if !fit {
		c.Head = protocol.Digest{}
	}
	s.Boxes = map[protocol.AccountID]protocol.Bytes{g.me: s.Boxes[g.me]}
	missing := lacked{chain: c}
	if g.hasSeen(s.Head) {
		missing.Start = &s.Start
	}
	ring := g.keyring()
	if ring.find(s.Chain) < 0 {
		ring.lack(missing)
		g.openStarts(&ring)
		ring.Ask.Overtaken = ring.Ask.Overtaken || len(ring.Lacked) > 0
		g.save(ring)
	}
	return nil
}

// openStarts opens those for which the parent and the card's key are here now.
func (g *Group) openStarts(ring *keyring) {
	for _, l := range slices.Clone(ring.Lacked) {
		if l.Start == nil || ring.find(l.Start.Parent) < 0 {
			continue
		}
		for _, key := range cardKeys.Scan(g.tx, profile.Range{Reverse: true}) {
			opened, err := l.Start.Open(ring.Chains[ring.find(l.Start.Parent)].KeyChain, g.me, key.Private)
			if err == nil {
				l.KeyChain = opened
				g.add(ring, l.chain)
				break
			}
		}
	}
	if len(ring.Chains) > 0 { // a chain that a later one has replaced matters only to its messages
		ring.Lacked = slices.DeleteFunc(ring.Lacked, func(l lacked) bool { return l.Start != nil && l.Sequence < ring.latest().Sequence })
	}
}

// ReadToEnd erases the steps and chains that nothing can be written under any more.
func (g *Group) ReadToEnd() {
	ring := g.keyring()
	held := len(ring.Chains)
	for len(ring.Chains) > 1 && g.now.Sub(time.Unix(ring.Chains[1].StartedAt, 0)) >= overlap {
		ring.Chains = ring.Chains[1:]
	}
	erased, used := len(ring.Chains) < held, len(ring.Chains) < held
	for i, c := range ring.Chains {
		if next, ok := c.At(group.StepAt(g.now.Add(-lateness))); ok && next.Step > c.Step {
			ring.Chains[i].KeyChain, erased, used = next, true, used || ring.Used >= c.Step
		}
	}
	if used && ring.Ask.Seed != nil { // it would open an answer that the host has kept back, with what is erased here
		ring.Ask = asking{At: ring.Ask.At, Tries: ring.Ask.Tries, Not: ring.Ask.Not}
	}
	if erased {
		clear(g.stepped)
		g.save(ring)
	}
}

// eraseAt returns when the group is to be read for the sake of erasing.
func (g *Group) eraseAt(ring keyring) (at time.Time) {
	for i, c := range ring.Chains {
		last := c.Step + idleSteps
		if ring.Used >= c.Step {
			last = c.Step
		}
		at = sooner(at, time.Unix(0, 0).Add(time.Duration(last+1)*group.StepTime+lateness))
		if i == 1 {
			at = sooner(at, time.Unix(c.StartedAt, 0).Add(overlap))
		}
	}
	return at
}

// sooner compares times at which the zero value means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
