// Package message has the commands that send, read, find and change messages.
package message

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Send returns "godwit send".
func Send(env *cli.Env) *cobra.Command {
	var message client.Outgoing
	var wait delivery.WaitFlag
	var lines, original bool
	var files []string
	cmd := cli.Define("send CHAT [TEXT]", `Send a message.

CHAT is an ID, an alias, a name, or "self". Without TEXT, standard input is the
message. It is stored before it is sent, so exit code 3 means that it is still on
its way: do not send it again. With --key, running the command again is safe.
What you send to a channel is public, and not encrypted.

If no chat has that name, it may be the one under which someone joined a group of
yours. In a team they get the message; elsewhere a request, and then the message.

A JPEG, PNG, WebP or GIF loses its position, dates and other metadata. About a video
or another kind of picture you are asked; with no terminal it needs --original.`,
		`godwit send Bob "The build is green"
df -h | godwit send self
godwit send Bob "The slides" --file talk.pdf
godwit send ops "Disk full on db1" --key "disk-$(date +%F)" --wait delivered
tail -f app.log | godwit send ops --lines`,
		func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			switch {
			case lines && message.Key != "":
				return cli.UsageError(cmd, "--lines cannot be used with --key, which names one message")
			case lines && (len(args) > 1 || len(files) > 0):
				return cli.UsageError(cmd, "--lines reads standard input, and takes no TEXT and no --file")
			case original && len(files) == 0:
				return cli.UsageError(cmd, "--original is about files, and there is no --file")
			case lines:
				return env.WithClient(ctx, cli.Online, func(c *client.Client) error { return sendLines(ctx, env, c, args[0], message, wait) })
			}
			if onlyFiles := len(files) > 0 && len(args) == 1 && input.IsTerminal(os.Stdin); !onlyFiles {
				message.Text, err = readText(ctx, env.Out, args[1:])
				if err != nil {
					return err
				}
			}
			return env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
				chat, err := lookup.Recipient(ctx, c, args[0])
				if err != nil {
					return err
				}
				var attachments []client.Attachment
				for _, path := range files {
					attachments = append(attachments, client.Attachment{Path: path, Original: original})
				}
				sent, err := queue(ctx, c, chat, message, attachments...)
				if _, canAsk := input.Terminal(); canAsk && client.ErrorCode(err) == client.CodeCannotClean {
					err = askAboutOriginals(ctx, env.Out, attachments)
					if err == nil {
						sent, err = queue(ctx, c, chat, message, attachments...)
					}
				}
				if err != nil {
					return err
				}
				if len(files) > 0 {
					defer showFileProgress(ctx, env.Out, c, sent.ID, "uploading", func() {})()
				}
				ctx, cancel := env.WithTimeout(ctx)
				defer cancel()
				return delivery.Await(ctx, env.Out, c, chat, sent.ID, wait)
			})(cmd, args)
		})
	wait.AddTo(cmd)
	cmd.Flags().StringVar(&message.Key, "key", "", "send once, however often this `KEY` and content are given")
	cmd.Flags().StringVar(&message.ReplyTo, "reply", "", "answer the message with this `ID`")
	cmd.Flags().StringArrayVar(&files, "file", nil, "attach the file at `PATH`; can be repeated")
	cmd.Flags().BoolVar(&original, "original", false, "send the files as they are, with any position and dates in them")
	cmd.Flags().BoolVar(&message.Markdown, "markdown", false, "mark the text as Markdown")
	cmd.Flags().BoolVar(&lines, "lines", false, "send each line of standard input as a message")
	return cmd
}

// askAboutOriginals asks about each file that cannot be cleaned. The others are cleaned all the same.
func askAboutOriginals(ctx context.Context, out *output.Printer, attachments []client.Attachment) error {
	for i, attachment := range attachments {
		why := attachment.Check()
		if client.ErrorCode(why) != client.CodeCannotClean {
			continue
		}
		out.Advise("%s.", why.Error())
		yes, err := input.ConfirmAtKeyboard(ctx, "Send it as it is?")
		if err != nil {
			return err
		}
		if !yes {
			return &client.Error{Code: client.CodeCannotClean, Message: "nothing was sent"}
		}
		attachments[i].Original = true
	}
	return nil
}

// readText returns a TEXT argument, or standard input if there is none.
func readText(ctx context.Context, out *output.Printer, args []string) (string, error) {
	if len(args) > 0 && args[0] != "-" {
		return args[0], nil
	}
	if input.IsTerminal(os.Stdin) {
		out.Advise("Type the message, then Ctrl+D on an empty line.")
	}
	return input.Message(ctx, os.Stdin)
}

func queue(ctx context.Context, c *client.Client, chat string, message client.Outgoing, files ...client.Attachment) (sent client.Message, err error) {
	// A signal must not leave it unknown whether the message was stored.
	ctx = context.WithoutCancel(ctx)
	if len(files) > 0 {
		sent, err = c.SendAttachments(ctx, chat, message, files...)
	} else {
		sent, err = c.Send(ctx, chat, message)
	}
	return sent, lookup.WithMessageHint(err)
}
