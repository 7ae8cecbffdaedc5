package client

import (
	"context"

	"github.com/godwit-im/godwit/protocol/group"
)

// GroupMoveLink returns a link to the new host of a group that has moved, for passing on by hand to
// members whom Godwit could not reach. It lets in nobody else. The user must administer the group.
func (c *Client) GroupMoveLink(ctx context.Context, id string) (string, error) {
	return call(ctx, c, groupMoveLinkOp, id)
}

var groupMoveLinkOp = define("group.move_link", func(o *owner, ctx context.Context, id string) (string, error) {
	o.GoOnline()
	return o.GroupMover.Link(ctx, group.ID(id))
})
