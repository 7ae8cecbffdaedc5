// Package teams keeps a team's rooms in step with the team.
//
// A room is an ordinary group that a team's administrator has listed inside the team's encryption.
// Members' clients apply to what is listed, and administrators' clients approve, remove and set
// roles by the team's roster. What is left to do always follows from the stored chains and lists,
// so it is found again after a kill, and by any other administrator.
package teams

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// atOnce is how many rooms are worked on at the same time.
	atOnce = 8
	// roundPause is how often every room is looked at though nothing has changed, as invites age.
	roundPause = time.Hour
)

// Teams is one profile's teams.
type Teams struct {
	*core.Core
	// Mover is how any group is moved.
	Mover *Mover

	groups *groups.Groups
	agent  groups.Agent
	values *synced.Map

	// turn is held during a pass.
	turn    wake.Turn
	changed wake.Signal

	mu sync.Mutex
	// due holds the teams and rooms that have changed since their last pass.
	due map[group.ID]bool
	// holds has the last answer of [overseer.Hold] for each room.
	holds map[group.ID]hold
}

// New puts the groups under the teams' oversight. It starts nothing.
func New(c *core.Core, g *groups.Groups, mover *groups.Mover, values *synced.Map) *Teams {
	t := &Teams{Core: c, groups: g, values: values, due: map[group.ID]bool{}, holds: map[group.ID]hold{}}
	t.Mover = &Mover{teams: t, groups: mover}
	t.agent = groups.NewAgent(g, overseer{t})
	g.Observers.HandleUnlocked(typeRooms, t.onRooms)
	g.Observers.HandleUnlocked(typeSealedRooms, t.onSealedRooms)
	g.Observers.OnOperation(t.onOperation)
	c.Outbox.Observe(onSendState)
	return t
}

// touch has a room, or a team with all its rooms, looked at once tx has committed.
func (t *Teams) touch(tx *profile.Tx, id group.ID) {
	tx.OnCommit(func() {
		t.addDue(map[group.ID]bool{id: true})
		t.changed.Fire()
	})
}

func (t *Teams) addDue(ids map[group.ID]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.due, ids)
}

func (t *Teams) takeDue() map[group.ID]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	due := t.due
	t.due = map[group.ID]bool{}
	return due
}

// Run keeps the rooms in step until ctx ends.
func (t *Teams) Run(ctx context.Context) {
	var nextRound time.Time
	for failures := 0; ctx.Err() == nil; {
		changed, due, round := t.changed.C(), t.takeDue(), !time.Now().Before(nextRound)
		if round {
			nextRound = time.Now().Add(roundPause)
		}
		again, err := t.passOver(ctx, func(r room) bool { return round || due[r.Team] || due[r.Chat] })
		wait := time.Until(nextRound)
		if err != nil || len(again) > 0 {
			failures++
			wait = wake.Backoff(failures)
			t.addDue(again)
		} else {
			failures = 0
		}
		if err != nil {
			nextRound = time.Time{}
		}
		wake.Sleep(ctx, wait, changed)
	}
}

// Sync does once what is due in every room. A host that fails holds up no other.
func (t *Teams) Sync(ctx context.Context) error {
	_, err := t.passOver(ctx, func(room) bool { return true })
	return errors.Join(err, ctx.Err())
}

// passOver makes a pass over the chosen rooms, and returns the teams that need another soon.
func (t *Teams) passOver(ctx context.Context, chosen func(room) bool) (again map[group.ID]bool, err error) {
	all, err := profile.Read(t.Store, allRooms)
	teams := map[group.ID]bool{}
	for _, r := range all {
		teams[r.Team] = teams[r.Team] || chosen(r)
	}
	again = map[group.ID]bool{}
	for team, isChosen := range teams {
		if !isChosen {
			continue
		}
		unmoved := t.Mover.resume(ctx, team)
		result := t.pass(ctx, team, chosen, false)
		result.add(unmoved)
		if result.err != nil && ctx.Err() == nil {
			t.Log.Info("a team's rooms are not in step yet", "error", session.Explain(result.err))
		}
		if result.again {
			again[team] = true
		}
	}
	return again, err
}

// outcome is how a pass has ended.
type outcome struct {
	err error
	// again is set if waiting a little may be all that is needed.
	again bool
}

func (o *outcome) add(err error) {
	if o.err == nil {
		o.err = err
	}
	o.again = o.again || err != nil && !lasting(err)
}

func lasting(err error) bool {
	code := fault.CodeOf(err)
	return session.Lasting(err) || code == fault.Refused || code == fault.NotAllowed || code == fault.NotFound
}

// pass does what is due in the chosen rooms of a team. If thorough, it asks their hosts even where
// nothing seems to be.
func (t *Teams) pass(ctx context.Context, id group.ID, chosen func(room) bool, thorough bool) (result outcome) {
	if err := t.turn.Take(ctx); err != nil {
		return outcome{err: err, again: true}
	}
	defer t.turn.Release()
	team, err := t.agent.ReadOnce(ctx, id)
	if team.ID == "" && fault.CodeOf(err) == fault.NotFound {
		err = t.Store.Update(func(tx *profile.Tx) error { return t.forget(tx, id) })
	}
	var list []room
	if err == nil && team.Following == nil {
		list, err = t.roomsOf(id)
	}
	result.add(err)
	var mu sync.Mutex
	var working errgroup.Group
	working.SetLimit(atOnce)
	changes := map[group.ID]listing{}
	for _, r := range list {
		if !chosen(r) {
			continue
		}
		working.Go(func() error {
			change, err := t.tend(ctx, team, r, thorough)
			mu.Lock()
			defer mu.Unlock()
			if change != nil {
				changes[r.first()] = *change
			}
			result.add(err)
			return nil
		})
	}
	_ = working.Wait() // the errors are in result
	if err == nil && t.manages(team) {
		result.add(t.post(team, list, changes, &result))
	}
	return result
}

// tend does what is due in one room, and returns its listing if that has to change.
func (t *Teams) tend(ctx context.Context, team groups.Group, r room, thorough bool) (*listing, error) {
	g, fits, err := t.groupOf(r)
	switch {
	case err != nil || !fits:
		return nil, err
	case team.Shown() != groups.Joined && team.Membership != groups.Closed:
		return nil, t.withdraw(ctx, team, g)
	case team.Membership == groups.Joined:
		err = t.enterIfDue(ctx, team, r, g)
	}
	if t.manages(g) && (thorough || nextAction(team, g, t.Account) != nil) {
		err = errors.Join(err, t.administer(ctx, team.ID, r.Chat))
		g, _ = t.get(r.Chat)
	}
	t.releaseHold(r.Chat)
	if !t.manages(team) {
		return nil, err
	}
	change, renewErr := t.revise(ctx, r, g)
	return change, errors.Join(err, renewErr)
}

// get returns a stored group, or the zero value.
func (t *Teams) get(id group.ID) (groups.Group, error) {
	return profile.Read(t.Store, func(tx *profile.Tx) groups.Group {
		g, _ := groups.Get(tx, id) // a failure of the store sticks to tx
		return g
	})
}

func (t *Teams) manages(g groups.Group) bool {
	return g.Shown() == groups.Joined && g.Following == nil && g.Chain.Members[t.Account].Role.Manages()
}

// forget drops the list of a team that the user has forgotten. Its rooms become ordinary groups.
func (t *Teams) forget(tx *profile.Tx, team group.ID) error {
	for _, r := range roomsOf(tx, team) {
		rooms.Delete(tx, r.key(tx))
		t.agent.Redraw(tx, r.Chat)
	}
	declined.Delete(tx, tx.Blind(string(team)))
	news.Delete(tx, tx.Blind(string(team)))
	return nil
}

// overseer is how groups consult the teams.
type overseer struct{ *Teams }

func (o overseer) Look(tx *profile.Tx, g *groups.Group, look *history.Look) {
	look.IsTeam = g.Chain.Settings.Team
	if r, ok := roomFor(tx, g); ok {
		look.Team = string(r.Team)
		if g.Title == "" && !g.Chain.Exists() { // another device has applied
			look.Name, look.FirstName = r.Name, r.Name
		}
	}
}

func (o overseer) Changed(tx *profile.Tx, g *groups.Group) {
	if s := g.Chain.Settings; s.Team || s.RoomOf != "" || !g.Chain.Exists() {
		o.touch(tx, g.ID)
	}
	if g.Following != nil && g.Chain.Settings.RoomOf != "" {
		if r, ok := roomFor(tx, g); ok {
			r.Followed = true
			r.save(tx)
		}
	}
	if g.Chain.Settings.Team && g.Chain.Base > 0 { // a room may have named the team by an ID that is known only now
		for _, r := range roomsOf(tx, g.ID) {
			if chat, ok := history.GetChat(tx, string(r.Chat)); ok && chat.Team == "" && r.Chat != g.ID {
				o.agent.Redraw(tx, r.Chat)
			}
		}
	}
}
