// Package courier takes a group's pointer to the accounts of the members who have yet to follow a
// move, and takes in the pointers that come to the user's.
//
// It goes past the outbox and the contact list: most members are strangers, who are reached by their
// cards and stay strangers. Nothing is queued, as who is owed a pointer follows from the groups'
// chains. All that is stored is when each of them is written to next.
package courier

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/members"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// settle is how long no group must have moved before pointers go out unasked, so that those of a
// team's rooms go together. It also keeps a stream of commits from costing a look at the groups each.
const settle = 3 * time.Second

// Courier is this feature, for one profile.
type Courier struct {
	*core.Core
	mover    *groups.Mover
	members  *members.Members
	resolver *contacts.Resolver
	// turn is held during a round.
	turn wake.Turn
	// removed holds the IDs of the devices that a lookup has just found missing from their accounts.
	removed sync.Map
}

// New registers with the inbox, which must have its handler for direct messages. It starts nothing.
func New(parts *core.Core, people *contacts.Contacts, cards *members.Members, mover *groups.Mover) *Courier {
	c := &Courier{Core: parts, mover: mover, members: cards, resolver: people.Resolver}
	handle := people.Gate.RefuseRemoved(c.onPointers)
	c.Inbox.Handle(typePointers, handle)
	c.Inbox.Intercept(protocol.TypeDirectMessage, pointersField, handle)
	return c
}

// Run sends pointers whenever they are due, until ctx ends.
func (c *Courier) Run(ctx context.Context) {
	var settled []group.ID
	for failures := 0; ; {
		changed := c.Committed.C()
		moved, err := profile.Read(c.Store, successors)
		if !slices.Equal(moved, settled) {
			settled = moved
		} else {
			wait := wake.Forever
			if err == nil && len(moved) > 0 {
				wait, err = c.round(ctx, false)
			}
			failures++
			if err == nil {
				failures = 0
			} else if ctx.Err() == nil {
				c.Log.Warn("members have yet to be told of a move", "error", session.Explain(err))
				wait, changed = wake.Backoff(failures), nil
			}
			wake.Sleep(ctx, wait, changed)
		}
		if !wake.Sleep(ctx, settle, nil) {
			return
		}
	}
}

// successors lists the present IDs of the groups that have moved.
func successors(tx *profile.Tx) (list []group.ID) {
	for _, r := range groups.Memberships(tx) {
		if r.Successor != "" {
			list = append(list, r.Successor)
		}
	}
	return list
}

// Sync sends once what is due. A failure holds up nothing else.
func (c *Courier) Sync(ctx context.Context) error {
	_, _ = c.round(ctx, false) // the next round makes up for it
	return ctx.Err()
}

// Deliver hands the pointers of the user's moves to the home relay, for all who can be reached. The
// groups' chats name those who cannot.
func (c *Courier) Deliver(ctx context.Context) error {
	if _, err := c.round(ctx, true); err != nil {
		return fault.New(fault.Unfinished, "the group has moved, but not all of its members have been told: %s", session.Explain(session.Fault(err))).
			Try("it goes on whenever Godwit is online and reaches your home relay")
	}
	return nil
}

// Finish sends, on closing, the pointers that have had no try yet. A group may have moved along
// with the account, or by itself, just before the command ends.
func (c *Courier) Finish(ctx context.Context) {
	untried, _ := profile.Read(c.Store, func(tx *profile.Tx) bool {
		return slices.ContainsFunc(c.plan(tx, false).due, func(e *errand) bool { return e.Sent+e.Failures == 0 })
	})
	if untried && c.Pool.State(c.HomeID()).Err == nil {
		timed, cancel := context.WithTimeout(ctx, relayPatience)
		defer cancel()
		_, _ = c.round(timed, false) // or the next run does
	}
}
