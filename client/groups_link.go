package client

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// DefaultLinkUses is how many people an invite that admits or approves is for, unless [GroupInviteOptions.MaxUses] says.
const DefaultLinkUses = groups.DefaultLinkUses

// GroupLink is what a link to a group says of itself. None of it has been verified.
type GroupLink struct {
	ID, Name string
	// Admit and Approve are as in [GroupInviteOptions].
	Admit, Approve bool
}

// ReadGroupLink reads the group invite in text, with no network.
func ReadGroupLink(text string) (GroupLink, error) {
	l, err := link.ParseGroup(text, "")
	_, admit := l.Home()
	return GroupLink{string(l.Invite.Group), l.Name, admit, l.Welcome != nil && l.Welcome.Approve}, public(err)
}

// linkPatience is ample for the client of an administrator who is online.
const linkPatience = 3 * time.Second

// AwaitGroupLink returns a group that the user has applied to. If the link approves by itself, it first
// gives an administrator who is online a few seconds to do so.
func (c *Client) AwaitGroupLink(ctx context.Context, id string) (GroupInfo, error) {
	return call(ctx, c, awaitGroupLinkOp, id)
}

var awaitGroupLinkOp = define("group.await_link", func(o *owner, ctx context.Context, id string) (GroupInfo, error) {
	o.GoOnline()
	ctx, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	_ = o.Committed.Until(ctx, func() (bool, error) { // however it ends, the answer is the group as it stands
		return viewGroup(o, id, func(_ *profile.Tx, g groups.Group) bool { return g.Membership != groups.Pending || !g.ByLink })
	})
	return viewGroup(o, id, o.show.groupInfo)
})
