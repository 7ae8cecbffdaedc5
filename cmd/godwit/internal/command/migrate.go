package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

type moveFlags struct {
	link                string
	all, force, abandon bool
}

func (a *app) migrate() *cobra.Command {
	var move moveFlags
	cmd := define("migrate [LINK]", `Move the account to another relay.

Identity, contacts and history stay; groups and channels stay on their hosts.
The relay is checked before anything changes. A move that is interrupted goes on
whenever Godwit runs; without LINK, this waits for it. LINK may be "embedded".`,
		`godwit migrate @relay-link.txt
godwit migrate --all-profiles @relay-link.txt
godwit migrate --abandon`,
		func(cmd *cobra.Command, args []string) (err error) {
			if move.abandon && (move.force || len(args) > 0) {
				return usage(cmd, "--abandon takes neither a link nor --force")
			}
			if len(args) > 0 {
				if move.link, err = input.Link(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			if move.all {
				return a.moveAll(cmd.Context(), move)
			}
			profile, err := a.profile()
			if err != nil {
				return err
			}
			return a.move(cmd.Context(), profile, move)
		})
	cmd.Flags().BoolVar(&move.all, "all-profiles", false, "move every profile, one after the other")
	cmd.Flags().BoolVar(&move.force, "force", false, "go on with a stopped move, even if the account has moved elsewhere meanwhile")
	cmd.Flags().BoolVar(&move.abandon, "abandon", false, "give up a move that has not changed the home relay yet")
	return cmd
}

// moveAll goes on after a failure, and ends with the code of the first.
func (a *app) moveAll(ctx context.Context, move moveFlags) error {
	f, err := a.folders()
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
		a.out.Advise("Profile %s:", profile.Name)
		if problem := output.Explain(a.move(ctx, profile, move)); problem != nil {
			problems = append(problems, problem)
			a.out.Result(output.Failure{Profile: profile.Name, Error: problem})
			a.out.Complain(problem)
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

func (a *app) move(ctx context.Context, profile folders.Profile, move moveFlags) error {
	how := online
	if move.abandon {
		how = offline // or the move would resume first
	}
	c, err := a.open(ctx, profile, how)
	if err != nil {
		return err
	}
	defer a.close(c)
	waiting, cancel := a.patience(ctx)
	defer cancel()
	if move.abandon {
		err = c.AbandonMove(waiting)
	} else {
		err = a.finishMove(waiting, c, move)
	}
	if err != nil {
		return err
	}
	if err := a.printAccount(ctx, c, profile.Name); err != nil || move.abandon {
		return err
	}
	return a.flush(ctx, c)
}

func (a *app) finishMove(ctx context.Context, c *client.Client, move moveFlags) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	switch unfinished := status.Move != nil && !status.Move.Done(); {
	case move.link != "":
		err = c.Move(ctx, move.link)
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
	a.showMove(ctx, c)
	err = c.WaitMove(ctx)
	return output.WithHint(err, client.CodeRefused, "`godwit migrate --force` tries again, and `godwit migrate --abandon` gives the move up")
}

// showMove prints each step and each obstacle, until the move ends or stops, or ctx ends.
func (a *app) showMove(ctx context.Context, c *client.Client) {
	shown, problem := 0, ""
	status, err := c.Status(ctx)
	if err == nil && (status.Move == nil || status.Move.Done()) {
		a.out.Advise("The account lives on that relay.")
		return
	}
	for ; err == nil && status.Move != nil; status, err = c.NextStatus(ctx, status) {
		move := status.Move
		for ; shown < len(move.Steps) && shown <= move.Current; shown++ {
			a.out.Advise("[%d/%d] %s", shown+1, len(move.Steps), move.Steps[shown])
		}
		if move.Done() || move.Stopped {
			return
		}
		if move.Problem != problem && move.Problem != "" {
			a.out.Advise("      still trying: %s", move.Problem)
		}
		problem = move.Problem
	}
}
