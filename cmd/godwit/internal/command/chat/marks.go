package chat

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func markUnreadCommand(env *cli.Env) *cobra.Command {
	var from string
	cmd := cli.Define("unread CHAT", `Mark a chat's last message from somebody else as unread.

It is a reminder on this device. Nobody is told, and reading on in the chat ends it.`,
		"godwit chat unread Bob\ngodwit chat unread crew --from ID",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, args []string) error {
			err := markUnread(ctx, c, chat, from)
			if err == nil {
				env.Out.Resultf(output.IDRecord{ID: chat}, "Marked %s as unread.", args[0])
			}
			return err
		}))
	cmd.Flags().StringVar(&from, "from", "", "mark all from the message with this `ID` on")
	return cmd
}

func markUnread(ctx context.Context, c *client.Client, chat, from string) error {
	if from == "" {
		return c.MarkChatUnread(ctx, chat)
	}
	m, err := c.Message(ctx, from)
	if err == nil && m.Chat != chat {
		err = &client.Error{Code: client.CodeNotFound, Message: "that message is in another chat"}
	}
	if err != nil {
		return lookup.WithMessageHint(err)
	}
	return c.MarkUnread(ctx, m.ID)
}

func markReadCommand(env *cli.Env) *cobra.Command {
	var all bool
	one := lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, args []string) error {
		err := c.MarkChatRead(ctx, chat)
		if err == nil {
			env.Out.Resultf(output.IDRecord{ID: chat}, "Marked %s as read.", args[0])
		}
		return err
	})
	every := env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
		chats, err := c.MarkAllRead(ctx)
		if err == nil {
			env.Out.Resultf(struct {
				Chats int `json:"chats"`
			}{len(chats)}, "Nothing is unread now.")
		}
		return err
	})
	cmd := cli.Define("read [CHAT]", `Mark a chat, or all of them, as read on all your devices.

It sends no read receipt.`, "godwit chat read crew\ngodwit chat read --all",
		func(cmd *cobra.Command, args []string) error {
			switch {
			case all == (len(args) > 0):
				return cli.UsageError(cmd, "name a chat or give --all, but not both")
			case all:
				return every(cmd, args)
			}
			return one(cmd, args)
		})
	cmd.Flags().BoolVar(&all, "all", false, "mark every chat as read")
	return cmd
}
