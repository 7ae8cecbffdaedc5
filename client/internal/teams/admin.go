package teams

import (
	"cmp"
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Screen decides on a room's applicants by the team's roster, which is read after they were listed.
func (o overseer) Screen(ctx context.Context, g groups.Group) (func(protocol.AccountID, group.Invite) groups.Verdict, error) {
	r, isRoom, err := o.roomFor(g)
	if !isRoom {
		return nil, err
	}
	team, err := o.agent.Read(ctx, r.Team)
	if err == nil && team.Membership != groups.Joined && team.Membership != groups.Closed {
		err = fault.New(fault.Refused, "you are no longer in this room's team")
	}
	if err == nil && !isCurrent(team, g) {
		err = fault.New(fault.Unfinished, "this room's team has moved, and you have yet to follow it")
	}
	return func(account protocol.AccountID, invite group.Invite) groups.Verdict {
		member := team.Chain.Belonging(account)
		switch {
		case member.Role == "" || team.Membership == groups.Closed:
			return groups.TurnDown
		case invite.RawMove != nil: // which is only for those who were in the room
		case !g.Chain.Settings.Private || member.Role.Manages() || invite.Invitee == account && team.Chain.Belonging(invite.Inviter).Role.Manages():
			return groups.LetIn
		}
		return groups.AskUser
	}, err
}

// isCurrent reports false if the team is known to go on at a host where the user has not read it, so that its roster is stale.
func isCurrent(team, g groups.Group) bool {
	return team.Following == nil && (team.Offered == nil || team.Asked) && goesBy(team, g.Chain.Settings.RoomOf)
}

// administer brings a room into step with its team. The team is read after the room, so that
// nobody who has just joined both is taken for an outsider.
func (t *Teams) administer(ctx context.Context, teamID, id group.ID) error {
	return t.agent.Administer(ctx, id, func(ctx context.Context, g groups.Group) (group.Action, error) {
		team, err := t.agent.Read(ctx, teamID)
		if err != nil {
			return nil, err
		}
		return nextAction(team, g, t.Account), nil
	})
}

// nextAction returns what me can do next to bring a room into step with its team, or nil.
func nextAction(team, g groups.Group, me protocol.AccountID) group.Action {
	roster, s := team.Chain, g.Chain
	owns := s.Owner == me
	switch {
	case !isCurrent(team, g):
		return nil
	case owns && team.Membership == groups.Closed:
		return group.Close{}
	case owns && team.Shown() != groups.Joined:
		return handOver(roster, s, me)
	case team.Shown() != groups.Joined || !s.Members[me].Role.Manages():
		return nil
	}
	mayExpel := func(account protocol.AccountID) bool {
		return account != me && (owns || !s.Belonging(account).Role.Manages())
	}
	if list := those(roster.Bans, func(a protocol.AccountID) bool { return !s.Bans[a] && mayExpel(a) }); list != nil {
		return group.Ban{Accounts: list, Addition: group.Add(group.BanOrigin{Team: true})}
	}
	outsider := func(a protocol.AccountID) bool { return roster.Belonging(a).Role == "" && mayExpel(a) }
	if list := those(s.Members, outsider); list != nil {
		return group.Removal{Accounts: list}
	}
	if list := those(s.Awaited, outsider); list != nil { // a host removes only members; the next step lifts this
		return group.Ban{Accounts: list, Addition: group.Add(group.BanOrigin{Team: true, Removal: true})}
	}
	if list := those(s.TeamBans, func(a protocol.AccountID) bool { return !roster.Bans[a] }); list != nil {
		return group.Unban{Accounts: list, Addition: group.Add(group.BanOrigin{Removal: s.Base > 0})}
	}
	if !owns {
		return nil
	}
	if list := those(s.Members, func(a protocol.AccountID) bool {
		return a != me && roster.Belonging(a).Role.Manages() != s.Members[a].Role.Manages()
	}); list != nil {
		if s.Members[list[0]].Role.Manages() {
			return group.RoleUpdate{Account: list[0], Role: group.RoleMember}
		}
		return group.RoleUpdate{Account: list[0], Role: group.RoleAdmin}
	}
	if _, in := s.Members[roster.Owner]; in && roster.Owner != me {
		return group.Transfer{Account: roster.Owner}
	}
	return nil
}

// handOver gives a room to whoever in it stands highest in the team, or closes it if there is nobody.
func handOver(roster, s group.State, me protocol.AccountID) group.Action {
	isHeir := func(a protocol.AccountID) bool { return a != me && roster.Belonging(a).Role != "" }
	heirs := those(s.Members, isHeir)
	switch {
	case heirs == nil && those(s.Awaited, isHeir) != nil:
		return nil
	case heirs == nil:
		return group.Close{}
	}
	ranks := []group.Role{group.RoleOwner, group.RoleAdmin, group.RoleMember}
	return group.Transfer{Account: slices.MinFunc(heirs, func(a, b protocol.AccountID) int {
		return cmp.Compare(slices.Index(ranks, roster.Belonging(a).Role), slices.Index(ranks, roster.Belonging(b).Role))
	})}
}

// those returns, sorted, the accounts that are keys of set and pass the test.
func those[V any](set map[protocol.AccountID]V, test func(protocol.AccountID) bool) (list []protocol.AccountID) {
	for account := range set {
		if test(account) {
			list = append(list, account)
		}
	}
	slices.Sort(list)
	return list
}
