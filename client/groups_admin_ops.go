package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	manageGroupOp   = defineDo("group.manage", (*owner).manageGroup)
	findInGroupOp   = define("group.find", (*owner).findInGroup)
	groupRequestsOp = define("group.requests", (*owner).groupRequests)
	updateGroupOp   = defineDo("group.update", (*owner).updateGroup)
	inviteToGroupOp = define("group.invite", (*owner).inviteToGroup)
	groupInvitesOp  = define("group.invites", (*owner).groupInvites)

	rotateGroupOp = defineDo("group.rotate", func(o *owner, ctx context.Context, id string) error {
		return o.groupsOnline().Rotate(ctx, group.ID(id))
	})
	closeGroupOp = defineDo("group.close", func(o *owner, ctx context.Context, id string) error {
		return o.groupsOnline().End(ctx, group.ID(id))
	})
	revokeGroupInviteOp = defineDo("group.revoke", func(o *owner, ctx context.Context, p groupText) error {
		return o.groupsOnline().Revoke(ctx, group.ID(p.ID), cleanNote(p.Text))
	})
)

func (o *owner) manageGroup(ctx context.Context, p manageGroupParams) error {
	account, err := protocol.ParseAccountID(p.Account)
	if err != nil || o.Network.CheckAccount(account) != nil {
		return &Error{Code: CodeBadInput, Message: "that is not an account ID of this network"}
	}
	return o.groupsOnline().Manage(ctx, group.ID(p.ID), groups.Verb(p.Action), account)
}

func (o *owner) requestsIn(tx *profile.Tx, g groups.Group) []Request {
	var list []Request
	for _, id := range g.Requests {
		if r, ok := history.GetRequest(tx, id); ok {
			list = append(list, o.requestOf(tx, r))
		}
	}
	slices.SortFunc(list, func(a, b Request) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return list
}

func (o *owner) groupRequests(_ context.Context, id string) ([]Request, error) {
	return viewGroup(o, id, o.requestsIn)
}

func (o *owner) findInGroup(_ context.Context, p groupText) (string, error) {
	if account, err := protocol.ParseAccountID(strings.TrimSpace(p.Text)); err == nil {
		return string(account), nil
	}
	return view(o, func(tx *profile.Tx) (string, error) {
		g, err := groups.Get(tx, group.ID(p.ID))
		if err != nil {
			return "", err
		}
		names := map[protocol.AccountID]string{}
		for _, r := range o.requestsIn(tx, g) {
			names[protocol.AccountID(r.Account)] = r.Name
		}
		for account := range g.Chain.Members {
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
}

func (o *owner) updateGroup(ctx context.Context, p updateGroupParams) error {
	var change group.Update
	if p.Update.Name != nil {
		name, err := cleanName("the name", *p.Update.Name)
		if change.Name = &name; err != nil {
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
	return o.groupsOnline().Update(ctx, group.ID(p.ID), change)
}

func (o *owner) inviteToGroup(ctx context.Context, p groupInviteParams) (GroupInvite, error) {
	if err := o.Settle(ctx); err != nil {
		return GroupInvite{}, err
	}
	invite, err := o.groupsOnline().Invite(ctx, group.ID(p.ID), groups.InviteOptions{
		ID: group.InviteID("inv_" + p.Invite.String()), Life: time.Duration(p.Nanos), MaxUses: p.MaxUses, Contact: protocol.AccountID(p.Contact),
	})
	if err != nil {
		return GroupInvite{}, err
	}
	return viewGroup(o, p.ID, func(tx *profile.Tx, g groups.Group) GroupInvite { return o.groupInviteOf(tx, g, invite) })
}

func (o *owner) groupInvites(ctx context.Context, id string) ([]GroupInvite, error) {
	invites, err := o.groupsOnline().Invites(ctx, group.ID(id))
	if err != nil {
		return nil, err
	}
	return viewGroup(o, id, func(tx *profile.Tx, g groups.Group) (list []GroupInvite) {
		for _, invite := range invites {
			list = append(list, o.groupInviteOf(tx, g, invite))
		}
		slices.SortStableFunc(list, func(a, b GroupInvite) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
		return list
	})
}

func (o *owner) groupInviteOf(tx *profile.Tx, g groups.Group, i groups.Invite) GroupInvite {
	invite := GroupInvite{
		Invite: Invite{Link: i.String(), File: i.File(), ExpiresAt: time.Unix(min(i.Invite.ExpiresAt, 1<<37), 0), Reach: reachOf(i.Relay.RelayHint)},
		ID:     string(i.Invite.ID), From: o.memberOf(tx, g, i.Invite.Inviter).Name,
		Uses: int(i.Uses), MaxUses: int(i.Invite.Limit()), Sent: i.Sent,
	}
	if i.Invite.Invitee != "" {
		invite.For = o.memberOf(tx, g, i.Invite.Invitee).Name
	}
	return invite
}
