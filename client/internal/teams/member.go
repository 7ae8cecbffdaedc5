package teams

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// entry records that the account has been brought into a room. That happens once in each
// membership of the team, so whoever goes out again stays out.
type entry struct {
	// Membership is one more than the sequence at which the account joined the team.
	Membership int64 `json:"membership"`
	// Invite and Personal are the listing's at the time.
	Invite   group.InviteID `json:"invite_id,omitzero"`
	Personal group.InviteID `json:"personal_invite_id,omitzero"`
	// Refused is set if the host did not take the application.
	Refused bool `json:"refused,omitzero"`
}

const entries = synced.Kind[entry]("team_room") // by team and room

func (r room) entryID() string { return string(r.Team) + " " + string(r.first()) }

func entryOf(tx *profile.Tx, r room) entry {
	last := r.Entry
	if shared := entries.Get(tx, r.entryID()); shared.Membership >= last.Membership {
		last = shared
	}
	if last.Membership > 0 {
		return last
	}
	team, _ := groups.Get(tx, r.Team)          // a failure of the store sticks to tx
	for _, former := range team.Chain.Former { // the user may have been in it before it moved, as another chat
		r.Team = former
		if earlier := entries.Get(tx, r.entryID()); earlier.Membership > last.Membership {
			last = earlier
		}
	}
	return last
}

// ticketFor returns an invite with which the user may apply to the room now, or none.
func (t *Teams) ticketFor(team groups.Group, r room, last entry) ticket {
	switch now := t.Now().Unix(); {
	case r.Closed:
	case now < r.Invite.ExpiresAt && (!r.Private || t.manages(team)):
		return r.Invite
	case now < r.Personal.ExpiresAt && r.Personal.ID != last.Personal:
		return r.Personal
	}
	return ticket{}
}

// enterIfDue applies to a room that the user has yet to be brought into.
func (t *Teams) enterIfDue(ctx context.Context, team groups.Group, r room, g groups.Group) error {
	last, err := profile.Read(t.Store, func(tx *profile.Tx) entry { return entryOf(tx, r) })
	pass := t.ticketFor(team, r, last)
	gone := g.Shown() == groups.Left || g.Membership == groups.Removed
	stranded := g.Shown() == groups.Pending && r.movedFrom(g)
	switch {
	case err != nil || g.Membership == groups.Closed && !r.movedFrom(g):
		return err
	case pass.ID == "" || r.outdated(g):
		return nil
	case stranded: // the application went to the old host
	case r.Personal.ID != "" && r.Personal.ID != last.Personal: // invited by name
	case last.Membership == 0 && gone: // word from the device that entered is still on its way
		return nil
	case last.Membership <= team.Chain.Members[t.Account].Start():
	case pass.ID == last.Invite || !last.Refused && !g.ApplicationLapsed():
		return nil
	}
	return t.enter(ctx, team, r, g, pass)
}

// outdated reports whether the stored group has gone on from the one that is listed.
func (r room) outdated(g groups.Group) bool {
	return g.ID != "" && g.WireID() != r.ID && !r.movedFrom(g)
}

func (t *Teams) enter(ctx context.Context, team groups.Group, r room, g groups.Group, pass ticket) (err error) {
	host := session.Target{ID: r.Host}
	switch {
	case r.Host == team.Host.ID: // which is known to be in reach at this address
		host = team.Host
	case r.Hint != nil:
		host = session.TargetOf(*r.Hint)
	}
	invite := group.InviteBody{ID: pass.ID, Group: r.ID, ExpiresAt: pass.ExpiresAt}
	switch {
	case !r.movedFrom(g):
		err = t.agent.Apply(ctx, host, r.Name, invite)
	case g.Membership != groups.Joined: // a member goes by a pointer
		err = t.agent.Rejoin(ctx, g.ID, host, r.Base, invite)
	}
	if err != nil && !lasting(err) {
		return err
	}
	return protocol.First(err, t.Store.Update(func(tx *profile.Tx) error {
		entries.Put(tx, t.values, r.entryID(), entry{team.Chain.Members[t.Account].Start() + 1, pass.ID, r.Personal.ID, err != nil})
		return nil
	}))
}

// withdraw takes the user out of a room of a team that they are no longer in.
func (t *Teams) withdraw(ctx context.Context, team, g groups.Group) (err error) {
	if g.Membership != groups.Pending && g.Membership != groups.Joined {
		return nil
	}
	if t.manages(g) { // the room may be the user's, and nobody can remove an owner
		err = t.administer(ctx, team.ID, g.ID)
		g, _ = t.get(g.ID)
	}
	switch now, _ := t.get(team.ID); {
	case now.Shown() != team.Shown(): // another device has joined again, which has a pass of its own
		return nil
	case err != nil && (!lasting(err) || g.Chain.Owner == t.Account):
		return err
	case g.Membership == groups.Joined && g.Chain.Owner == t.Account && len(g.Chain.Absent()) > 0: // its heir has yet to follow it
		return nil
	case team.Shown() == groups.Left && g.Membership == groups.Joined:
		return t.groups.Leave(ctx, g.ID)
	}
	return t.agent.Drop(ctx, g.ID, "you are no longer in the team "+team.Name())
}

// hold is why nothing is sealed for a room, or "", while the two chains have these heads.
type hold struct {
	team, room protocol.Digest
	reason     string
}

// Hold keeps what the user writes from somebody who has left the team, until an administrator has removed them.
func (o overseer) Hold(ctx context.Context, g groups.Group) (string, error) {
	r, isRoom, err := o.roomFor(g)
	if !isRoom {
		return "", err
	}
	team, err := o.agent.ReadOnce(ctx, r.Team)
	switch {
	case fault.CodeOf(err) == fault.NotFound && team.ID == "":
		return "", nil
	case err != nil:
		return "", err
	case team.Membership == groups.Closed:
		return "the team is closed", nil
	case team.Shown() != groups.Joined:
		return "you are no longer in the team", nil
	}
	o.mu.Lock()
	h := o.holds[g.ID]
	o.mu.Unlock()
	if h.team == team.Chain.Head && h.room == g.Chain.Head {
		return h.reason, nil
	}
	h = hold{team: team.Chain.Head, room: g.Chain.Head}
	for account := range g.Chain.Members {
		if name, was := team.Known[account]; was && team.Chain.Belonging(account).Role == "" {
			name, err = profile.Read(o.Store, func(tx *profile.Tx) string { return contacts.NameOf(tx, account, name) })
			h.reason = name + " is no longer in the team; waiting for an administrator to remove them from this room"
			break
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holds[g.ID] = h
	return h.reason, err
}

// releaseHold has what is held in a room tried again.
func (t *Teams) releaseHold(id group.ID) {
	t.mu.Lock()
	held := t.holds[id].reason != ""
	t.mu.Unlock()
	if held {
		t.Outbox.Wake()
	}
}

func (t *Teams) roomFor(g groups.Group) (r room, ok bool, err error) {
	if g.Chain.Settings.RoomOf == "" {
		return r, false, nil
	}
	err = t.Store.View(func(tx *profile.Tx) error {
		r, ok = roomFor(tx, &g)
		return nil
	})
	return r, ok, err
}
