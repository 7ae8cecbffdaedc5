package chat

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Command returns "godwit chat" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	yes, no := new(true), new(false)
	return cli.Parent("chat", "Mute, pin, archive or mark a chat, or make its messages disappear.", "godwit chat mute crew\ngodwit chat disappear Bob 7d",
		organizeCommand(env, "mute", "Muted", "Get no notifications from a chat. Its messages still count as unread.", client.Organizing{Muted: yes}),
		organizeCommand(env, "unmute", "Unmuted", "Get notifications from a chat again.", client.Organizing{Muted: no}),
		organizeCommand(env, "pin", "Pinned", "Keep a chat at the top of the screen's list.", client.Organizing{Pinned: yes}),
		organizeCommand(env, "unpin", "Unpinned", "Let a chat sort like the others again.", client.Organizing{Pinned: no}),
		organizeCommand(env, "archive", "Archived", "Hide a chat on the screen, until a message arrives while it is not muted.", client.Organizing{Archived: yes}),
		organizeCommand(env, "unarchive", "Unarchived", "Show a chat on the screen again.", client.Organizing{Archived: no}),
		markReadCommand(env), markUnreadCommand(env), notifyCommand(env), disappearCommand(env), receiptsCommand(env))
}

func organizeCommand(env *cli.Env, verb, done, help string, change client.Organizing) *cobra.Command {
	return cli.Define(verb+" CHAT", help, "godwit chat "+verb+" Bob",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, args []string) error {
			err := c.Organize(ctx, chat, change)
			if err == nil {
				env.Out.Resultf(output.IDRecord{ID: chat}, "%s %s.", done, args[0])
			}
			return err
		}))
}

func notifyCommand(env *cli.Env) *cobra.Command {
	level := cli.Choice{Allowed: []string{string(client.NotifyAll), string(client.NotifyMentions), string(client.NotifyNone)}}
	cmd := cli.Define("notify CHAT all|mentions|none", `Choose which of a chat's messages notify, on all your devices.

A mention is your name after an @ or before a colon at the start, a reply to you, @all,
or one of the keywords in your settings. "none" is the same as muting the chat.`,
		"godwit chat notify crew mentions",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, args []string) error {
			err := c.SetNotify(ctx, chat, client.NotifyLevel(level.Value))
			if err == nil {
				env.Out.Resultf(struct {
					ID     string `json:"id"`
					Notify string `json:"notify"`
				}{chat, level.Value}, "Notifications from %s: %s.", args[0], level.Value)
			}
			return err
		}))
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if level.Set(args[1]) != nil {
			return cli.UsageError(cmd, "%.40q is not a level: choose all, mentions or none", args[1])
		}
		return nil
	}
	return cmd
}

func disappearCommand(env *cli.Env) *cobra.Command {
	var wait delivery.WaitFlag
	var after input.Duration
	cmd := cli.Define("disappear CHAT DURATION", `Make a chat's new messages disappear, so long after they arrive.

DURATION is from 5s to 365d, or "off". It holds for everyone in the chat who uses Godwit.
In a group, only administrators set it.`,
		"godwit chat disappear Bob 7d\ngodwit chat disappear Bob off",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			ctx, cancel := env.WithTimeout(ctx)
			defer cancel()
			sent, err := c.SetDisappearing(ctx, chat, time.Duration(after))
			if err != nil {
				return err
			}
			done := "New messages are kept"
			if after > 0 {
				done += " for " + after.String()
			}
			return delivery.PrintChange(ctx, env.Out, c, chat, sent, done, wait)
		}))
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := after.Set(args[1]); err != nil && !strings.EqualFold(args[1], "off") {
			return cli.UsageError(cmd, `%.40q is not a duration or "off": %v`, args[1], err)
		}
		return nil
	}
	wait.AddTo(cmd)
	return cmd
}

func receiptsCommand(env *cli.Env) *cobra.Command {
	return cli.Define("receipts [on|off]", `Show or set whether this device tells contacts that you have read their messages.

It is off at first, and applies to all direct chats.`, "godwit chat receipts on",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				setting := cli.Choice{Allowed: []string{"on", "off"}}
				if setting.Set(args[0]) != nil {
					return &client.Error{Code: client.CodeBadInput, Message: `read receipts are "on" or "off"`}
				}
				if err := c.SetReadReceipts(ctx, setting.Value == "on"); err != nil {
					return err
				}
			}
			on, err := c.ReadReceipts(ctx)
			if err == nil {
				env.Out.Resultf(struct {
					ReadReceipts bool `json:"read_receipts"`
				}{on}, "Read receipts are %s%s.", output.When(on, "on"), output.When(!on, "off"))
			}
			return err
		}))
}
