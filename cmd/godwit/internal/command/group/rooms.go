package group

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func roomsCommand(env *cli.Env) *cobra.Command {
	return cli.Define("rooms TEAM", `List a team's rooms, and which of them you are in.

"godwit group join ROOM" comes back to one that you have left.`, "godwit group rooms acme",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			rooms, err := c.Rooms(ctx, id)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, r := range rooms {
				rows = append(rows, output.Row{
					Record: struct {
						ID          string            `json:"id"`
						Name        string            `json:"name"`
						Description string            `json:"description"`
						Private     bool              `json:"private"`
						State       client.GroupState `json:"state,omitzero"`
					}{r.ID, r.Name, r.Description, r.Private, r.State},
					Cells: []string{r.ID, r.Name, string(r.State) + output.When(r.State == "", "not joined"), output.When(r.Private, "private"), r.Description},
				})
			}
			env.Out.List(rows, "No rooms. An administrator adds one with `godwit group create NAME --in TEAM`.")
			return nil
		}))
}

// findRoom returns the room with this ID or name in any of the user's teams, or two empty IDs.
func findRoom(ctx context.Context, c *client.Client, name string) (team, room string, err error) {
	chats, err := c.Chats(ctx, 0)
	if err != nil {
		return "", "", err
	}
	var found int
	for _, chat := range chats {
		if !chat.IsTeam || chat.ReadOnly {
			continue
		}
		rooms, err := c.Rooms(ctx, chat.ID)
		if err != nil {
			return "", "", err
		}
		for _, r := range rooms {
			if r.ID == name {
				return chat.ID, r.ID, nil
			}
			if strings.EqualFold(r.Name, name) {
				team, room, found = chat.ID, r.ID, found+1
			}
		}
	}
	if found > 1 {
		return "", "", &client.Error{
			Code: client.CodeAmbiguous, Message: fmt.Sprintf("%d rooms are called %q", found, name), Hint: "`godwit group rooms TEAM` lists them, with their IDs",
		}
	}
	return team, room, nil
}

// findInvitee returns the account that name means: for a room a member of its team, and otherwise a contact.
func findInvitee(ctx context.Context, c *client.Client, id, name string) (string, error) {
	if chat, err := c.Chat(ctx, id); err == nil && chat.Team != "" {
		return c.FindInGroup(ctx, chat.Team, name)
	}
	return lookup.Person(ctx, c, name)
}

func joinRoom(ctx context.Context, c *client.Client, name string) (client.GroupInfo, error) {
	team, room, err := findRoom(ctx, c, name)
	if err == nil && room == "" {
		return c.JoinGroup(ctx, name) // which says what is wrong with it as a link
	}
	if err == nil {
		err = c.JoinRoom(ctx, team, room)
	}
	if err != nil {
		return client.GroupInfo{}, err
	}
	return c.Group(ctx, room)
}
