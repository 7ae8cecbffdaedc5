package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

type moveFlags struct {
	link                            string
	all, force, abandon, withGroups bool
}

// Migrate returns "godwit migrate".
func Migrate(env *cli.Env) *cobra.Command {
	var move moveFlags
	cmd := cli.Define("migrate [LINK]", `Move the account to another relay.

Identity, contacts and history stay. With --with-groups, the groups and channels
that you own on the relay you leave go along; others stay on their hosts.
The relay is checked before anything changes. A move that is interrupted goes on
whenever Godwit runs; without LINK, this waits for it. LINK may be "embedded".`,
		`godwit migrate @relay-link.txt
godwit migrate @relay-link.txt --with-groups
godwit migrate --all-profiles @relay-link.txt
godwit migrate --abandon`,
		func(cmd *cobra.Command, args []string) (err error) {
			if move.abandon && (move.force || move.withGroups || len(args) > 0) {
				return cli.UsageError(cmd, "--abandon takes neither a link nor --force or --with-groups")
			}
			if len(args) > 0 {
				move.link, err = input.Link(cmd.Context(), args[0])
				if err != nil {
					return err
				}
			}
			if move.all {
				return moveAll(cmd.Context(), env, move)
			}
			profile, err := env.Profile()
			if err != nil {
				return err
			}
			return moveProfile(cmd.Context(), env, profile, move)
		})
	cmd.Flags().BoolVar(&move.withGroups, "with-groups", false, "also move the groups and channels that you own on the relay you leave, or have left")
	cmd.Flags().BoolVar(&move.all, "all-profiles", false, "move every profile, one after the other")
	cmd.Flags().BoolVar(&move.force, "force", false, "go on with a stopped move, even if the account has moved elsewhere meanwhile")
	cmd.Flags().BoolVar(&move.abandon, "abandon", false, "give up a move that has not changed the home relay yet")
	return cmd
}

// moveAll goes on after a failure, and ends with the code of the first.
func moveAll(ctx context.Context, env *cli.Env, move moveFlags) error {
	f, err := env.Folders()
	if err != nil {
		return err
	}
	profiles, err := f.Profiles()
	if err != nil {
		return err
	}
	profiles = slices.DeleteFunc(profiles, func(p folders.Profile) bool { return !client.Exists(p.Dir) })
	if len(profiles) == 0 {
		return &client.Error{Code: client.CodeNoAccount, Message: "there is no profile to move"}
	}
	var problems []*output.Problem
	for _, profile := range profiles {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		env.Out.Advise("Profile %s:", profile.Name)
		if problem := output.Explain(moveProfile(ctx, env, profile, move)); problem != nil {
			problems = append(problems, problem)
			env.Out.Result(output.Failure{Profile: profile.Name, Error: problem})
			env.Out.Complain(problem)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	summary := &client.Error{
		Code:    problems[0].Code,
		Message: fmt.Sprintf("%d of %s did not finish moving", len(problems), output.Count(len(profiles), "profile")),
		Hint:    "running `godwit migrate` again leaves alone those that did",
	}
	if len(problems) < len(profiles) && summary.Code != client.CodeUnfinished {
		summary.Code = client.CodeFailed // the others promise that nothing has changed
	}
	return output.Reported(summary)
}

func moveProfile(ctx context.Context, env *cli.Env, profile folders.Profile, move moveFlags) error {
	how := cli.Online
	if move.abandon {
		how = cli.Offline // or the move would resume first
	}
	c, err := env.Open(ctx, profile, how)
	if err != nil {
		return err
	}
	defer env.Close(c)
	waiting, cancel := env.WithTimeout(ctx)
	defer cancel()
	if move.abandon {
		err = c.AbandonMove(waiting)
	} else {
		err = finishMove(waiting, env.Out, c, move)
	}
	if err != nil {
		return err
	}
	if err := show.Account(ctx, env.Out, c, profile.Name); err != nil || move.abandon {
		return err
	}
	refused := showChats(ctx, env, c)
	return cmp.Or(delivery.Flush(ctx, env, c), refused)
}

func finishMove(ctx context.Context, out *output.Printer, c *client.Client, move moveFlags) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	var chats []string
	if move.withGroups {
		move.link, chats, err = chatsToMove(ctx, c, status, move.link)
		if err != nil {
			return err
		}
	}
	switch unfinished := status.Move != nil && !status.Move.Done(); {
	case move.link != "":
		err = c.MoveWith(ctx, move.link, chats)
		err = output.WithHint(err, client.CodeNotAllowed, "`godwit migrate` waits for an unfinished move, and `godwit migrate --abandon` gives it up")
	case status.Move == nil || move.force && !unfinished:
		err = &client.Error{Code: output.CodeUsage, Message: "no move is under way", Hint: "`godwit migrate LINK` starts one"}
	}
	if err == nil && move.force && status.Move != nil && status.Move.Stopped {
		err = c.ResumeMove(ctx)
	}
	if err != nil {
		return err
	}
	showMove(ctx, out, c)
	err = c.WaitMove(ctx)
	return output.WithHint(err, client.CodeRefused, "`godwit migrate --force` tries again, and `godwit migrate --abandon` gives the move up")
}

// showMove prints each step and each obstacle, until the move ends or stops, or ctx ends.
func showMove(ctx context.Context, out *output.Printer, c *client.Client) {
	shown, problem := 0, ""
	status, err := c.Status(ctx)
	if err == nil && (status.Move == nil || status.Move.Done() && len(status.Move.Chats) == 0) {
		out.Advise("The account lives on that relay.")
		return
	}
	for ; err == nil && status.Move != nil; status, err = c.NextStatus(ctx, status) {
		move := status.Move
		for ; shown < len(move.Steps) && shown <= move.Current; shown++ {
			out.Advise("[%d/%d] %s", shown+1, len(move.Steps), move.Steps[shown])
		}
		if move.Done() || move.Stopped {
			return
		}
		if move.Problem != problem && move.Problem != "" {
			out.Advise("      still trying: %s", move.Problem)
		}
		problem = move.Problem
	}
}
