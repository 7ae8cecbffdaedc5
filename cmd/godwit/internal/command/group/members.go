package group

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func nicknameCommand(env *cli.Env) *cobra.Command {
	return cli.Define("nickname CHAT NAME", "Choose what you are called in one group. An empty name clears it.", "godwit group nickname crew Ali",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			if err := c.SetGroupNickname(ctx, id, args[1]); err != nil {
				return err
			}
			env.Out.Result(output.IDRecord{ID: id}, "Changed your nickname.")
			return delivery.Flush(context.WithoutCancel(ctx), env, c)
		}))
}

func membersCommand(env *cli.Env) *cobra.Command {
	var banned bool
	cmd := cli.Define("members CHAT", "List a group's members.", "godwit group members crew\ngodwit group members crew --banned",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			g, err := c.Group(ctx, id)
			if err != nil {
				return err
			}
			if banned {
				g.Members = g.Banned
			}
			var rows []output.Row
			for _, m := range g.Members {
				remarks := output.When(m.Nickname != "", "("+m.Nickname+") ") + output.When(m.Absent, "yet to follow ") +
					output.When(m.HoldsBack, "holds back forward secrecy")
				rows = append(rows, output.Row{
					Record: hosted.Member{Account: m.Account, Name: m.Name, Role: string(m.Role), Nickname: m.Nickname, Absent: m.Absent, HoldsBack: m.HoldsBack},
					Cells:  []string{m.Account, string(m.Role), m.Name, strings.TrimSpace(remarks)},
				})
			}
			env.Out.List(rows, "Nobody.")
			return nil
		}))
	cmd.Flags().BoolVar(&banned, "banned", false, "list the banned accounts instead")
	return cmd
}

// memberCommand returns the command for one of an administrator's actions.
func memberCommand(env *cli.Env, action client.GroupAction, done, help string) *cobra.Command {
	return cli.Define(string(action)+" CHAT WHO", help, fmt.Sprintf("godwit group %s crew Bob", action),
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			account, err := c.FindInGroup(ctx, id, args[1])
			if err != nil {
				return output.WithHint(err, client.CodeNotFound, "see `godwit group members` and `godwit group requests`; `godwit sync` fetches what is new")
			}
			if err := c.ManageGroup(ctx, id, action, account); err != nil {
				return err
			}
			env.Out.Resultf(hosted.MemberChange{ID: id, Account: account}, "%s %s.", done, args[1])
			return nil
		}))
}

func requestsCommand(env *cli.Env) *cobra.Command {
	return cli.Define("requests CHAT", "List who waits to be let into a group, or for a new key.", "godwit sync && godwit group requests crew",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			requests, err := c.GroupRequests(ctx, id)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, r := range requests {
				kind := strings.TrimPrefix(string(r.Kind), "group_")
				rows = append(rows, output.Row{
					Record: struct {
						Account string `json:"account"`
						Name    string `json:"name"`
						Kind    string `json:"kind"`
					}{r.Account, r.Name, kind},
					Cells: []string{r.Account, kind, r.Name},
				})
			}
			env.Out.List(rows, "No requests. `godwit sync` fetches new ones.")
			return nil
		}))
}
