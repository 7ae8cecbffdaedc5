// Package screen has the commands that open the screen: godwit itself, and the demo.
package screen

import (
	"cmp"
	"context"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/tune"
	"github.com/godwit-im/godwit/tui"
	"github.com/godwit-im/godwit/tui/plain"
)

// Command returns godwit itself, which opens the screen.
func Command(env *cli.Env) *cobra.Command {
	var plainMode bool
	cmd := cli.Define("godwit [LINK]", `An end-to-end-encrypted messenger for the terminal, and its relay.

With no command it opens the screen; the first time, that creates your account.
With a link it also acts on that: an invite, a relay, a group or a channel.
Wherever a LINK is taken, "-" reads it from standard input and @FILE from a file.`,
		"godwit\ngodwit godwit://invite/...\ngodwit demo\ngodwit send Bob 'On my way'",
		func(cmd *cobra.Command, args []string) (err error) {
			var link string
			if len(args) > 0 {
				// A link that was wrapped in a mail and pasted without quotes comes in pieces.
				link, err = input.Link(cmd.Context(), strings.Join(args, " "))
				if err != nil {
					return err
				}
				if _, err := client.LinkKind(link); err != nil {
					return err
				}
			}
			if err := takeTerminal(plainMode, len(args) > 0 && args[0] == "-"); err != nil {
				return err
			}
			return open(cmd.Context(), env, link, plainMode)
		})
	addPlainFlag(cmd, &plainMode)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		text := strings.ToLower(strings.Join(args, " "))
		if len(args) == 0 || text == "-" || strings.HasPrefix(text, "@") || strings.Contains(text, "://") || strings.Contains(text, "{") {
			return nil
		}
		return cli.UnknownCommand(cmd, args[0])
	}
	return cmd
}

func addPlainFlag(cmd *cobra.Command, plainMode *bool) {
	cmd.Flags().BoolVar(plainMode, "plain", false, "for screen readers: whole lines, states in words, no boxes")
}

// takeTerminal checks that there is a terminal for the screen. If standard input has been used up
// for something else, it becomes the keyboard again.
func takeTerminal(plainMode, usedStdin bool) error {
	if usedStdin {
		if keyboard, ok := input.Terminal(); ok {
			os.Stdin = keyboard
		}
	}
	if !plainMode && (!input.IsTerminal(os.Stdin) || !input.IsTerminal(os.Stdout)) {
		return &client.Error{Code: output.CodeNoTerminal, Message: "the screen needs a terminal, but input or output is redirected"}
	}
	return nil
}

func open(ctx context.Context, env *cli.Env, link string, plainMode bool) error {
	defer tune.Runtime(tune.ClientHeadroom)()
	s, err := env.Service()
	if err != nil {
		return err
	}
	profile := s.Profile
	options := tui.Options{Link: link, SettingsFile: profile.Settings, Service: screenService{s, env}}
	if client.Exists(profile.Dir) {
		options.Client, err = openUnlocking(ctx, env, s)
		if err != nil {
			return err
		}
		defer env.Close(options.Client)
		return run(ctx, options, plainMode)
	}
	if err := offerSetup(ctx, env, profile, &options); err != nil {
		return err
	}
	return run(ctx, options, plainMode)
}

// offerSetup lets the welcome create, join or recover an account.
func offerSetup(ctx context.Context, env *cli.Env, profile folders.Profile, screen *tui.Options) error {
	options, err := env.Options(profile, cli.OnScreen)
	var passphrase string
	if err == nil && env.Passphrase.File != "" {
		passphrase, err = env.Passphrase.New(ctx)
	}
	screen.Create = func(ctx context.Context, setup client.Setup) (*client.Client, error) {
		setup.Passphrase = cmp.Or(setup.Passphrase, passphrase)
		if setup.Reach == client.OverTor || client.LinkReach(setup.Link) == client.OverTor {
			env.AllowTimeForTor()
		}
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		return client.Create(ctx, options, setup)
	}
	screen.Join = func(ctx context.Context, joining client.Joining) (*client.Client, error) {
		joining.Passphrase = cmp.Or(joining.Passphrase, passphrase)
		return client.Join(ctx, options, joining) // it waits for a person, so --timeout does not apply
	}
	screen.Recover = func(ctx context.Context, setup client.Setup, from client.Recovery) (*client.Client, error) {
		setup.Passphrase, from.Timeout = cmp.Or(setup.Passphrase, passphrase), env.Timeout()
		c, _, err := client.Recover(ctx, options, setup, from)
		return c, err
	}
	return err
}

// run leaves Ctrl+C to the full screen, and to any editor that it starts.
func run(ctx context.Context, options tui.Options, plainMode bool) error {
	if plainMode {
		return cli.IgnoreStop(ctx, plain.Run(ctx, options))
	}
	screenCtx, stop := cli.UntilSignal(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if ctx.Err() != nil {
		return nil
	}
	return cli.IgnoreStop(screenCtx, tui.Run(screenCtx, options))
}
