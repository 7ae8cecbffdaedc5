package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// GroupRecovery is the kind of [Request] by which a member of a group that the user administers
// asks for a new key. [Client.Accept] approves it, as it does a [GroupApplication].
const GroupRecovery = groups.RecoveryRequest // "group_recovery"

// GroupAction is something that a group's owner or an administrator does to one account.
type GroupAction = groups.Verb

// The actions. Only the owner may take the last three, or act on an administrator.
const (
	GroupApprove  = groups.Approve  // "approve": its application or key recovery
	GroupReject   = groups.Reject   // "reject": likewise; a member may withdraw its own recovery this way
	GroupRemove   = groups.Remove   // "remove"
	GroupBan      = groups.Ban      // "ban": remove it if it is a member, and keep it out
	GroupUnban    = groups.Unban    // "unban"
	GroupPromote  = groups.Promote  // "promote"
	GroupDemote   = groups.Demote   // "demote"
	GroupTransfer = groups.Transfer // "transfer": make it the owner; the user becomes an ordinary member
)

// ManageGroup takes an action on an account. It needs the host. If another administrator acts at
// the same moment, the action is checked again and follows theirs; if it has been taken already,
// that is success. When a member goes, the owner's client replaces the group's secret by itself.
//
// What is done in a team is done in its rooms too. A removal or a ban that has not reached them
// all fails with [CodeUnfinished], and goes on by itself.
func (c *Client) ManageGroup(ctx context.Context, id string, action GroupAction, account string) error {
	return do(ctx, c, manageGroupOp, manageGroupParams{id, action, account})
}

var manageGroupOp = defineDo("group.manage", func(o *owner, ctx context.Context, p manageGroupParams) error {
	account, err := protocol.ParseAccountID(p.Account)
	if err != nil || o.Network.CheckAccount(account) != nil {
		return &Error{Code: CodeBadInput, Message: "that is not an account ID of this network"}
	}
	return o.teamsOnline().Manage(ctx, group.ID(p.ID), p.Action, account)
})

type manageGroupParams struct {
	ID      string
	Action  GroupAction
	Account string
}

// FindInGroup returns the account that a user means by name, among a group's members, applicants
// and banned accounts, or by any account's ID. It matches as [Client.FindChat] does, so never a
// nickname.
func (c *Client) FindInGroup(ctx context.Context, id, name string) (string, error) {
	if err := checkText("the name", name); err != nil {
		return "", err
	}
	return call(ctx, c, findInGroupOp, groupText{id, name})
}

var findInGroupOp = define("group.find", func(o *owner, _ context.Context, p groupText) (string, error) {
	if account, err := protocol.ParseAccountID(strings.TrimSpace(p.Text)); err == nil {
		return string(account), nil
	}
	return core.View(o.Store, func(tx *profile.Tx) (string, error) {
		g, err := groups.Get(tx, group.ID(p.ID))
		if err != nil {
			return "", err
		}
		names := map[protocol.AccountID]string{}
		for _, r := range o.show.requestsIn(tx, g) {
			names[protocol.AccountID(r.Account)] = r.Name
		}
		for account := range g.Chain.Everyone() {
			names[account] = g.Known[account]
		}
		for account := range g.Chain.Bans {
			names[account] = g.Known[account]
		}
		var candidates []candidate
		for account, name := range names {
			person := contacts.Get(tx, account)
			candidates = append(candidates, candidate{string(account), person.Alias, cmp.Or(person.FirstName, name)})
		}
		slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.label(), b.label()), cmp.Compare(a.id, b.id)) })
		return choose("member or applicant", p.Text, candidates)
	})
})

// GroupRequests lists the applications and key recoveries of one group that wait for the user, as
// stored here. They are in [Client.Requests] too.
func (c *Client) GroupRequests(ctx context.Context, id string) ([]Request, error) {
	return call(ctx, c, groupRequestsOp, id)
}

var groupRequestsOp = define("group.requests", func(o *owner, _ context.Context, id string) ([]Request, error) {
	return viewGroup(o, id, o.show.requestsIn)
})

// GroupUpdate changes a group's settings. A nil field stays as it is.
type GroupUpdate struct {
	Name, Description *string
	Capacity          *int
	Policy            *InvitePolicy
	// History is in seconds, and 0 turns it off.
	History *int64
	Posting *Posting
}

// UpdateGroup changes the settings of a group that the user owns. It needs the host.
func (c *Client) UpdateGroup(ctx context.Context, id string, update GroupUpdate) error {
	for _, text := range []*string{update.Name, update.Description} {
		if text != nil {
			if err := checkText("the name or description", *text); err != nil {
				return err
			}
		}
	}
	return do(ctx, c, updateGroupOp, updateGroupParams{id, update})
}

var updateGroupOp = defineDo("group.update", func(o *owner, ctx context.Context, p updateGroupParams) error {
	var change group.Update
	if p.Update.Name != nil {
		name, err := cleanName("the name", *p.Update.Name)
		change.Name = &name
		if err != nil {
			return err
		}
	}
	if p.Update.Description != nil {
		change.Description = new(cleanNote(*p.Update.Description))
	}
	if p.Update.Capacity != nil {
		change.Capacity = new(int64(*p.Update.Capacity))
	}
	if p.Update.Policy != nil {
		change.Policy = new(policyOf(*p.Update.Policy))
	}
	settings := group.SettingsChange{History: p.Update.History}
	if p.Update.Posting != nil {
		settings.Posting = new(cmp.Or(postingOf(*p.Update.Posting), PostingAll))
	}
	err := o.groupsOnline().Update(ctx, group.ID(p.ID), change, settings)
	if err == nil {
		o.Teams.Follow(ctx, group.ID(p.ID))
	}
	return err
})

type updateGroupParams struct {
	ID     string
	Update GroupUpdate
}

// RotateGroup replaces the secret of a group that the user owns, for when it may have leaked.
// If that is cut short, the error is [CodeUnfinished] and it goes on by itself.
func (c *Client) RotateGroup(ctx context.Context, id string) error {
	return do(ctx, c, rotateGroupOp, id)
}

var rotateGroupOp = defineDo("group.rotate", func(o *owner, ctx context.Context, id string) error {
	return o.groupsOnline().Rotate(ctx, group.ID(id))
})

// CloseGroup ends a group that the user owns, for everyone and for good, and a team with its rooms. It needs the host.
func (c *Client) CloseGroup(ctx context.Context, id string) error {
	return do(ctx, c, closeGroupOp, id)
}

var closeGroupOp = defineDo("group.close", func(o *owner, ctx context.Context, id string) error {
	return o.teamsOnline().Close(ctx, group.ID(id))
})

// GroupInviteOptions shapes an invite to a group.
type GroupInviteOptions struct {
	// Expires is how long it works; 0 means 7 days.
	Expires time.Duration
	// MaxUses is how many people it can admit; 0 means any number, or with Admit or Approve, [DefaultLinkUses].
	MaxUses int
	// Contact is the account of the one contact whom it is for. It is sent to them, and shows in
	// their requests. If the user may approve, their application is approved without asking again.
	// For a room it is any member of the team, whom an administrator's invite brings in unasked.
	Contact string
	// Admit also lets the link's holders open accounts on the user's relay, as its operator allows.
	Admit bool
	// Approve has any administrator's client let the link's holders in unasked, for as long as the
	// user is an administrator. Somebody who has been removed from the group still has to ask.
	Approve bool
}

// GroupInvite lets people apply to a group.
type GroupInvite struct {
	Invite
	ID string
	// From is the name of whoever made it, and For that of the one person whom it is for, if any.
	From, For     string
	Uses, MaxUses int
	// Admit and Approve say what its link does now. File only lets people apply, and so does Link if
	// the group's secret has been replaced between the making of the invite and the user's joining.
	Admit, Approve bool
	// Sent is the ID of the message to [GroupInviteOptions.Contact] in the outbox, for [Client.Wait].
	Sent string
}

// InviteToGroup makes an invite. It needs the host.
func (c *Client) InviteToGroup(ctx context.Context, id string, options GroupInviteOptions) (GroupInvite, error) {
	params := groupInviteParams{id, protocol.Random(16), int64(options.Expires), int64(options.MaxUses), options.Contact, options.Admit, options.Approve}
	return call(ctx, c, inviteToGroupOp, params)
}

var inviteToGroupOp = define("group.invite", func(o *owner, ctx context.Context, p groupInviteParams) (GroupInvite, error) {
	if err := o.Own.AwaitAddresses(ctx); err != nil {
		return GroupInvite{}, err
	}
	invite, err := o.teamsOnline().Invite(ctx, group.ID(p.ID), groups.InviteOptions{
		ID: group.InviteID("inv_" + p.Invite.String()), Life: time.Duration(p.Nanos), MaxUses: p.MaxUses, Contact: protocol.AccountID(p.Contact),
		Admit: p.Admit, Approve: p.Approve,
	})
	if err != nil {
		return GroupInvite{}, err
	}
	return viewGroup(o, p.ID, func(tx *profile.Tx, g groups.Group) GroupInvite { return o.show.groupInviteOf(tx, g, invite) })
})

// groupInviteParams has the invite's ID, so that a call that is made again makes it once.
type groupInviteParams struct {
	ID             string
	Invite         protocol.Bytes
	Nanos, MaxUses int64
	Contact        string
	Admit, Approve bool
}

// GroupInvites asks the host for the invites that still work: all of them for the owner and
// administrators, and for others their own.
func (c *Client) GroupInvites(ctx context.Context, id string) ([]GroupInvite, error) {
	return call(ctx, c, groupInvitesOp, id)
}

var groupInvitesOp = define("group.invites", func(o *owner, ctx context.Context, id string) ([]GroupInvite, error) {
	invites, err := o.groupsOnline().Invites(ctx, group.ID(id))
	if err != nil {
		return nil, err
	}
	return viewGroup(o, id, func(tx *profile.Tx, g groups.Group) (list []GroupInvite) {
		for _, invite := range invites {
			list = append(list, o.show.groupInviteOf(tx, g, invite))
		}
		slices.SortStableFunc(list, func(a, b GroupInvite) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
		return list
	})
})

// RevokeGroupInvite ends an invite, given by its ID or link, the applications made with it and its right to open accounts.
// The owner may revoke any, and others their own. It needs the host.
func (c *Client) RevokeGroupInvite(ctx context.Context, id, invite string) error {
	return do(ctx, c, revokeGroupInviteOp, groupText{id, invite})
}

var revokeGroupInviteOp = defineDo("group.revoke", func(o *owner, ctx context.Context, p groupText) error {
	if err := o.groupsOnline().Revoke(ctx, group.ID(p.ID), cleanNote(p.Text)); err != nil {
		return err
	}
	return o.Teams.Revoked(ctx, group.ID(p.ID))
})

func (pr presenter) requestsIn(tx *profile.Tx, g groups.Group) []Request {
	var list []Request
	for _, id := range g.Requests {
		if r, ok := history.GetRequest(tx, id); ok {
			list = append(list, pr.requestOf(tx, r))
		}
	}
	slices.SortFunc(list, func(a, b Request) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return list
}

func (pr presenter) groupInviteOf(tx *profile.Tx, g groups.Group, i groups.Invite) GroupInvite {
	invite := GroupInvite{
		Invite: Invite{Link: i.String(), File: i.File(), ExpiresAt: time.Unix(min(i.Invite.ExpiresAt, 1<<37), 0), Reach: reachOf(i.Relay.RelayHint)},
		ID:     string(i.Invite.ID), From: pr.memberOf(tx, g, i.Invite.Inviter).Name,
		Uses: int(i.Uses), MaxUses: int(i.Invite.Limit()), Sent: i.Sent, Admit: i.Admit, Approve: i.Approve,
	}
	if i.Invite.Invitee != "" {
		invite.For = pr.memberOf(tx, g, i.Invite.Invitee).Name
	}
	return invite
}
