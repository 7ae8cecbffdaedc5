package account

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/setup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// reportGroup says how it stands with the group of the link that the account was made with, if it was.
func reportGroup(ctx context.Context, env *cli.Env, c *client.Client, text string) error {
	link, err := client.ReadGroupLink(text)
	if err != nil {
		return nil //nolint:nilerr // it is a link of another kind
	}
	g, err := c.AwaitGroupLink(ctx, link.ID)
	switch {
	case err != nil:
		return err
	case g.State == client.GroupJoined:
		env.Out.Advise("You are in %s.", g.Name)
	case g.State == client.GroupPending:
		env.Out.Advise("%s: %s. `godwit sync` fetches the answer.", g.Name, g.Note)
	default:
		return &client.Error{
			Code: client.CodeRefused, Message: "the account is made, but it is not in the group: " + g.Note,
			Hint: "ask for a new link, and give it to `godwit group join`",
		}
	}
	return nil
}

// resumeInit goes on with an init that was given a group's link, if the profile is from this very command.
func resumeInit(cmd *cobra.Command, env *cli.Env, flags *setup.Flags) (resumed bool, _ error) {
	profile, err := env.Profile()
	if err != nil || flags.Link == "" || !client.Exists(profile.Dir) {
		return false, err
	}
	text, _ := input.Link(cmd.Context(), flags.Link) // what cannot be read is no group's link
	link, err := client.ReadGroupLink(text)
	if err != nil {
		return false, nil //nolint:nilerr // so the profile is simply taken
	}
	env.AllowTimeForLink(client.LinkReach(text))
	err = env.Remote(func(ctx context.Context, c *client.Client, _ []string) error {
		me, err := c.Account(ctx)
		_, unknown := c.Group(ctx, link.ID)
		resumed = err == nil && unknown == nil && me.Name == strings.TrimSpace(flags.Name)
		if resumed {
			_, err = c.Sync(ctx)
		}
		if err != nil || !resumed {
			return err
		}
		if err := show.Account(ctx, env.Out, c, profile.Name); err != nil {
			return err
		}
		return reportGroup(ctx, env, c, text)
	})(cmd, nil)
	return resumed, err
}
