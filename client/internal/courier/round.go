package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/members"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// atOnce is how many members are written to at a time.
const atOnce = 16

// errand is all that one absent member is owed.
type errand struct {
	schedule
	to     protocol.AccountID
	groups []groups.Group
	ways   []contacts.Way
	// contact is set if they may be sent a message to read, and follows if their client needs none.
	contact, follows bool
	// changed is set once the schedule is to be stored.
	changed bool
}

// plan is the work of one round.
type plan struct {
	due []*errand
	// waiting are not due yet, and have no stored schedule.
	waiting []*errand
	// done are the keys of the schedules of those who are no longer absent.
	done []profile.Key
	next time.Time
}

func (p *plan) wakeAt(t time.Time) {
	if p.next.IsZero() || t.Before(p.next) {
		p.next = t
	}
}

// signedHere reports whether this device has made a group's present pointer.
func (c *Courier) signedHere(r groups.Record) bool {
	return r.Pointer != nil && r.Pointer.Group == r.Successor && r.Pointer.Signer.ID(c.Network) == c.DeviceID
}

// absentees returns who has yet to follow which of the groups that this device answers for: those
// that it has moved and, as another device may be lost, on the first device all that the user owns.
func (c *Courier) absentees(tx *profile.Tx, all []groups.Record) map[protocol.AccountID][]groups.Group {
	absent := map[protocol.AccountID][]groups.Group{}
	for _, r := range all {
		if r.Successor == "" || r.Following != nil || !c.signedHere(r) && !c.First() {
			continue
		}
		g, _ := groups.Get(tx, r.ID) // which was just listed
		if role := g.Chain.Members[c.Account].Role; role != group.RoleOwner && (!role.Manages() || !c.signedHere(r)) {
			continue
		}
		for _, account := range g.Chain.Absent() {
			absent[account] = append(absent[account], g)
		}
	}
	return absent
}

// plan finds who is due. With retry, so is everybody whom the last try did not reach.
func (c *Courier) plan(tx *profile.Tx, retry bool) (p plan) {
	all, now, owed := groups.Memberships(tx), c.Now(), map[string]bool{}
	for account, list := range c.absentees(tx, all) {
		first, ids := now.Add(firstRepeat), []group.ID{} // the device that has moved it goes first
		for _, g := range list {
			ids = append(ids, g.Successor)
			if c.signedHere(g.Record) {
				first = now
			}
		}
		key := tx.Blind(string(account))
		stored, _ := schedules.Get(tx, key)
		owed[string(key)] = true
		e := &errand{schedule: stored.about(ids, first), to: account, groups: list}
		e.changed = !slices.Equal(e.Groups, stored.Groups)
		if e.Failures > 0 || !e.Due.After(now) {
			c.address(tx, all, e)
		}
		if !e.Due.After(now) || e.Failures > 0 && (retry || e.Relays != c.relays(e)) {
			p.due = append(p.due, e)
			continue
		}
		p.wakeAt(e.Due)
		if e.changed {
			p.waiting = append(p.waiting, e)
		}
	}
	for key := range schedules.Scan(tx, profile.Range{}) {
		if !owed[string(key)] {
			p.done = append(p.done, slices.Clone(key))
		}
	}
	return p
}

// address finds the ways to a member: as a contact, and by the newest card for each relay.
func (c *Courier) address(tx *profile.Tx, all []groups.Record, e *errand) {
	person := contacts.Get(tx, e.to)
	if relay, grant := contacts.Mailbox(tx, e.to); person.Agreed() && !grant.IsZero() {
		e.ways, e.contact = []contacts.Way{{Authorization: protocol.Authorization{Grant: grant}, Relay: relay}}, !person.Blocked
	}
	cards := c.members.Addresses(tx, all, e.to)
	slices.SortFunc(cards, func(a, b members.Address) int {
		return cmp.Compare(b.Invite.Invite.ExpiresAt, a.Invite.Invite.ExpiresAt)
	})
	tried := map[protocol.RelayID]bool{}
	for _, card := range cards {
		e.follows = e.follows || card.Follows
		if relay := card.Relay.Key.RelayID(); !tried[relay] {
			tried[relay] = true
			e.ways = append(e.ways, contacts.Way{Authorization: protocol.Authorization{Invite: card.Invite.Invite}, Relay: &card.Relay.RelayHint})
		}
	}
}

// relays names the user's home and the member's. A change of either is worth another try at once.
func (c *Courier) relays(e *errand) string {
	names := []string{string(c.HomeID())}
	for _, way := range e.ways {
		names = append(names, string(relayOf(way)))
	}
	return strings.Join(names, " ")
}

// round writes to all who are due, and returns how long it is until the next one is. A member who
// cannot be reached is no error.
func (c *Courier) round(ctx context.Context, retry bool) (time.Duration, error) {
	if err := c.turn.Take(ctx); err != nil {
		return 0, err
	}
	defer c.turn.Release()
	p, err := profile.Read(c.Store, func(tx *profile.Tx) plan { return c.plan(tx, retry) })
	if err != nil {
		return 0, err
	}
	err = c.runErrands(ctx, p.due)
	changed := slices.DeleteFunc(slices.Concat(p.due, p.waiting), func(e *errand) bool { return !e.changed })
	if len(changed)+len(p.done) > 0 {
		err = errors.Join(err, c.Store.Update(func(tx *profile.Tx) error {
			c.report(tx, changed)
			for _, e := range changed {
				schedules.Put(tx, tx.Blind(string(e.to)), e.schedule)
				p.wakeAt(e.Due)
			}
			for _, key := range p.done {
				schedules.Delete(tx, key)
			}
			return nil
		}))
	}
	if p.next.IsZero() {
		return wake.Forever, err
	}
	return min(p.next.Sub(c.Now()), time.Hour), err // timers stand still while the computer sleeps
}

// runErrands leaves the schedule of a member as it is if the fault lies on the user's side.
func (c *Courier) runErrands(ctx context.Context, due []*errand) error {
	if len(due) == 0 {
		return nil
	}
	timed, cancel := context.WithTimeout(ctx, relayPatience)
	defer cancel()
	home, err := c.HomeConn(timed)
	if err != nil {
		return err
	}
	post := &post{Courier: c, home: home}
	letters, err := c.letters(ctx, due)
	var workers errgroup.Group
	workers.SetLimit(atOnce)
	for _, e := range due {
		workers.Go(func() error { return post.run(ctx, e, letters) })
	}
	return errors.Join(err, workers.Wait())
}

// letters returns what is said of each group, by chat. One whose host fails is left out.
func (c *Courier) letters(ctx context.Context, due []*errand) (_ map[group.ID]letter, failure error) {
	names := map[group.ID]string{}
	for _, e := range due {
		for _, g := range e.groups {
			names[g.ID] = g.Name()
		}
	}
	letters := map[group.ID]letter{}
	for id, name := range names {
		var l letter
		var err error
		l.pointer, err = c.mover.Pointer(ctx, id)
		if err == nil {
			l.text, err = c.mover.PlainPointer(name, l.pointer)
		}
		if err == nil {
			letters[id] = l
		}
		failure = cmp.Or(failure, err)
	}
	return letters, failure
}

// report names, once in each group's chat, those who may not have heard of its move. A room leaves that to its team.
func (c *Courier) report(tx *profile.Tx, errands []*errand) {
	names, present := map[group.ID][]string{}, map[group.ID]groups.Group{}
	for _, e := range errands {
		understood := e.contact || e.follows
		if e.Failures == 0 && (e.Sent == 0 || understood && e.Sent < unheeded) {
			continue
		}
		var reported []group.ID
		for _, was := range e.groups {
			if _, read := present[was.ID]; !read {
				present[was.ID], _ = groups.Get(tx, was.ID) // they may have come meanwhile
			}
			g := present[was.ID]
			withTeam := slices.ContainsFunc(e.groups, func(team groups.Group) bool { return team.Successor == g.Chain.Settings.RoomOf })
			if !withTeam && !slices.Contains(e.Reported, was.Successor) && slices.Contains(g.Chain.Absent(), e.to) {
				names[g.ID] = append(names[g.ID], contacts.NameOf(tx, e.to, g.Known[e.to]))
			}
			reported = append(reported, was.Successor)
		}
		e.Reported = reported
	}
	for _, id := range slices.Sorted(maps.Keys(names)) {
		text := "Godwit could not reach " + inWords(names[id]) + " with the group's new address. It keeps trying; `godwit group move-link` prints a link that you can pass on."
		history.AddNotice(tx, string(id), history.NoticeEvent, text, c.Now())
	}
}

func inWords(names []string) string {
	const most = 20
	slices.Sort(names)
	if len(names) > most {
		names = append(names[:most-1:most-1], fmt.Sprint(len(names)-most+1, " others"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
