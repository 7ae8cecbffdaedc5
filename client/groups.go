package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/teams"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// GroupState is where the user stands with a group.
type GroupState string

// The states of a group. Messages can be written only in the first two.
const (
	GroupPending  GroupState = "pending"  // the user has applied; what is written goes out on approval
	GroupJoined   GroupState = "member"   // the user is a member
	GroupPaused   GroupState = "paused"   // the host's record of the group does not verify; it is tried again
	GroupRejected GroupState = "rejected" // the application was turned down, or its invite ended first
	GroupLeft     GroupState = "left"
	GroupRemoved  GroupState = "removed" // or banned
	GroupClosed   GroupState = "closed"
)

// GroupRole is what a member may do in a group.
type GroupRole string

// The roles in a group.
const (
	GroupOwner    GroupRole = "owner"         // does everything, but cannot leave
	GroupAdmin    GroupRole = "administrator" // invites, approves, and removes or bans ordinary members
	GroupOrdinary GroupRole = "member"
)

// InvitePolicy says which invites a group's ordinary members may make.
type InvitePolicy string

// The invite policies. Whoever invites, an administrator or the owner approves.
const (
	InviteAdmins   InvitePolicy = "administrators"    // none
	InviteContacts InvitePolicy = "members_targeted"  // straight to a contact
	InviteAnyone   InvitePolicy = "members_shareable" // links too
)

// Posting says who may write messages in a group. Everyone may react.
type Posting = group.Posting

// The values of [Posting].
const (
	PostingAll    = group.PostingAll    // "all"
	PostingAdmins = group.PostingAdmins // "admins"
)

// TeamHistory is how many seconds of history a team and its rooms give newcomers, unless told otherwise.
const TeamHistory = 30 * 24 * 60 * 60

// GroupInfo describes a private group, as this device has verified it. The group is also a [Chat]
// with the same ID. Messages are end-to-end encrypted; the host sees the name, the description and
// who the members are.
//
// What a group's rules forbid fails with [CodeRefused] and says which rule: a missing permission,
// a ban, a full or closed group, an invite that is revoked or used up.
type GroupInfo struct {
	ID                string
	Name, Description string
	State             GroupState
	// Note explains, in a line, any state but [GroupJoined], or a missing key.
	Note string
	// Role and Nickname are the user's own. Role is empty unless the user is a member.
	Role     GroupRole
	Nickname string
	// Members lists the owner, the administrators and the others, each by name.
	Members, Banned []GroupMember
	Capacity        int
	Policy          InvitePolicy
	// History is how many seconds of earlier messages a newcomer is given.
	History int64
	Posting Posting
	// Team is set for a team, whose members can write to each other with no request.
	Team bool
	// In is the ID of the team that this is a room of. Private is as in [Room].
	In      string
	Private bool
	// Host is the address of the relay that the group is on.
	Host string
	// Move is nil unless the group is on its way to another host.
	Move *HostMoveState
	// Warning is set if not everyone can reach the host, and says who can.
	Warning string
	// OwnHost is set if the host is this profile's embedded relay.
	OwnHost bool
	// KeyMissing is set while this device cannot read or write new messages; see [Client.RecoverGroup].
	// Recovering is set while such a request waits for approval.
	KeyMissing, Recovering bool
	// ForwardSecret and PostQuantum are as in [Chat].
	ForwardSecret, PostQuantum bool
	// RotationDue is set from when a member goes until the owner's client has replaced the secret.
	RotationDue bool
	// Can says what the user can do with the group, beyond [Chat.Can].
	Can Abilities
}

// GroupMember is one of a group's members, or an account banned from it.
type GroupMember struct {
	Account string
	// Name is what the user calls this contact, or else the name under which the member joined.
	Name string
	// Nickname is what the member has chosen to be called in this group, if anything.
	Nickname string
	// Mention is what follows an @ to get the member's attention. It is never the user's own alias.
	// Between namesakes it ends in a tag, as in "Ann#3kPq".
	Mention string
	Role    GroupRole
	// Me marks the user.
	Me bool
	// Absent is set while the member has yet to follow the group to its new host.
	Absent bool
	// HoldsBack is set if the member is in [Chat.HeldBackBy].
	HoldsBack bool
	// Can says what the user can do to the account.
	Can Abilities
}

// NewGroup describes the group that [Client.CreateGroup] makes.
type NewGroup struct {
	// Name has at most 256 bytes, and Description at most 4,096.
	Name, Description string
	// Relay is a link to the host. Empty means the account's home.
	Relay string
	// Capacity is the most members; 0 means as many as the host allows.
	Capacity int
	// Policy is [InviteAdmins] if it is empty.
	Policy InvitePolicy
	// History is how many seconds of earlier messages a newcomer is given. Nil means [TeamHistory]
	// in a team, and none elsewhere.
	History *int64
	// Posting is [PostingAll] if it is empty.
	Posting Posting
	// Team makes a team.
	Team bool
	// In makes a room of the team with this ID, which the user must administer. History is then the
	// team's by default, and so is the host, if that lets the user create groups.
	In string
	// Private keeps a room to the team's administrators, and those whom they invite.
	Private bool
}

func (g NewGroup) settings() group.Settings {
	settings := group.Settings{Team: g.Team, RoomOf: group.ID(g.In), Private: g.Private, Posting: postingOf(g.Posting)}
	if g.History != nil {
		settings.History = *g.History
	} else if g.Team {
		settings.History = TeamHistory
	}
	return settings
}

// CreateGroup makes a group that the user owns, and returns once its host has accepted it.
func (c *Client) CreateGroup(ctx context.Context, group NewGroup) (GroupInfo, error) {
	if err := protocol.First(checkText("the name", group.Name), checkText("the description", group.Description)); err != nil {
		return GroupInfo{}, err
	}
	return call(ctx, c, createGroupOp, createGroupParams{protocol.Random(16), group})
}

var createGroupOp = define("group.create", func(o *owner, ctx context.Context, p createGroupParams) (GroupInfo, error) {
	name, err := cleanName("the name", p.Group.Name)
	if err != nil {
		return GroupInfo{}, err
	}
	settings := p.Group.settings()
	if err := settings.Check(); err != nil {
		return GroupInfo{}, &Error{Code: CodeBadInput, Message: session.Explain(err)}
	}
	host, err := o.Homes.Host(p.Group.Relay)
	if err != nil {
		return GroupInfo{}, err
	}
	create := group.Create{
		Nonce: p.Nonce, Name: name, Description: cleanNote(p.Group.Description), Capacity: int64(p.Group.Capacity), Policy: policyOf(p.Group.Policy),
	}
	if p.Group.In != "" {
		return o.groupAfter(o.teamsOnline().Create(ctx, teams.NewRoom{
			Create: create, Team: settings.RoomOf, Settings: settings, TeamHistory: p.Group.History == nil, Host: host, TeamHost: protocol.Blank(p.Group.Relay),
		}))
	}
	create.Addition = group.Add(settings)
	return o.groupAfter(o.groupsOnline().Create(ctx, host, create))
})

// createGroupParams has the nonce of the group's ID, so that a call that is made again creates it once.
type createGroupParams struct {
	Nonce protocol.Bytes
	Group NewGroup
}

// JoinGroup applies to the group in an invite link or file. It needs the host. The chat appears at
// once, as [GroupPending], until an administrator approves. Joining again changes nothing.
func (c *Client) JoinGroup(ctx context.Context, link string) (GroupInfo, error) {
	return call(ctx, c, joinGroupOp, link)
}

var joinGroupOp = define("group.join", func(o *owner, ctx context.Context, link string) (GroupInfo, error) {
	return o.groupAfter(o.groupsOnline().Join(ctx, link))
})

// Group returns what is stored here about a group. A [ChatChanged] says that it has changed.
func (c *Client) Group(ctx context.Context, id string) (GroupInfo, error) {
	return call(ctx, c, groupOp, id)
}

var groupOp = define("group.info", func(o *owner, _ context.Context, id string) (GroupInfo, error) {
	return viewGroup(o, id, o.show.groupInfo)
})

// SetGroupNickname changes what the user is called in one group; an empty nickname clears it.
// It goes through the outbox, and needs no network.
func (c *Client) SetGroupNickname(ctx context.Context, id, nickname string) error {
	if err := checkText("the nickname", nickname); err != nil {
		return err
	}
	return do(ctx, c, groupNicknameOp, groupText{id, nickname})
}

var groupNicknameOp = defineDo("group.nickname", func(o *owner, _ context.Context, p groupText) error {
	nickname, err := cleanName("the nickname", p.Text)
	if err != nil {
		return err
	}
	return o.Groups.SetNickname(group.ID(p.ID), nickname)
})

// groupText holds the parameters of the calls that take a group and one string.
type groupText struct{ ID, Text string }

// LeaveGroup ends the user's membership, and needs the host. The history stays. An owner must
// transfer or close the group instead. For a pending group it only stops waiting. Leaving a team
// leaves its rooms.
func (c *Client) LeaveGroup(ctx context.Context, id string) error {
	return do(ctx, c, leaveGroupOp, id)
}

var leaveGroupOp = defineDo("group.leave", func(o *owner, ctx context.Context, id string) error {
	return o.teamsOnline().Leave(ctx, group.ID(id))
})

// ForgetGroup removes a group, with its history and keys, from this profile. It is refused while
// the group is [GroupJoined] or [GroupPending], unless its host is out of reach.
func (c *Client) ForgetGroup(ctx context.Context, id string) error {
	return do(ctx, c, forgetGroupOp, id)
}

var forgetGroupOp = defineDo("group.forget", func(o *owner, ctx context.Context, id string) error {
	return o.Groups.Forget(ctx, group.ID(id))
})

// RecoverGroup asks for a new member key, for when this device has lost the old one. It needs the
// host. The request waits for an administrator, except that the owner's takes effect at once.
func (c *Client) RecoverGroup(ctx context.Context, id string) (GroupInfo, error) {
	return call(ctx, c, recoverGroupOp, id)
}

var recoverGroupOp = define("group.recover", func(o *owner, ctx context.Context, id string) (GroupInfo, error) {
	return o.groupAfter(o.groupsOnline().Recover(ctx, group.ID(id)))
})

func (o *owner) groupsOnline() *groups.Groups {
	o.GoOnline()
	return o.Groups
}

func policyOf(p InvitePolicy) group.Policy {
	return group.Policy(strings.ToLower(strings.TrimSpace(string(p))))
}

func postingOf(p Posting) Posting { return Posting(strings.ToLower(strings.TrimSpace(string(p)))) }

// groupAfter describes the group that a call has returned.
func (o *owner) groupAfter(g groups.Group, err error) (GroupInfo, error) {
	if err != nil {
		return GroupInfo{}, err
	}
	return profile.Read(o.Store, func(tx *profile.Tx) GroupInfo { return o.show.groupInfo(tx, g) })
}

// viewGroup reads something of a stored group.
func viewGroup[T any](o *owner, id string, read func(*profile.Tx, groups.Group) T) (T, error) {
	return core.View(o.Store, func(tx *profile.Tx) (result T, err error) {
		g, err := groups.Get(tx, group.ID(id))
		if err == nil {
			result = read(tx, g)
		}
		return result, err
	})
}

func (pr presenter) groupInfo(tx *profile.Tx, g groups.Group) GroupInfo {
	host := hosted.Latest(tx, g.Host)
	info := GroupInfo{
		ID: string(g.ID), Name: g.Name(), Description: g.Chain.Description, State: GroupState(g.Shown()), Note: g.Note(),
		Nickname: g.Nickname, Capacity: int(g.Chain.Capacity), Policy: InvitePolicy(g.Chain.Policy),
		Host: hosted.Address(host.Endpoint), Warning: hosted.Warning(host, g.Embedded),
		OwnHost: g.Host.ID == pr.State().EmbeddedID, Move: moveOf(g), KeyMissing: g.KeyMissing, Recovering: g.Recovering != nil,
		History: g.Chain.Settings.History, Posting: cmp.Or(g.Chain.Settings.Posting, PostingAll), Team: g.Chain.Settings.Team,
		Can: pr.Teams.Abilities(tx, g, g.Abilities(pr.Account)),
	}
	team, private := teams.Of(tx, g)
	info.In, info.Private = string(team), private
	if info.State == GroupJoined {
		info.Role, info.RotationDue = GroupRole(g.Chain.Belonging(pr.Account).Role), g.Exposed || g.Rotating || g.Rekeying
	}
	if g.Paused != "" {
		info.State = GroupPaused
	}
	for account := range g.Chain.Everyone() {
		// One who is out is not shown the event that says so.
		if account != pr.Account || g.Shown() == groups.Joined || g.Shown() == groups.Closed {
			info.Members = append(info.Members, pr.memberOf(tx, g, account))
		}
	}
	handles := mention.Handles(pr.Groups.Mentionable(tx, g))
	var heldBackBy []string
	if chat, ok := history.GetChat(tx, info.ID); ok {
		info.ForwardSecret, info.PostQuantum, heldBackBy = pr.secrecyOf(tx, chat)
	}
	for i, member := range info.Members {
		info.Members[i].HoldsBack = slices.Contains(heldBackBy, member.Account)
		info.Members[i].Mention = handles[protocol.AccountID(member.Account)]
	}
	for account := range g.Chain.Bans {
		info.Banned = append(info.Banned, pr.memberOf(tx, g, account))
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

func (pr presenter) memberOf(tx *profile.Tx, g groups.Group, account protocol.AccountID) GroupMember {
	member := GroupMember{
		Account: string(account), Name: contacts.NameOf(tx, account, g.Known[account]), Nickname: g.Nicknames[account].Name,
		Mention: cmp.Or(g.OwnName(account), contacts.Get(tx, account).Nickname), Role: GroupRole(g.Chain.Belonging(account).Role),
		Can: g.AbilitiesOver(pr.Account, account),
	}
	member.Can = teams.AbilitiesOver(tx, g, member.Can)
	member.Me, member.Absent = account == pr.Account, member.Role != "" && g.Chain.Members[account].Role == ""
	if member.Me {
		member.Name, member.Nickname = pr.State().Name, g.Nickname
	}
	return member
}
