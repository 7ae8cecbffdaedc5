package groups

import (
	"context"

	"github.com/godwit-im/godwit/protocol/group"
)

// ReadToEnd applies all that a group's host has now, for a decision that depends on who is a member.
func ReadToEnd(ctx context.Context, m *Groups, id group.ID) error {
	_, err := Agent{m}.Read(ctx, id)
	return err
}
