package command

import (
	"cmp"
	"context"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/tui"
	"github.com/godwit-im/godwit/tui/plain"
)

func (a *app) screen() *cobra.Command {
	cmd := define("godwit [LINK]", `An end-to-end-encrypted messenger for the terminal, and its relay.

With no command it opens the screen; the first time, that creates your account.
With a link it also acts on that: an invite, a relay, a group or a channel.
Wherever a LINK is taken, "-" reads it from standard input and @FILE from a file.`,
		"godwit\ngodwit godwit://invite/...\ngodwit demo\ngodwit send Bob 'On my way'",
		func(cmd *cobra.Command, args []string) (err error) {
			var link string
			if len(args) > 0 {
				// A link that was wrapped in a mail and pasted without quotes comes in pieces.
				if link, err = input.Link(cmd.Context(), strings.Join(args, " ")); err != nil {
					return err
				}
				if _, err := client.LinkKind(link); err != nil {
					return err
				}
			}
			if err := a.takeTerminal(len(args) > 0 && args[0] == "-"); err != nil {
				return err
			}
			return a.openScreen(cmd.Context(), link)
		})
	a.addPlainFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		text := strings.ToLower(strings.Join(args, " "))
		if len(args) == 0 || text == "-" || strings.HasPrefix(text, "@") || strings.Contains(text, "://") || strings.Contains(text, "{") {
			return nil
		}
		return unknownCommand(cmd, args[0])
	}
	return cmd
}

func (a *app) addPlainFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.plain, "plain", false, "for screen readers: whole lines, states in words, no boxes")
}

// takeTerminal checks that there is a terminal for the screen. If standard input has been used up
// for something else, it becomes the keyboard again.
func (a *app) takeTerminal(usedStdin bool) error {
	if usedStdin {
		if keyboard, ok := input.Terminal(); ok {
			os.Stdin = keyboard
		}
	}
	if !a.plain && (!input.IsTerminal(os.Stdin) || !input.IsTerminal(os.Stdout)) {
		return &client.Error{Code: output.CodeNoTerminal, Message: "the screen needs a terminal, but input or output is redirected"}
	}
	return nil
}

func (a *app) openScreen(ctx context.Context, link string) error {
	defer tune(screenHeadroom)()
	profile, err := a.profile()
	if err != nil {
		return err
	}
	options := tui.Options{Link: link, SettingsFile: profile.Settings}
	if client.Exists(profile.Dir) {
		if options.Client, err = a.open(ctx, profile, onScreen); err != nil {
			return err
		}
		defer a.close(options.Client)
		return a.runScreen(ctx, options)
	}
	if err := a.offerSetup(ctx, profile, &options); err != nil {
		return err
	}
	return a.runScreen(ctx, options)
}

// offerSetup lets the welcome create, join or recover an account.
func (a *app) offerSetup(ctx context.Context, profile folders.Profile, screen *tui.Options) error {
	options, err := a.options(profile, onScreen)
	var passphrase string
	if err == nil && a.passphrase.File != "" {
		passphrase, err = a.passphrase.New(ctx)
	}
	screen.Create = func(ctx context.Context, setup client.Setup) (*client.Client, error) {
		setup.Passphrase = cmp.Or(setup.Passphrase, passphrase)
		if !a.timeoutGiven && (setup.Reach == client.OverTor || client.LinkReach(setup.Link) == client.OverTor) {
			a.timeout = torTimeout
		}
		ctx, cancel := a.patience(ctx)
		defer cancel()
		return client.Create(ctx, options, setup)
	}
	screen.Join = func(ctx context.Context, joining client.Joining) (*client.Client, error) {
		joining.Passphrase = cmp.Or(joining.Passphrase, passphrase)
		return client.Join(ctx, options, joining) // it waits for a person, so --timeout does not apply
	}
	screen.Recover = func(ctx context.Context, setup client.Setup, from client.Recovery) (*client.Client, error) {
		setup.Passphrase, from.Timeout = cmp.Or(setup.Passphrase, passphrase), time.Duration(a.timeout)
		c, _, err := client.Recover(ctx, options, setup, from)
		return c, err
	}
	return err
}

// runScreen leaves Ctrl+C to the full screen, and to any editor that it starts.
func (a *app) runScreen(ctx context.Context, options tui.Options) error {
	if a.plain {
		return stopped(ctx, plain.Run(ctx, options))
	}
	screenCtx, stop := untilSignal(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if ctx.Err() != nil {
		return nil
	}
	return stopped(screenCtx, tui.Run(screenCtx, options))
}
