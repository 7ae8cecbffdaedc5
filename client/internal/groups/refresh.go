package groups

import (
	"context"

	"github.com/godwit-im/godwit/protocol/group"
)

// ReadToEnd applies all that a group's host has now, for a decision that depends on who is a member.
func ReadToEnd(ctx context.Context, m *Groups, id group.ID) error {
	g, err := m.get(id)
	if err != nil || !g.Membership.active() {
		return err
	}
	conn, err := m.connect(ctx, g.Host)
	if err != nil {
		return err
	}
	return m.inTurn(ctx, id, conn, func(v *visit) error {
		_, err := v.readToEnd(ctx)
		return err
	})
}
