package hosting

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
)

func linksCommand(env *cli.Env) *cobra.Command {
	return cli.Parent("links", `Make, limit and revoke the links that open an account.

They matter while registration is by link.`, "godwit relay links make --data /var/lib/godwit --uses 1 --expires 7d",
		listLinksCommand(env), makeLinkCommand(env), limitLinkCommand(env), revokeLinkCommand(env))
}

func linkRow(l relay.RegistrationLink) output.Row {
	expires := !l.Expires.IsZero()
	used := fmt.Sprint(l.Used, output.When(l.Uses > 0, fmt.Sprint(" of ", l.Uses)), " used")
	note := l.Label
	if l.Inviter != "" {
		note = strings.TrimSpace("invite by " + l.Inviter.Address() + " " + l.InviterName)
	}
	if l.Newcomer != "" {
		used = "not moved in"
	}
	return output.Row{
		Record: struct {
			ID       string             `json:"id"`
			Link     string             `json:"link"`
			Label    string             `json:"label,omitzero"`
			Uses     int                `json:"uses,omitzero"`
			Used     int                `json:"used"`
			Expires  string             `json:"expires,omitzero"`
			Spent    bool               `json:"spent"`
			Inviter  protocol.AccountID `json:"inviter,omitzero"`
			Newcomer protocol.AccountID `json:"newcomer,omitzero"`
		}{l.ID, l.Link, l.Label, l.Uses, l.Used, output.When(expires, output.Timestamp(l.Expires)), l.Spent, l.Inviter, l.Newcomer},
		Cells: []string{l.ID, output.When(l.Spent, "ended"), output.When(l.ID != relay.MainLink, used), output.When(expires, "until "+output.LocalTime(l.Expires)), note, l.Link},
	}
}

func listLinksCommand(env *cli.Env) *cobra.Command {
	return timedDataCommand(env, "list", `List the links and how often each has been used.

After your own come users' invites that admit someone, and then newcomers who
have shown a link and not moved in yet.`, "godwit relay links list --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			links, err := relay.ListLinks(ctx, dir)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, l := range links {
				rows = append(rows, linkRow(l))
			}
			env.Out.List(rows, "")
			return nil
		})
}

type linkFlags struct {
	uses int
	life input.Duration
}

func (f *linkFlags) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().IntVar(&f.uses, "uses", 0, "admit at most `N` accounts in all (default: any number)")
	cmd.Flags().Var(&f.life, "expires", "end it after this long (default: never)")
	return cmd
}

func (f *linkFlags) limits() relay.LinkLimits {
	limits := relay.LinkLimits{Uses: f.uses}
	if f.life != 0 {
		limits.Expires = time.Now().Add(time.Duration(f.life))
	}
	return limits
}

func makeLinkCommand(env *cli.Env) *cobra.Command {
	var f linkFlags
	var label string
	cmd := timedDataCommand(env, "make", "Make a link, and print it.", "godwit relay links make --data /var/lib/godwit --label Grandma --uses 1 --expires 7d",
		func(ctx context.Context, dir string, _ []string) error {
			l, err := relay.MakeLink(ctx, dir, label, f.limits())
			if err == nil {
				env.Out.Result(linkRow(l).Record, l.Link)
			}
			return err
		})
	cmd.Flags().StringVar(&label, "label", "", "a `TEXT` by which to know it; only you see it")
	return f.addTo(cmd)
}

func limitLinkCommand(env *cli.Env) *cobra.Command {
	var f linkFlags
	return f.addTo(timedDataCommand(env, "limit ID", `Replace a link's limits.

A limit that is left out is lifted.`, "godwit relay links limit 3fa4c1d209 --data /var/lib/godwit --uses 5",
		func(ctx context.Context, dir string, args []string) error {
			l, err := relay.LimitLink(ctx, dir, args[0], f.limits())
			if err == nil {
				env.Out.List([]output.Row{linkRow(l)}, "")
			}
			return err
		}))
}

func revokeLinkCommand(env *cli.Env) *cobra.Command {
	return timedDataCommand(env, "revoke ID", `End a link.

Accounts that have moved in stay. Revoking main puts a new link in its place.`, "godwit relay links revoke main --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			err := relay.RevokeLink(ctx, dir, args[0])
			if err == nil {
				env.Out.Resultf(struct {
					ID string `json:"id"`
				}{args[0]}, "Revoked %s.", args[0])
			}
			return err
		})
}
