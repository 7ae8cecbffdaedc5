package client

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// GroupRecovery is the kind of [Request] by which a member of a group that the user administers
// asks for a new key. [Client.Accept] approves it, as it does a [GroupApplication].
const GroupRecovery RequestKind = "group_recovery"

// GroupAction is something that a group's owner or an administrator does to one account.
type GroupAction string

// The actions. Only the owner may take the last three, or act on an administrator.
const (
	GroupApprove  GroupAction = "approve" // its application or key recovery
	GroupReject   GroupAction = "reject"  // likewise; a member may withdraw its own recovery this way
	GroupRemove   GroupAction = "remove"
	GroupBan      GroupAction = "ban" // remove it if it is a member, and keep it out
	GroupUnban    GroupAction = "unban"
	GroupPromote  GroupAction = "promote"
	GroupDemote   GroupAction = "demote"
	GroupTransfer GroupAction = "transfer" // make it the owner; the user becomes an ordinary member
)

// ManageGroup takes an action on an account. It needs the host. If another administrator acts at
// the same moment, the action is checked again and follows theirs; if it has been taken already,
// that is success. When a member goes, the owner's client replaces the group's secret by itself.
func (c *Client) ManageGroup(ctx context.Context, id string, action GroupAction, account string) error {
	return do(ctx, c, manageGroupOp, manageGroupParams{id, action, account})
}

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

// GroupRequests lists the applications and key recoveries of one group that wait for the user, as
// stored here. They are in [Client.Requests] too.
func (c *Client) GroupRequests(ctx context.Context, id string) ([]Request, error) {
	return call(ctx, c, groupRequestsOp, id)
}

// GroupUpdate changes a group's settings. A nil field stays as it is.
type GroupUpdate struct {
	Name, Description *string
	Capacity          *int
	Policy            *InvitePolicy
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

type updateGroupParams struct {
	ID     string
	Update GroupUpdate
}

// RotateGroup replaces the secret of a group that the user owns, for when it may have leaked.
// If that is cut short, the error is [CodeUnfinished] and it goes on by itself.
func (c *Client) RotateGroup(ctx context.Context, id string) error {
	return do(ctx, c, rotateGroupOp, id)
}

// CloseGroup ends a group that the user owns, for everyone and for good. It needs the host.
func (c *Client) CloseGroup(ctx context.Context, id string) error {
	return do(ctx, c, closeGroupOp, id)
}

// GroupInviteOptions shapes an invite to a group.
type GroupInviteOptions struct {
	// Expires is how long it works; 0 means 7 days.
	Expires time.Duration
	// MaxUses is how many people it can admit; 0 means any number.
	MaxUses int
	// Contact is the account of the one contact whom it is for. It is sent to them, and shows in
	// their requests. If the user may approve, their application is approved without asking again.
	Contact string
}

// GroupInvite lets people apply to a group.
type GroupInvite struct {
	Invite
	ID string
	// From is the name of whoever made it, and For that of the one person whom it is for, if any.
	From, For     string
	Uses, MaxUses int
	// Sent is the ID of the message to [GroupInviteOptions.Contact] in the outbox, for [Client.Wait].
	Sent string
}

// InviteToGroup makes an invite. It needs the host.
func (c *Client) InviteToGroup(ctx context.Context, id string, options GroupInviteOptions) (GroupInvite, error) {
	params := groupInviteParams{id, protocol.Random(16), int64(options.Expires), int64(options.MaxUses), options.Contact}
	return call(ctx, c, inviteToGroupOp, params)
}

// groupInviteParams has the invite's ID, so that a call that is made again makes it once.
type groupInviteParams struct {
	ID             string
	Invite         protocol.Bytes
	Nanos, MaxUses int64
	Contact        string
}

// GroupInvites asks the host for the invites that still work: all of them for the owner and
// administrators, and for others their own.
func (c *Client) GroupInvites(ctx context.Context, id string) ([]GroupInvite, error) {
	return call(ctx, c, groupInvitesOp, id)
}

// RevokeGroupInvite ends an invite, given by its ID or link, and the applications made with it.
// The owner may revoke any, and others their own. It needs the host.
func (c *Client) RevokeGroupInvite(ctx context.Context, id, invite string) error {
	return do(ctx, c, revokeGroupInviteOp, groupText{id, invite})
}
