package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

type idRecord struct {
	ID string `json:"id"`
}

// withHosted runs an action, within --timeout, on the group or channel that CHAT names.
func (a *app) withHosted(kind client.ChatKind, do targeted) func(*cobra.Command, []string) error {
	return a.withChat(func(ctx context.Context, c *client.Client, id string, args []string) error {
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
		ctx, cancel := a.patience(ctx)
		defer cancel()
		return do(ctx, c, id, args)
	})
}

// onHosted returns a command that does one thing to CHAT.
func (a *app) onHosted(kind client.ChatKind, verb, done, help string, do func(*client.Client, context.Context, string) error) *cobra.Command {
	return define(verb+" CHAT", help, fmt.Sprintf("godwit %s %s %s", kind, verb, exampleChat[kind]),
		a.withHosted(kind, func(ctx context.Context, c *client.Client, id string, args []string) error {
			if err := do(c, ctx, id); err != nil {
				return err
			}
			a.out.Resultf(idRecord{id}, "%s %s.", done, args[0])
			return nil
		}))
}

var exampleChat = map[client.ChatKind]string{client.Group: "crew", client.Channel: "news"}

// addHostFlag adds the --relay of a command that creates a group or channel.
func addHostFlag(cmd *cobra.Command, host *string) {
	cmd.Flags().StringVar(host, "relay", "", "host it on the relay in this `LINK`, for ever (default: your home relay)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *host != "" {
			*host, err = input.Link(cmd.Context(), *host)
		}
		return err
	}
}

func (a *app) adviseOfHost(kind client.ChatKind, host, warning string) {
	a.out.Advise("The %s is hosted on %s. That is permanent: it cannot move, even if you do.", kind, host)
	if warning != "" {
		a.out.Advise("warning: %s", warning)
	}
}
