// Package command is the godwit command line: it turns flags into calls of packages client, relay
// and tui, and their results into output.
package command

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// app is one run of the program: the flags that commands share, and its output.
type app struct {
	home, profileName string
	passphrase        input.Secret
	timeout           input.Duration
	timeoutGiven      bool
	plain             bool
	out               *output.Printer
}

// run runs the command that args name, after showing the commands to prepare, and returns the exit code.
func run(args []string, prepare func(root *cobra.Command)) int {
	// A closed pipe must fail a write and not kill the process, which may be serving other commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := untilSignal(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	a := &app{out: &output.Printer{Out: os.Stdout, Err: os.Stderr}}
	a.out.Terminal = input.IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"
	client.OnKeyringWait(func() (context.Context, context.CancelFunc) { return a.awaitKeyring(ctx) })
	root := a.root()
	prepare(root)
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// Parsing stops at the first mistake, and --json may come after it.
		a.out.JSON = a.out.JSON || slices.Contains(args, "--json")
		return usage(cmd, "%v", err)
	})
	return a.out.Exit(root.ExecuteContext(ctx))
}

// Tree returns the commands, for generating their manual pages and completion scripts.
func Tree() *cobra.Command { return (&app{out: &output.Printer{}}).root() }

// untilSignal returns a context that the first of these signals ends; a second one kills the
// process. A hang-up that is being ignored, as under nohup, stays ignored.
func untilSignal(parent context.Context, signals ...os.Signal) (context.Context, context.CancelFunc) {
	signals = slices.DeleteFunc(signals, func(s os.Signal) bool { return s == syscall.SIGHUP && signal.Ignored(s) })
	ctx, stop := signal.NotifyContext(parent, signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	cobra.MousetrapHelpText = "" // a double click on Windows opens the screen
	root := a.screen()
	root.Version = buildVersion()
	root.SetVersionTemplate("godwit {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true

	a.timeout = input.Duration(30 * time.Second)
	a.passphrase = input.Secret{Name: "the profile's passphrase", Flag: "--passphrase-file"}
	flags := root.PersistentFlags()
	flags.StringVar(&a.home, "home", "", "keep settings, profiles and logs in `DIR` (or GODWIT_HOME)")
	flags.StringVar(&a.profileName, "profile", "", "use the profile `NAME` (or GODWIT_PROFILE; default \"default\")")
	flags.StringVar(&a.passphrase.File, "passphrase-file", "", "read the passphrase from `FILE` (or GODWIT_PASSPHRASE_FILE)")
	flags.BoolVar(&a.out.JSON, "json", false, "print one JSON object per line")
	flags.Var(&a.timeout, "timeout", "the longest wait for the network")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		a.readEnvironment()
		a.timeoutGiven = cmd.Flags().Changed("timeout")
		return checkFlags(cmd)
	}

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Account", a.demo(), a.init(), a.whoami(), a.name(), a.changePassphrase(), a.reach(), a.device(), a.migrate())
	section("Safekeeping", a.phrase(), a.backup(), a.restore(), a.resumable(a.recover()), a.export(), a.wallet(), a.doctor(), a.log())
	section("People", a.invite(), a.contact())
	section("Messages", a.send(), a.sync(), a.chats(), a.read(), a.save(), a.search(), a.unread(), a.message(), a.chat(), a.outbox(), a.watch(), a.run())
	section("Groups and channels", a.group(), a.channel())
	section("Hosting", a.relay())
	root.AddCommand(a.version())
	addHelp(root)
	a.completeChats(root)
	return root
}

// readEnvironment fills in the flags that were not given.
func (a *app) readEnvironment() {
	a.home = cmp.Or(a.home, os.Getenv("GODWIT_HOME"))
	a.profileName = cmp.Or(a.profileName, os.Getenv("GODWIT_PROFILE"), "default")
	a.passphrase.File = cmp.Or(a.passphrase.File, os.Getenv("GODWIT_PASSPHRASE_FILE"))
}

// patience bounds one wait for the network by --timeout.
func (a *app) patience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(a.timeout))
}

// awaitKeyring says what is being waited for, and bounds that wait.
func (a *app) awaitKeyring(ctx context.Context) (context.Context, context.CancelFunc) {
	a.out.Advise("Waiting for the OS keyring, which may be asking to be unlocked.")
	if !a.timeoutGiven && input.IsTerminal(os.Stderr) { // somebody has to find its prompt, and type
		return context.WithTimeout(ctx, 2*time.Minute)
	}
	return a.patience(ctx)
}
