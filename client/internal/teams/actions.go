package teams

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// This file has what the user asks for.

const goesOn = "do not repeat it; it goes on whenever an administrator's Godwit is online"

// Team returns the team with this ID, or the team of the room with it.
func Team(tx *profile.Tx, id group.ID) (groups.Group, error) {
	g, err := groups.Get(tx, id)
	if err != nil || g.Chain.Settings.Team {
		return g, err
	}
	if team, _ := Of(tx, g); team != "" {
		return groups.Get(tx, team)
	}
	return g, fault.New(fault.NotAllowed, "%s is not a team", g.Name()).Try("a group is a team only if it was created as one")
}

func (t *Teams) team(id group.ID) (groups.Group, error) {
	return core.View(t.Store, func(tx *profile.Tx) (groups.Group, error) { return Team(tx, id) })
}

// Abilities adds what the user can do with a group because it is a team, or a team's room.
func (t *Teams) Abilities(tx *profile.Tx, g groups.Group, can ability.Set) ability.Set {
	if s := g.Chain.Settings; s.Team || s.RoomOf != "" {
		team, err := Team(tx, g.ID)
		can.Add(ability.AddRoom, err == nil && t.manages(team) && team.Paused == "")
	}
	return can
}

// AbilitiesOver takes from what the user can do to a group's member all that a room leaves to its team.
func AbilitiesOver(tx *profile.Tx, g groups.Group, can ability.Set) ability.Set {
	return slices.DeleteFunc(can, func(a ability.Ability) bool {
		if !setsRoles(groups.Verb(a)) {
			return false
		}
		_, isRoom := roomFor(tx, &g)
		return isRoom
	})
}

func setsRoles(verb groups.Verb) bool {
	return verb == groups.Promote || verb == groups.Demote || verb == groups.Transfer
}

// Room is one of a team's rooms, as the user is shown it.
type Room struct {
	ID                group.ID
	Name, Description string
	Private           bool
	// Group is the zero value if the room is not stored here.
	Group groups.Group
}

// Rooms lists by name the rooms that the user may know of, and that are not closed.
func (t *Teams) Rooms(tx *profile.Tx, id group.ID) (list []Room, err error) {
	team, err := Team(tx, id)
	if err != nil {
		return nil, err
	}
	for _, r := range roomsOf(tx, team.ID) {
		g, _ := groups.Get(tx, r.Chat) // a failure of the store sticks to tx
		offered := r.Invite.ID != "" && (!r.Private || t.manages(team))
		if r.Closed || g.Membership == groups.Closed && !r.movedFrom(g) || !r.fits(tx, &g) || g.ID == "" && !offered {
			continue
		}
		if g.Membership == groups.Joined {
			r.Name, r.Description = g.Chain.Name, g.Chain.Description
		}
		list = append(list, Room{r.Chat, r.Name, r.Description, r.Private, g})
	}
	slices.SortFunc(list, func(a, b Room) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.ID, b.ID))
	})
	return list, nil
}

// current returns a team that the user is in, as its host has it now.
func (t *Teams) current(ctx context.Context, id group.ID) (groups.Group, error) {
	team, err := t.team(id)
	if err == nil {
		t.Pool.Retry()
		team, err = t.agent.Read(ctx, team.ID)
	}
	if err == nil && (team.Shown() != groups.Joined || team.Following != nil) {
		err = fault.New(fault.Refused, "%s: %s", team.Name(), team.Note())
	}
	return team, err
}

// NewRoom describes a room to be made.
type NewRoom struct {
	group.Create
	Team     group.ID
	Settings group.Settings
	// TeamHistory takes the team's setting for the room's.
	TeamHistory bool
	// Host is where it is made. If TeamHost is set, that is only where the team's host refuses.
	Host     session.Target
	TeamHost bool
}

// Create makes a room, and lists it.
func (t *Teams) Create(ctx context.Context, n NewRoom) (groups.Group, error) {
	team, err := t.current(ctx, n.Team)
	if err == nil && !t.manages(team) {
		err = fault.New(fault.Refused, "only the team's owner and administrators can add rooms")
	}
	if err != nil {
		return groups.Group{}, err
	}
	n.Team, n.Settings.RoomOf = team.ID, team.WireID()
	if n.TeamHistory {
		n.Settings.History = team.Chain.Settings.History
	}
	n.Addition = group.Add(n.Settings)
	host := n.Host
	if n.TeamHost {
		host = team.Host
	}
	g, err := t.createOn(ctx, host, n)
	if host.ID != n.Host.ID && protocol.ReasonOf(err) == protocol.ReasonNotHome {
		g, err = t.createOn(ctx, n.Host, n)
	}
	if err != nil {
		return g, err
	}
	if err := t.settle(ctx, team.ID, func(r room) bool { return r.Chat == g.ID }, false); err != nil {
		return g, fault.New(fault.Unfinished, "the room has been created, but the team has not been told yet: %s", session.Explain(err)).
			Try("do not repeat it; it goes on whenever Godwit is online")
	}
	return g, nil
}

// createOn stores the room before its group, so that no kill leaves a group that is never listed.
func (t *Teams) createOn(ctx context.Context, host session.Target, n NewRoom) (groups.Group, error) {
	team, id := n.Team, group.DeriveID(t.Network, t.Account, host.ID, n.Nonce)
	if err := t.Store.Update(func(tx *profile.Tx) error {
		t.merge(tx, team, listing{ID: id, Host: host.ID, Name: n.Name, Description: n.Description}, n.Settings.Private, 0)
		return nil
	}); err != nil {
		return groups.Group{}, err
	}
	g, err := t.groups.Create(ctx, host, n.Create)
	return g, protocol.First(err, t.Store.Update(func(tx *profile.Tx) error {
		if groups.Peek(tx, id).ID == "" {
			rooms.Delete(tx, roomKey(tx, team, id))
		}
		return nil
	}))
}

// Join applies to one of a team's rooms.
func (t *Teams) Join(ctx context.Context, teamID, id group.ID) error {
	team, err := t.current(ctx, teamID)
	if err != nil {
		return err
	}
	var r room
	var last entry
	var fits bool
	var g groups.Group
	if err := t.Store.View(func(tx *profile.Tx) error {
		g, _ = groups.Get(tx, id)
		r, _ = findRoom(tx, team.ID, listing{ID: id, Former: g.Chain.Former})
		g, _ = groups.Get(tx, r.Chat)
		last, fits = entryOf(tx, r), r.fits(tx, &g)
		return nil
	}); err != nil {
		return err
	}
	pass := t.ticketFor(team, r, last)
	switch {
	case r.ID == "" || !fits:
		return fault.New(fault.NotFound, "%s has no such room", team.Name())
	case pass.ID != "" && !r.outdated(g):
		return t.enter(ctx, team, r, g, pass)
	case g.Shown() == groups.Joined || g.Shown() == groups.Pending:
		return nil
	case r.Closed:
		return fault.New(fault.Refused, "this room is closed")
	case r.Private && !t.manages(team):
		return fault.New(fault.Refused, "this room is private").Try("ask one of the team's administrators to invite you")
	}
	return fault.New(fault.Refused, "this room's invite has expired").Try("try again once one of the team's administrators has been online")
}

// Invite makes an invite to any group. One to a room, by an administrator for a member of the team,
// travels inside the team, and brings that member in.
func (t *Teams) Invite(ctx context.Context, id group.ID, o groups.InviteOptions) (made groups.Invite, err error) {
	g, _ := t.get(id) // what is wrong with it is said below
	r, isRoom, _ := t.roomFor(g)
	if !isRoom || o.Contact == "" {
		return t.groups.Invite(ctx, id, o)
	}
	team, err := t.current(ctx, r.Team)
	switch {
	case err != nil:
		return made, err
	case team.Chain.Belonging(o.Contact).Role == "":
		return made, fault.New(fault.Refused, "that account is not in the team %s", team.Name()).Try("invite them to the team first")
	case team.Chain.Members[o.Contact].Role == "": // nothing can be sealed to one who has yet to follow the team
		return t.groups.Invite(ctx, id, o)
	case !t.manages(team) || o.Admit || o.Approve || o.MaxUses > 1 || o.MaxUses < 0 || o.Life != 0 && o.Life < time.Second:
		return t.groups.Invite(ctx, id, o)
	}
	made, err = t.agent.Invite(ctx, id, o)
	if err != nil {
		return made, err
	}
	l, err := t.describe(r, g)
	l.Invite, l.Personal, l.Open = ticket{}, ticketOf(made.Invite), !r.Private
	sealed, sealErr := seal(t.Network, team.Chain, roomList{[]listing{l}}, []protocol.AccountID{o.Contact})
	content, typeErr := protocol.Typed(typeSealedRooms, sealed)
	if err := protocol.First(err, sealErr, typeErr); err != nil {
		return made, err
	}
	err = t.Store.Update(func(tx *profile.Tx) error { // unlike a list, it is the user's to wait for
		made.Sent = t.Outbox.Add(tx, outbox.Entry{Chat: string(team.ID), Kind: history.Group, Purpose: "invitation to " + l.Name, Content: content})
		return nil
	})
	return made, err
}

// Revoked replaces a room's listed invite, if that is the one that the user has just revoked.
func (t *Teams) Revoked(ctx context.Context, id group.ID) error {
	g, _ := t.get(id) // it was there just now
	r, isRoom, err := t.roomFor(g)
	if !isRoom || !t.manages(g) || g.WireID() != r.ID {
		return err
	}
	working, err := t.groups.Invites(ctx, id)
	if err != nil || slices.ContainsFunc(working, func(i groups.Invite) bool { return i.Invite.ID == r.Invite.ID }) {
		return err
	}
	r.Invite.ExpiresAt = r.Invite.CreatedAt - 1
	if err := t.Store.Update(func(tx *profile.Tx) error {
		t.merge(tx, r.Team, r.listing, r.Private, 0)
		return nil
	}); err != nil {
		return err
	}
	t.Follow(ctx, id)
	return nil
}

// Manage does something to one account of any group. In a team it then does the same in the rooms.
func (t *Teams) Manage(ctx context.Context, id group.ID, verb groups.Verb, who protocol.AccountID) error {
	g, _ := t.get(id) // what is wrong with it is said below
	if _, isRoom, _ := t.roomFor(g); isRoom && setsRoles(verb) {
		return fault.New(fault.NotAllowed, "roles in a room follow those in its team").Try("change the role in the team")
	}
	err := t.groups.Manage(ctx, id, verb, who)
	if !g.Chain.Settings.Team || err != nil && fault.CodeOf(err) != fault.Unfinished {
		return err
	}
	if verb != groups.Remove && verb != groups.Ban {
		t.Follow(ctx, id)
		return err
	}
	failure := t.settle(ctx, id, func(room) bool { return true }, true)
	names, readErr := t.roomsWhere(id, func(r Room) bool { return r.Group.Shown() != groups.Joined || r.Group.Chain.Belonging(who).Role != "" })
	switch {
	case names != "":
		return fault.New(fault.Unfinished, "they are out of the team, but may still be in %s", names).Try(goesOn)
	case failure != nil:
		return fault.New(fault.Unfinished, "they are out of the team, but not all of its rooms are done: %s", session.Explain(failure)).Try(goesOn)
	}
	return protocol.First(err, readErr)
}

// Leave leaves any group, and a team with its rooms.
func (t *Teams) Leave(ctx context.Context, id group.ID) error {
	err := t.groups.Leave(ctx, id)
	if err == nil {
		t.Follow(ctx, id)
	}
	return err
}

// Close ends any group for good, and a team with its rooms.
func (t *Teams) Close(ctx context.Context, id group.ID) error {
	if err := t.groups.End(ctx, id); err != nil {
		return err
	}
	t.Follow(ctx, id)
	if g, err := t.get(id); !g.Chain.Settings.Team {
		return err
	}
	names, err := t.roomsWhere(id, func(Room) bool { return true })
	if names != "" {
		return fault.New(fault.Unfinished, "the team is closed, but not yet %s", names).Try(goesOn)
	}
	return err
}

// roomsWhere names the rooms that pass a test.
func (t *Teams) roomsWhere(team group.ID, test func(Room) bool) (string, error) {
	return core.View(t.Store, func(tx *profile.Tx) (string, error) {
		list, err := t.Rooms(tx, team)
		var names []string
		for _, r := range list {
			if test(r) {
				names = append(names, r.Name)
			}
		}
		return strings.Join(names, ", "), err
	})
}

// Follow does at once what follows from the user's change to a team or a room, as the process may
// be about to end. What fails is left to later passes. For any other group it does nothing.
func (t *Teams) Follow(ctx context.Context, id group.ID) {
	if team, err := t.team(id); err == nil {
		_ = t.settle(ctx, team.ID, func(r room) bool { return r.Team == id || r.Chat == id }, false)
	}
}

// settle makes a pass, and gives the team's lists of rooms a moment to go out.
func (t *Teams) settle(ctx context.Context, team group.ID, chosen func(room) bool, thorough bool) error {
	t.Pool.Retry()
	result := t.pass(ctx, team, chosen, thorough)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = t.Committed.Until(ctx, func() (bool, error) { // the outbox keeps what is slower
		return profile.Read(t.Store, func(tx *profile.Tx) bool {
			return !slices.ContainsFunc(outbox.Unsent(tx, string(team)), func(e outbox.Entry) bool { return e.Purpose == purpose })
		})
	})
	return result.err
}
