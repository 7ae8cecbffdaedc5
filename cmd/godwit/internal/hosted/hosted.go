// Package hosted holds what the commands for groups and for channels share.
package hosted

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// WithChat runs an action, within --timeout, on the group or channel that CHAT names.
func WithChat(env *cli.Env, kind client.ChatKind, do lookup.Action) cli.RunFunc {
	return lookup.WithChat(env, func(ctx context.Context, c *client.Client, id string, args []string) error {
		chat, err := c.Chat(ctx, id)
		if err != nil {
			return err
		}
		if chat.Kind != kind {
			return &client.Error{
				Code:    client.CodeNotFound,
				Message: fmt.Sprintf("%q is not a %s", chat.Name, kind),
				Hint:    fmt.Sprintf("`godwit chats --kind %s` lists them", kind),
			}
		}
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		return do(ctx, c, id, args)
	})
}

// Command returns a command that does one thing to CHAT.
func Command(env *cli.Env, kind client.ChatKind, verb, done, help string, do func(*client.Client, context.Context, string) error) *cobra.Command {
	return cli.Define(verb+" CHAT", help, fmt.Sprintf("godwit %s %s %s", kind, verb, exampleChat[kind]),
		WithChat(env, kind, func(ctx context.Context, c *client.Client, id string, args []string) error {
			if err := do(c, ctx, id); err != nil {
				return err
			}
			env.Out.Resultf(output.IDRecord{ID: id}, "%s %s.", done, args[0])
			return nil
		}))
}

var exampleChat = map[client.ChatKind]string{client.Group: "crew", client.Channel: "news"}

// AddRelayFlag adds the --relay of a command that creates a group or channel.
func AddRelayFlag(cmd *cobra.Command, host *string) {
	cmd.Flags().StringVar(host, "relay", "", "host it on the relay in this `LINK` (default: your home relay)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *host != "" {
			*host, err = input.Link(cmd.Context(), *host)
		}
		return err
	}
}

// ShowHost says where a new group or channel lives.
func ShowHost(out *output.Printer, kind client.ChatKind, host, warning string) {
	out.Advise("The %s is hosted on %s. `godwit %s move` takes it to another relay.", kind, host, kind)
	if warning != "" {
		out.Advise("warning: %s", warning)
	}
}

// Member is the JSON record of a member or a moderator.
type Member struct {
	Account   string `json:"account"`
	Name      string `json:"name"`
	Role      string `json:"role,omitzero"`
	Nickname  string `json:"nickname,omitzero"`
	Absent    bool   `json:"absent,omitzero"`
	HoldsBack bool   `json:"holds_back,omitzero"`
}

// MemberChange is the JSON record of a change to somebody's place in a group or channel.
type MemberChange struct {
	ID      string `json:"id"`
	Account string `json:"account"`
}
