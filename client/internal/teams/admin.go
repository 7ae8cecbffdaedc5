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
	return func(account protocol.AccountID, invite group.Invite) groups.Verdict {
		member, in := team.Chain.Members[account]
		switch {
		case !in || team.Membership == groups.Closed:
			return groups.TurnDown
		case !g.Chain.Settings.Private || member.Role.Manages() || invite.Invitee == account && team.Chain.Members[invite.Inviter].Role.Manages():
			return groups.LetIn
		}
		return groups.AskUser
	}, err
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
	case owns && team.Membership == groups.Closed:
		return group.Close{}
	case owns && team.Shown() != groups.Joined:
		return handOver(roster, s, me)
	case team.Shown() != groups.Joined || !s.Members[me].Role.Manages():
		return nil
	}
	mayExpel := func(account protocol.AccountID) bool {
		return account != me && (owns || !s.Members[account].Role.Manages())
	}
	if list := those(roster.Bans, func(a protocol.AccountID) bool { return !s.Bans[a] && mayExpel(a) }); list != nil {
		return group.Ban{Accounts: list, Addition: group.Add(group.BanOrigin{Team: true})}
	}
	if list := those(s.Members, func(a protocol.AccountID) bool { return roster.Members[a].Role == "" && mayExpel(a) }); list != nil {
		return group.Removal{Accounts: list}
	}
	if list := those(s.TeamBans, func(a protocol.AccountID) bool { return !roster.Bans[a] }); list != nil {
		return group.Unban{Accounts: list}
	}
	if !owns {
		return nil
	}
	for _, account := range those(s.Members, func(a protocol.AccountID) bool {
		return a != me && roster.Members[a].Role.Manages() != s.Members[a].Role.Manages()
	}) {
		if s.Members[account].Role.Manages() {
			return group.RoleUpdate{Account: account, Role: group.RoleMember}
		}
		return group.RoleUpdate{Account: account, Role: group.RoleAdmin}
	}
	if _, in := s.Members[roster.Owner]; in && roster.Owner != me {
		return group.Transfer{Account: roster.Owner}
	}
	return nil
}

// handOver gives a room to whoever in it stands highest in the team, or closes it if there is nobody.
func handOver(roster, s group.State, me protocol.AccountID) group.Action {
	heirs := those(s.Members, func(a protocol.AccountID) bool { return a != me && roster.Members[a].Role != "" })
	if heirs == nil {
		return group.Close{}
	}
	ranks := []group.Role{group.RoleOwner, group.RoleAdmin, group.RoleMember}
	return group.Transfer{Account: slices.MinFunc(heirs, func(a, b protocol.AccountID) int {
		return cmp.Compare(slices.Index(ranks, roster.Members[a].Role), slices.Index(ranks, roster.Members[b].Role))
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
