package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

func init() {
	modules = append(modules, func(e *engine.Engine) { e.Register(history.Group, groups.New(e)) })
}

var (
	createGroupOp   = define("group.create", (*owner).createGroup)
	groupOp         = define("group.info", (*owner).group)
	groupNicknameOp = defineDo("group.nickname", (*owner).setGroupNickname)

	joinGroupOp = define("group.join", func(o *owner, ctx context.Context, link string) (GroupInfo, error) {
		return o.groupAfter(o.groupsOnline().Join(ctx, link))
	})
	recoverGroupOp = define("group.recover", func(o *owner, ctx context.Context, id string) (GroupInfo, error) {
		return o.groupAfter(o.groupsOnline().Recover(ctx, group.ID(id)))
	})
	leaveGroupOp = defineDo("group.leave", func(o *owner, ctx context.Context, id string) error {
		return o.groupsOnline().Leave(ctx, group.ID(id))
	})
	forgetGroupOp = defineDo("group.forget", func(o *owner, ctx context.Context, id string) error {
		return o.groups().Forget(ctx, group.ID(id))
	})
)

func (o *owner) groups() *groups.Groups { return o.Module(history.Group).(*groups.Groups) }

func (o *owner) groupsOnline() *groups.Groups {
	o.GoOnline()
	return o.groups()
}

func (o *owner) createGroup(ctx context.Context, p createGroupParams) (GroupInfo, error) {
	name, err := cleanName("the name", p.Group.Name)
	if err != nil {
		return GroupInfo{}, err
	}
	host, err := o.hostOf(p.Group.Relay)
	if err != nil {
		return GroupInfo{}, err
	}
	return o.groupAfter(o.groupsOnline().Create(ctx, host, group.Create{
		Nonce: p.Nonce, Name: name, Description: cleanNote(p.Group.Description), Capacity: int64(p.Group.Capacity), Policy: policyOf(p.Group.Policy),
	}))
}

func policyOf(p InvitePolicy) group.Policy {
	return group.Policy(strings.ToLower(strings.TrimSpace(string(p))))
}

func (o *owner) setGroupNickname(_ context.Context, p groupText) error {
	nickname, err := cleanName("the nickname", p.Text)
	if err != nil {
		return err
	}
	return o.groups().SetNickname(group.ID(p.ID), nickname)
}

// groupAfter describes the group that a call has returned.
func (o *owner) groupAfter(g groups.Group, err error) (GroupInfo, error) {
	if err != nil {
		return GroupInfo{}, err
	}
	return profile.Read(o.Store, func(tx *profile.Tx) GroupInfo { return o.groupInfo(tx, g) })
}

// viewGroup reads something of a stored group.
func viewGroup[T any](o *owner, id string, read func(*profile.Tx, groups.Group) T) (T, error) {
	return view(o, func(tx *profile.Tx) (result T, err error) {
		g, err := groups.Get(tx, group.ID(id))
		if err == nil {
			result = read(tx, g)
		}
		return result, err
	})
}

func (o *owner) group(_ context.Context, id string) (GroupInfo, error) {
	return viewGroup(o, id, o.groupInfo)
}

func (o *owner) groupInfo(tx *profile.Tx, g groups.Group) GroupInfo {
	host := hosted.Latest(tx, g.Host)
	info := GroupInfo{
		ID: string(g.ID), Name: g.Name(), Description: g.Chain.Description, State: GroupState(g.Shown()), Note: g.Note(),
		Nickname: g.Nickname, Capacity: int(g.Chain.Capacity), Policy: InvitePolicy(g.Chain.Policy),
		Host: hosted.Address(host.Endpoint), Warning: hosted.Warning(host, g.Embedded),
		OwnHost: g.Host.ID == o.Standing().EmbeddedID, KeyMissing: g.KeyMissing, Recovering: g.Recovering != nil,
		Can: g.Abilities(o.Account),
	}
	if info.State == GroupJoined {
		info.Role, info.RotationDue = GroupRole(g.Chain.Members[o.Account].Role), g.Exposed || g.Rotating || g.Rekeying
	}
	if g.Paused != "" {
		info.State = GroupPaused
	}
	for account := range g.Chain.Members {
		// One who is out is not shown the event that says so.
		if account != o.Account || g.Shown() == groups.Joined || g.Shown() == groups.Closed {
			info.Members = append(info.Members, o.memberOf(tx, g, account))
		}
	}
	for account := range g.Chain.Bans {
		info.Banned = append(info.Banned, o.memberOf(tx, g, account))
	}
	rank := []GroupRole{GroupOwner, GroupAdmin, GroupOrdinary}
	for _, list := range [][]GroupMember{info.Members, info.Banned} {
		slices.SortFunc(list, func(a, b GroupMember) int {
			return cmp.Or(slices.Index(rank, a.Role)-slices.Index(rank, b.Role),
				cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.Account, b.Account))
		})
	}
	return info
}

func (o *owner) memberOf(tx *profile.Tx, g groups.Group, account protocol.AccountID) GroupMember {
	member := GroupMember{
		Account: string(account), Name: contacts.NameOf(tx, account, g.Known[account]), Nickname: g.Nicknames[account].Name,
		Mention: cmp.Or(g.OwnName(account), contacts.Get(tx, account).Nickname), Role: GroupRole(g.Chain.Members[account].Role),
		Can: g.AbilitiesOver(o.Account, account),
	}
	if member.Me = account == o.Account; member.Me {
		member.Name, member.Nickname = o.Standing().Name, g.Nickname
	}
	return member
}
