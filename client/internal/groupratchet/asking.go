package groupratchet

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

const (
	// grace is how long a key is given to come unasked: from an approver, or from another of the account's devices.
	grace = 5 * time.Second
	// standing is how long a request is left to stand in a group where nothing happens.
	standing = 14 * 24 * time.Hour
)

// asker is the side of a group's ratchet that asks for keys.
type asker struct{ *Group }

// asking is this device's request for keys.
type asking struct {
	// Seed is the one-time key, until it has been answered. With it, recorded traffic would give up old steps.
	Seed *protocol.Key32 `json:",omitzero"`
	// Applied is set while the key has only been in an application, and Posted once a request has been read back.
	Applied, Posted bool `json:",omitzero"`
	// ForMessages is set if every request with this key has named the first message that is locked.
	ForMessages bool `json:",omitzero"`
	// Overtaken is set if a message, or a start that does not open, has come since, and no answer.
	Overtaken bool `json:",omitzero"`
	// At is when the need was first seen, or last asked about.
	At    time.Time `json:",omitzero"`
	Tries int       `json:",omitzero"`
	// Not lists the devices that have answered in vain.
	Not []protocol.DeviceID `json:",omitempty"`
}

// dueAt returns when to ask next. hurry is for a process that may be about to exit.
func (a asking) dueAt(hurry bool) time.Time {
	switch {
	case a.Posted && !a.Overtaken:
		return a.At.Add(standing)
	case hurry && !a.Applied && !a.Posted && a.Tries < 3:
		return a.At
	}
	return a.At.Add(grace << min(a.Tries, 14))
}

func (g asker) pleaOf(ring *keyring) plea {
	if ring.Ask.Seed == nil {
		ring.Ask.Seed = new(group.NewSecret())
	}
	return plea{Key: xwing.Seed(*ring.Ask.Seed).Public()}
}

// Apply returns the request for an application, or nil if this device cannot make one. allCards asks for the members' cards.
func (g *Group) Apply(allCards bool) protocol.Doc {
	g.RenewCard(g.tx)
	if _, ok := g.ownCard(); !ok {
		return nil
	}
	ring := g.keyring()
	p := asker{g}.pleaOf(&ring)
	p.AllCards, ring.Ask = allCards, asking{Seed: ring.Ask.Seed, Applied: true}
	g.save(ring)
	return protocol.MustEncode(request{g.carry(), p})
}

// awaitWelcome is for the device whose application has been approved. Any chain that it has is from before.
func (g asker) awaitWelcome(at time.Time) {
	if ring := g.keyring(); ring.Ask.Applied {
		ring.Ask.At = at
		ring.lack(lacked{chain: chain{KeyChain: group.NewKeyChain(protocol.Key32{}, 0)}})
		g.save(ring)
	}
}

// ask returns the request that is due, if any, and else when one will be. firstLocked is 0 if no message is.
func (g asker) ask(ring *keyring, firstLocked int64, hurry bool) (post protocol.Doc, next time.Time) {
	a := &ring.Ask
	if len(ring.Chains) > 0 && len(ring.Lacked) == 0 && firstLocked == 0 {
		if a.Seed != nil || !a.At.IsZero() {
			*a = asking{}
			g.save(*ring)
		}
		return nil, next
	}
	if a.At.IsZero() {
		a.At = g.now
		g.save(*ring)
	}
	if due := a.dueAt(hurry); g.now.Before(due) && !g.now.Before(a.At.Add(-lateness)) {
		return nil, due
	}
	forMessages := firstLocked > 0 && (a.Seed == nil || a.ForMessages)
	p := g.pleaOf(ring)
	if a.Posted { // there may be nobody else
		a.Not = nil
	}
	p.First, p.Not, p.AllCards = firstLocked, a.Not, g.admin.Settings.RoomOf == ""
	*a = asking{Seed: a.Seed, ForMessages: forMessages, At: g.now, Tries: a.Tries + 1, Not: a.Not}
	g.save(*ring)
	return typed(typeRequest, request{g.carry(), p}), a.dueAt(false)
}

// Answered is what a member has given this device.
type Answered struct {
	Giver protocol.DeviceID
	Keys  map[int64]protocol.Key32
	// Through is the sequence up to which the giver has given all that it has. It is 0 until its last part.
	Through int64
}

func (g asker) onOwnAnswer(o Object, a answer) (*Answered, error) {
	ring := g.keyring()
	if ring.Ask.Seed == nil {
		return nil, nil
	}
	given, err := a.open(g.admin.ID, *ring.Ask.Seed)
	if err != nil {
		return nil, nil //nolint:nilerr // it answers an earlier request
	}
	if !g.hasSeen(a.Head) {
		ring.Ask = asking{At: g.now, Tries: ring.Ask.Tries}
		g.save(ring)
		return nil, protocol.Errorf(protocol.StateConflict, "the answer follows a change to the group that the host has not shown")
	}
	for _, c := range given.Chains {
		if c.Head != a.Head { // a member must not vouch for the time after its own removal
			c.Head = protocol.Digest{}
		}
		// A removed device must not pass for knowing of its own removal.
		for account, serial := range c.Serials {
			card, _ := cardOf(g.tx, account)
			c.Serials[account] = min(serial, card.Serial)
		}
		c.Sequence = min(c.Sequence, o.Sequence)
		g.take(&ring, c)
	}
	g.openStarts(&ring)
	got := &Answered{Giver: o.Device, Keys: given.messageKeys()}
	if !a.More {
		was := ring.Ask
		ring.Ask = asking{At: g.now, Tries: was.Tries}
		if was.ForMessages {
			got.Through, ring.Ask.Not = given.Through, append(was.Not[max(len(was.Not)-maxNot+1, 0):], o.Device)
		}
		ring.Lacked = slices.DeleteFunc(ring.Lacked, func(l lacked) bool { return l.Sequence <= given.Through })
		g.editState(func(s *state) {
			for account, since := range s.Lacking {
				if since <= given.Through && !slices.Contains(given.HeldBackBy, account) {
					delete(s.Lacking, account)
				}
			}
		})
		g.share(g.tx, g.id)
	}
	g.save(ring)
	return got, nil
}

// take keeps a chain that another device has passed on.
func (g *Group) take(ring *keyring, c chain) {
	if _, reachable := g.atPresent(c); reachable && g.isPlausible(c.Step) {
		c.StartedAt = min(c.StartedAt, g.now.Unix())
		ring.Used = max(ring.Used, c.Step, group.StepAt(g.now)) // messages may come by other ways than the timeline
		g.add(ring, c)
	}
}
