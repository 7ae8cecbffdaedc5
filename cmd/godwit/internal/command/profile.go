package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/internal/settings"
)

// access is how a command opens its profile.
type access int

const (
	// offline starts no relay and connects to none, unless a call needs the network.
	offline access = iota
	online
	onScreen
)

func (a *app) folders() (folders.Folders, error) {
	if a.home != "" {
		return folders.Under(a.home)
	}
	f, err := folders.Default()
	if err != nil {
		return f, &client.Error{Code: output.CodeUsage, Message: err.Error(), Hint: "add `--home DIR`, or set GODWIT_HOME"}
	}
	return f, nil
}

func (a *app) profile() (folders.Profile, error) {
	f, err := a.folders()
	if err != nil {
		return folders.Profile{}, err
	}
	profile, err := f.Profile(a.profileName)
	if err != nil {
		return profile, &client.Error{
			Code:    client.CodeBadInput,
			Message: err.Error(),
			Hint:    "`--profile` takes up to 48 letters, digits and . _ - @ +, starting with a letter or digit",
		}
	}
	return profile, nil
}

func (a *app) options(profile folders.Profile, how access) (client.Options, error) {
	// Other mistakes in the file concern only the screen, which reports them.
	chosen, problem := settings.Load(profile.Settings)
	if errors.Is(problem, settings.ErrProxy) {
		return client.Options{}, &client.Error{Code: output.CodeBadSettings, Message: problem.Error()}
	}
	log := client.NewLogFile(profile.Log, profile.Dir)
	torrc := cmp.Or(os.Getenv("GODWIT_TORRC"), strings.TrimSpace(chosen.Torrc))
	if rest, ok := strings.CutPrefix(torrc, "~/"); ok {
		home, _ := os.UserHomeDir() // or tor says that there is no such file
		torrc = filepath.Join(home, rest)
	}
	var progress func(string)
	if how != onScreen {
		progress = a.showTor()
	}
	return client.Options{
		Dir:         profile.Dir,
		Torrc:       torrc,
		TorProgress: progress,
		Proxy:       chosen.Proxy,
		Keyring:     a.home == "",
		Offline:     how == offline,
		Screen:      how == onScreen,
		Logger:      slog.New(slog.NewTextHandler(log, nil)).With("pid", os.Getpid()),
		LogFile:     log,

		RecoveryProgress: a.showBackup,
		FetchOnRequest:   !chosen.FetchFiles,
		StartRelay:       startEmbedded,
	}, nil
}

// unlocked runs use with a profile's options, again for each passphrase that there is to try.
func (a *app) unlocked(ctx context.Context, profile folders.Profile, how access, use func(client.Options) error) error {
	if !client.Exists(profile.Dir) {
		return &client.Error{Code: client.CodeNoAccount, Message: fmt.Sprintf("the profile %q has no account yet", profile.Name)}
	}
	options, err := a.options(profile, how)
	if err != nil {
		return err
	}
	return a.passphrase.Try(ctx, func(ask func() (string, error)) error {
		options.Passphrase = ask
		return use(options)
	})
}

func (a *app) open(ctx context.Context, profile folders.Profile, how access) (c *client.Client, err error) {
	err = a.unlocked(ctx, profile, how, func(options client.Options) (err error) {
		c, err = client.Open(ctx, options)
		return err
	})
	return c, err
}

// withOptions is unlocked for the chosen profile.
func (a *app) withOptions(ctx context.Context, how access, use func(client.Options) error) error {
	profile, err := a.profile()
	if err != nil {
		return err
	}
	return a.unlocked(ctx, profile, how, use)
}

// using runs use on a profile that is open just for that.
func (a *app) using(ctx context.Context, options client.Options, use func(*client.Client) error) error {
	c, err := client.Open(ctx, options)
	if err != nil {
		return err
	}
	defer a.close(c)
	return use(c)
}

// withClient runs use, at most once, on the chosen profile.
func (a *app) withClient(ctx context.Context, how access, use func(*client.Client) error) error {
	profile, err := a.profile()
	if err != nil {
		return err
	}
	c, err := a.open(ctx, profile, how)
	if err != nil {
		return err
	}
	defer a.close(c)
	return use(c)
}

// close reports a failure but does not fail the command: its work was committed before, and a
// script must not do it again.
func (a *app) close(c *client.Client) {
	if err := c.Close(); err != nil {
		a.out.Advise("godwit: closing the profile: %v", err)
	}
}

// action is the body of a command that works on an open profile.
type action func(ctx context.Context, c *client.Client, args []string) error

// local runs an action on what is stored. It bounds its own waits, if it has any.
func (a *app) local(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withClient(cmd.Context(), offline, func(c *client.Client) error { return do(cmd.Context(), c, args) })
	}
}

// remote runs an action that needs the network, within --timeout.
func (a *app) remote(do action) func(*cobra.Command, []string) error {
	return a.local(func(ctx context.Context, c *client.Client, args []string) error {
		ctx, cancel := a.patience(ctx)
		defer cancel()
		return do(ctx, c, args)
	})
}

// withLink runs a command with the text of its LINK argument in place. That is read
// first, so that a slow pipe holds no profile and uses up no --timeout.
func (a *app) withLink(index int, do func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if args[index], err = input.Link(cmd.Context(), args[index]); err != nil {
			return err
		}
		a.allowForTor(client.LinkReach(args[index]))
		return do(cmd, args)
	}
}

// stopped turns the end of a command that runs until it is told to stop into success.
func stopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
