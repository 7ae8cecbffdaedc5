package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

// RunFunc is the body of a command.
type RunFunc = func(cmd *cobra.Command, args []string) error

// Action is the body of a command that works on an open profile.
type Action func(ctx context.Context, c *client.Client, args []string) error

// Local runs an action on what is stored. It bounds its own waits, if it has any.
func (env *Env) Local(do Action) RunFunc {
	return func(cmd *cobra.Command, args []string) error {
		return env.WithClient(cmd.Context(), Offline, func(c *client.Client) error { return do(cmd.Context(), c, args) })
	}
}

// Remote runs an action that needs the network, within --timeout.
func (env *Env) Remote(do Action) RunFunc {
	return env.Local(func(ctx context.Context, c *client.Client, args []string) error {
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		return do(ctx, c, args)
	})
}

// WithLink runs a command with the text of its LINK argument in place. That is read
// first, so that a slow pipe holds no profile and uses up no --timeout.
func (env *Env) WithLink(index int, do RunFunc) RunFunc {
	return func(cmd *cobra.Command, args []string) (err error) {
		args[index], err = input.Link(cmd.Context(), args[index])
		if err != nil {
			return err
		}
		env.AllowTimeForLink(client.LinkReach(args[index]))
		return do(cmd, args)
	}
}
