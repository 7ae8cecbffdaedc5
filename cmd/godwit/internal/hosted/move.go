package hosted

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// WithNewHost runs the action of "move CHAT [LINK]". The link is empty for the home relay.
func WithNewHost(env *cli.Env, kind client.ChatKind, do func(ctx context.Context, c *client.Client, id, link string) error) cli.RunFunc {
	run := WithChat(env, kind, func(ctx context.Context, c *client.Client, id string, args []string) error {
		return do(ctx, c, id, strings.Join(args[1:], ""))
	})
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			return env.WithLink(1, run)(cmd, args)
		}
		return run(cmd, args)
	}
}

// Outcome says where a chat is after a move, which may have had nothing to do.
func Outcome(name, host string, moved bool) string {
	if moved {
		return fmt.Sprintf("Moved %s to %s.", name, host)
	}
	return fmt.Sprintf("%s is on %s already.", name, host)
}

// MovingTo returns the address of the host that a chat is on its way to, or "".
func MovingTo(move *client.HostMoveState) string {
	if move == nil {
		return ""
	}
	return move.To
}

// HostLine is the line of "info" that names the host.
func HostLine(host string, move *client.HostMoveState) string {
	switch {
	case move == nil:
	case move.To == host:
		host += " (it has just moved there)"
	default:
		host += " (moving to " + move.To + ")"
	}
	return "host         " + host
}

// Linger lets in those members of groups that have moved who are online, and sends what the move
// has queued. What is left when time runs out is done whenever Godwit runs.
func Linger(ctx context.Context, env *cli.Env, c *client.Client, ids ...string) {
	ctx, cancel := env.WithTimeout(ctx)
	defer cancel()
	if c.AwaitMembers(ctx, ids...) == nil {
		_, _ = c.Sync(ctx)
	}
}

// Absent returns the members who have yet to follow a group to its new host.
func Absent(g client.GroupInfo) (absent []client.GroupMember) {
	for _, m := range g.Members {
		if m.Absent {
			absent = append(absent, m)
		}
	}
	return absent
}

// Names lists the first few members.
func Names(members []client.GroupMember) string {
	const most = 8
	var names []string
	for _, m := range members[:min(len(members), most)] {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ") + output.When(len(members) > most, fmt.Sprintf(" and %d more", len(members)-most))
}

// ShowAbsent says who has yet to follow a group, if anyone.
func ShowAbsent(out *output.Printer, g client.GroupInfo) {
	if absent := Absent(g); absent != nil {
		out.Advise("Yet to follow %s: %s. They are let in while an administrator is online, as with `godwit run`.", g.Name, Names(absent))
		out.Advise("For one who uses another client, `godwit group move-link CHAT` prints a link.")
	}
}
