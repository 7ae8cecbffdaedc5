// Package command is the godwit command line. It lists the commands, and each package under it holds
// one group of them: they turn flags into calls of packages client, relay and tui, and the results
// into output.
package command

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/account"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/backup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/channel"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/chat"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/contact"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/device"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/doctor"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/group"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/hosting"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/message"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/online"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/outbox"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/screen"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func newRoot(env *cli.Env) *cobra.Command {
	cobra.EnableCommandSorting = false
	cobra.MousetrapHelpText = "" // a double click on Windows opens the screen
	root := screen.Command(env)
	root.Version = buildVersion()
	root.SetVersionTemplate("godwit {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	env.AddFlags(root)

	section := func(title string, commands ...func(*cli.Env) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, newCommand := range commands {
			cmd := newCommand(env)
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Account", screen.Demo, account.Init, account.Whoami, account.Name, account.Passphrase, account.Reach, device.Command, account.Migrate)
	section("Safekeeping", backup.Phrase, backup.Backup, backup.Restore, account.Recover, backup.Export, backup.Wallet, doctor.Command, doctor.Log)
	section("People", contact.Invite, contact.Command, contact.Requests)
	section("Messages", message.Send, online.Sync, chat.List, message.Read, message.Mentions, message.Pins, message.Files, message.Save, message.Search, chat.Unread,
		message.Command, chat.Command, outbox.Command, online.Watch)
	section("Staying on", online.Service, online.Unlock, online.Run)
	section("Groups and channels", group.Command, channel.Command)
	section("Hosting", hosting.Command)
	root.AddCommand(versionCommand(env))
	addHelp(root)
	addChatCompletion(env, root)
	return root
}

// Tree returns the commands, for generating their manual pages and completion scripts.
func Tree() *cobra.Command { return newRoot(&cli.Env{Out: &output.Printer{}}) }

// run runs the command that args name, after showing the commands to prepare, and returns the exit code.
func run(args []string, prepare func(root *cobra.Command)) int {
	// A closed pipe must fail a write and not kill the process, which may be serving other commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := cli.UntilSignal(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	env := &cli.Env{Out: &output.Printer{Out: os.Stdout, Err: os.Stderr}}
	env.Out.Terminal = input.IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"
	client.OnKeyringWait(func() (context.Context, context.CancelFunc) { return env.WithKeyringTimeout(ctx) })
	root := newRoot(env)
	prepare(root)
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// Parsing stops at the first mistake, and --json may come after it.
		env.Out.JSON = env.Out.JSON || slices.Contains(args, "--json")
		return cli.FlagError(cmd, err)
	})
	return env.Out.Exit(root.ExecuteContext(ctx))
}
