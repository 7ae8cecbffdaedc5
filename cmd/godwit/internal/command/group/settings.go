package group

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

// settingFlags are the flags that "create" and "set" share.
type settingFlags struct {
	description     string
	capacity        int
	policy, posting cli.Choice
	history         historyFlag
}

func (f *settingFlags) addTo(cmd *cobra.Command) {
	f.policy.Allowed = []string{string(client.InviteAdmins), string(client.InviteContacts), string(client.InviteAnyone)}
	f.posting.Allowed = []string{string(client.PostingAll), string(client.PostingAdmins)}
	cmd.Flags().StringVar(&f.description, "description", "", "a `TEXT` that says what it is for")
	cmd.Flags().IntVar(&f.capacity, "capacity", 0, "allow at most `N` members (at first: the host's limit)")
	cmd.Flags().Var(&f.policy, "invites", "who may invite: administrators, members too but only their contacts, or members by link as well")
	cmd.Flags().Var(&f.posting, "posting", "who may write; the others can react")
	cmd.Flags().Var(&f.history, "history", "how far back newcomers can read (at first: 30d in a team, off elsewhere)")
}

// historyFlag is "off" or a duration. Its seconds are nil until it is given.
type historyFlag struct{ seconds *int64 }

func (h *historyFlag) Set(text string) error {
	var span input.Duration
	if err := span.Set(text); err != nil && !strings.EqualFold(strings.TrimSpace(text), "off") {
		return fmt.Errorf(`it is not "off", and %w`, err)
	}
	h.seconds = new(int64(math.Ceil(time.Duration(span).Seconds())))
	return nil
}

func (h *historyFlag) String() string {
	if h.seconds == nil {
		return ""
	}
	return historyText(*h.seconds)
}

func (*historyFlag) Type() string { return "off|DURATION" }

func historyText(seconds int64) string {
	if seconds == 0 {
		return "off"
	}
	return new(input.Duration(time.Duration(seconds) * time.Second)).String()
}

func setCommand(env *cli.Env) *cobra.Command {
	var name string
	var flags settingFlags
	var update client.GroupUpdate
	cmd := cli.Define("set CHAT", "Change the settings of a group that you own.",
		"godwit group set crew --name 'Release crew' --capacity 20\ngodwit group set crew --history 7d",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			if err := c.UpdateGroup(ctx, id, update); err != nil {
				return err
			}
			return printGroup(ctx, env.Out, c, id)
		}))
	cmd.Flags().StringVar(&name, "name", "", "the new `NAME`")
	flags.addTo(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		update = client.GroupUpdate{
			Name:        cli.IfGiven(cmd, "name", name),
			Description: cli.IfGiven(cmd, "description", flags.description),
			Capacity:    cli.IfGiven(cmd, "capacity", flags.capacity),
			Policy:      cli.IfGiven(cmd, "invites", client.InvitePolicy(flags.policy.Value)),
			Posting:     cli.IfGiven(cmd, "posting", client.Posting(flags.posting.Value)),
			History:     flags.history.seconds,
		}
		if update == (client.GroupUpdate{}) {
			return cli.UsageError(cmd, "set needs --name, --description, --capacity, --invites, --history or --posting")
		}
		return nil
	}
	return cmd
}
