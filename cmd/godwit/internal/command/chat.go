package command

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

func (a *app) chat() *cobra.Command {
	yes, no := new(true), new(false)
	return family("chat", "Mute, pin or archive a chat, or make its messages disappear.", "godwit chat mute crew\ngodwit chat disappear Bob 7d",
		a.organize("mute", "Muted", "Get no notifications from a chat. Its messages still count as unread.", client.Organizing{Muted: yes}),
		a.organize("unmute", "Unmuted", "Get notifications from a chat again.", client.Organizing{Muted: no}),
		a.organize("pin", "Pinned", "Keep a chat at the top of the screen's list.", client.Organizing{Pinned: yes}),
		a.organize("unpin", "Unpinned", "Let a chat sort like the others again.", client.Organizing{Pinned: no}),
		a.organize("archive", "Archived", "Hide a chat on the screen, until a message arrives while it is not muted.", client.Organizing{Archived: yes}),
		a.organize("unarchive", "Unarchived", "Show a chat on the screen again.", client.Organizing{Archived: no}),
		a.disappear(), a.receipts())
}

func (a *app) organize(verb, done, help string, change client.Organizing) *cobra.Command {
	return define(verb+" CHAT", help, "godwit chat "+verb+" Bob",
		a.withChat(func(ctx context.Context, c *client.Client, chat string, args []string) error {
			err := c.Organize(ctx, chat, change)
			if err == nil {
				a.out.Resultf(idRecord{chat}, "%s %s.", done, args[0])
			}
			return err
		}))
}

func (a *app) disappear() *cobra.Command {
	var wait waitFlag
	var after input.Duration
	cmd := define("disappear CHAT DURATION", `Make a chat's new messages disappear, so long after they arrive.

DURATION is from 5s to 365d, or "off". It holds for everyone in the chat who uses Godwit.`,
		"godwit chat disappear Bob 7d\ngodwit chat disappear Bob off",
		a.withChat(func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			ctx, cancel := a.patience(ctx)
			defer cancel()
			sent, err := c.SetDisappearing(ctx, chat, time.Duration(after))
			if err != nil {
				return err
			}
			done := "New messages are kept"
			if after > 0 {
				done += " for " + after.String()
			}
			return a.printChanged(ctx, c, chat, sent, done, wait)
		}))
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := after.Set(args[1]); err != nil && !strings.EqualFold(args[1], "off") {
			return usage(cmd, `%.40q is not a duration or "off": %v`, args[1], err)
		}
		return nil
	}
	wait.addTo(cmd)
	return cmd
}

func (a *app) receipts() *cobra.Command {
	return define("receipts [on|off]", `Show or set whether this device tells contacts that you have read their messages.

It is off at first, and applies to all direct chats.`, "godwit chat receipts on",
		a.local(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				setting := choice{allowed: []string{"on", "off"}}
				if setting.Set(args[0]) != nil {
					return &client.Error{Code: client.CodeBadInput, Message: `read receipts are "on" or "off"`}
				}
				if err := c.SetReadReceipts(ctx, setting.value == "on"); err != nil {
					return err
				}
			}
			on, err := c.ReadReceipts(ctx)
			if err == nil {
				a.out.Resultf(struct {
					ReadReceipts bool `json:"read_receipts"`
				}{on}, "Read receipts are %s%s.", when(on, "on"), when(!on, "off"))
			}
			return err
		}))
}
