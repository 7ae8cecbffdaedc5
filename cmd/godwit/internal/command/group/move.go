package group

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func moveCommand(env *cli.Env) *cobra.Command {
	var takeOver bool
	cmd := cli.Define("move CHAT [LINK]", `Move a group that you own to another relay, by default your home relay.

It stays the same chat, with its history, members, roles and settings, but its
invite links stop working. A team moves with its rooms. The old host may be dead.
Members follow by themselves, and are let in while an administrator is online.
LINK may be "embedded".`,
		"godwit group move crew\ngodwit group move crew @relay-link.txt\ngodwit group move crew --take-over",
		hosted.WithNewHost(env, client.Group, func(ctx context.Context, c *client.Client, id, link string) error {
			before, err := c.Group(ctx, id)
			if err != nil {
				return err
			}
			g, err := c.MoveGroup(ctx, id, client.HostMove{Relay: link, TakeOver: takeOver})
			if err != nil {
				if before.Role == client.GroupAdmin && !takeOver {
					err = output.WithHint(err, client.CodeRefused, "that takes --take-over")
				}
				return err
			}
			hosted.Linger(ctx, env, c, id)
			if later, err := c.Group(context.WithoutCancel(ctx), id); err == nil {
				g = later
			}
			moved := before.Host != g.Host || before.Move != nil
			env.Out.Result(newGroupRecord(g), hosted.Outcome(g.Name, g.Host, moved))
			if moved && before.Role != client.GroupOwner {
				env.Out.Advise("You are its owner now. Each member is asked whether to follow.")
			}
			hosted.ShowAbsent(env.Out, g)
			if g.Warning != "" {
				env.Out.Advise("warning: %s", g.Warning)
			}
			return nil
		}))
	cmd.Flags().BoolVar(&takeOver, "take-over", false, "as an administrator, stand in for an owner who is gone with the host")
	return cmd
}

func moveLinkCommand(env *cli.Env) *cobra.Command {
	return cli.Define("move-link CHAT", `Print a link to a group that has moved, for a member who has not followed.

It is for those on another client whom Godwit could not reach, and lets in nobody
but the members from before the move.`, "godwit group move-link crew",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			link, err := c.GroupMoveLink(ctx, id)
			if err == nil {
				env.Out.Result(struct {
					ID   string `json:"id"`
					Link string `json:"link"`
				}{id, link}, link)
			}
			return err
		}))
}

func followCommand(env *cli.Env) *cobra.Command {
	return cli.Define("follow CHAT", `Follow a group that an administrator has taken over.

That makes them its owner, and connects you to the host that they chose. Do it
only if the owner and the old host are really gone; "godwit group decline" says no.
A move by the owner is followed without asking.`, "godwit requests\ngodwit group follow crew",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			request, err := findTakeOver(ctx, c, id)
			if err == nil {
				_, err = c.Accept(ctx, request.ID)
			}
			if err != nil {
				return err
			}
			g, err := c.Group(ctx, id)
			if err != nil {
				return err
			}
			env.Out.Resultf(newGroupRecord(g), "Following %s to %s.", g.Name, g.Host)
			if g.Move != nil {
				env.Out.Advise("You are let in while an administrator is online; `godwit sync` fetches the answer.")
			}
			return nil
		}))
}

// findTakeOver returns the request that asks whether to follow a group.
func findTakeOver(ctx context.Context, c *client.Client, id string) (client.Request, error) {
	requests, err := c.Requests(ctx)
	if err != nil {
		return client.Request{}, err
	}
	if i := slices.IndexFunc(requests, func(r client.Request) bool { return r.Kind == client.GroupMoveRequest && r.Group == id }); i >= 0 {
		return requests[i], nil
	}
	return client.Request{}, &client.Error{
		Code: client.CodeNotFound, Message: "nobody asks you to follow that group", Hint: "`godwit sync` fetches what is new, and `godwit requests` lists it",
	}
}

// findDeclinable returns the invitation to a group, or else the request to follow it.
func findDeclinable(ctx context.Context, c *client.Client, name string) (client.Request, error) {
	invitation, err := findInvitation(ctx, c, name)
	if client.ErrorCode(err) != client.CodeNotFound {
		return invitation, err
	}
	if id, unknown := c.FindChat(ctx, name); unknown == nil {
		if request, none := findTakeOver(ctx, c, id); none == nil {
			return request, nil
		}
	}
	return invitation, err
}
