package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	environment "github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/relay"
)

// Access is how a command opens its profile.
type Access int

const (
	// Offline starts no relay and connects to none, unless a call needs the network.
	Offline Access = iota
	// Online connects at once.
	Online
	// OnScreen is Online for the screen, which shows progress itself.
	OnScreen
)

// Folders returns where the settings, profiles and logs are kept.
func (env *Env) Folders() (folders.Folders, error) {
	if env.home != "" {
		return folders.Under(env.home)
	}
	f, err := folders.Default()
	if err != nil {
		return f, &client.Error{Code: output.CodeUsage, Message: err.Error(), Hint: "add `--home DIR`, or set GODWIT_HOME"}
	}
	return f, nil
}

// Profile returns the profile that --profile chooses.
func (env *Env) Profile() (folders.Profile, error) {
	f, err := env.Folders()
	if err != nil {
		return folders.Profile{}, err
	}
	profile, err := f.Profile(env.ProfileName)
	if err != nil {
		return profile, &client.Error{
			Code:    client.CodeBadInput,
			Message: err.Error(),
			Hint:    "`--profile` takes up to 48 letters, digits and . _ - @ +, starting with a letter or digit",
		}
	}
	return profile, nil
}

// Options returns the options that open a profile, but for its passphrase.
func (env *Env) Options(profile folders.Profile, how Access) (client.Options, error) {
	// Other mistakes in the file concern only the screen, which reports them.
	chosen, problem := settings.Load(profile.Settings)
	if errors.Is(problem, settings.ErrProxy) {
		return client.Options{}, &client.Error{Code: output.CodeBadSettings, Message: problem.Error()}
	}
	log := client.NewLogFile(profile.Log, profile.Dir)
	torrc, err := environment.Env(os.Environ()).Expand(cmp.Or(strings.ReplaceAll(os.Getenv("GODWIT_TORRC"), "$", "$$"), chosen.Torrc))
	if err != nil { // without its bridges, tor would be seen to be tor
		return client.Options{}, &client.Error{Code: output.CodeBadSettings, Message: "the torrc setting cannot be used: " + err.Error(), Hint: "correct " + profile.Settings}
	}
	var progress func(string)
	if how != OnScreen {
		progress = env.torProgress()
	}
	return client.Options{
		Dir:         profile.Dir,
		Torrc:       torrc,
		TorProgress: progress,
		Proxy:       chosen.Proxy,
		Keyring:     env.home == "",
		Offline:     how == Offline,
		Screen:      how == OnScreen,
		Logger:      slog.New(slog.NewTextHandler(log, nil)).With("pid", os.Getpid()),
		LogFile:     log,

		RecoveryProgress: env.ShowBackupProgress,
		SettingsFile:     profile.Settings,
		FetchOnRequest:   !chosen.FetchFiles,
		StartRelay:       startEmbedded,
	}, nil
}

// tryPassphrases runs use with a profile's options, again for each passphrase that there is to try.
func (env *Env) tryPassphrases(ctx context.Context, profile folders.Profile, how Access, use func(client.Options) error) error {
	if !client.Exists(profile.Dir) {
		return &client.Error{Code: client.CodeNoAccount, Message: fmt.Sprintf("the profile %q has no account yet", profile.Name)}
	}
	options, err := env.Options(profile, how)
	if err != nil {
		return err
	}
	return env.Passphrase.Try(ctx, func(ask func() (string, error)) error {
		options.Passphrase = ask
		return use(options)
	})
}

// Open opens a profile, and asks for its passphrase if it needs one. The caller closes it.
func (env *Env) Open(ctx context.Context, profile folders.Profile, how Access) (c *client.Client, err error) {
	err = env.tryPassphrases(ctx, profile, how, func(options client.Options) (err error) {
		c, err = client.Open(ctx, options)
		return err
	})
	return c, err
}

// WithOptions runs use with the chosen profile's options, again for each passphrase that there is to try.
func (env *Env) WithOptions(ctx context.Context, how Access, use func(client.Options) error) error {
	profile, err := env.Profile()
	if err != nil {
		return err
	}
	return env.tryPassphrases(ctx, profile, how, use)
}

// WithOpened runs use on a profile that is open just for that.
func (env *Env) WithOpened(ctx context.Context, options client.Options, use func(*client.Client) error) error {
	c, err := client.Open(ctx, options)
	if err != nil {
		return err
	}
	defer env.Close(c)
	return use(c)
}

// WithClient runs use, at most once, on the chosen profile.
func (env *Env) WithClient(ctx context.Context, how Access, use func(*client.Client) error) error {
	profile, err := env.Profile()
	if err != nil {
		return err
	}
	c, err := env.Open(ctx, profile, how)
	if err != nil {
		return err
	}
	defer env.Close(c)
	return use(c)
}

// Close reports a failure but does not fail the command: its work was committed before, and a
// script must not do it again.
func (env *Env) Close(c *client.Client) {
	if err := c.Close(); err != nil {
		env.Out.Advise("godwit: closing the profile: %v", err)
	}
}

// WithPassphrase is [Env.WithClient] for a call that needs the passphrase itself. It is asked for once,
// whether or not opening the profile needs it too.
func (env *Env) WithPassphrase(ctx context.Context, use func(c *client.Client, passphrase string) error) error {
	return env.WithOptions(ctx, Offline, func(options client.Options) error {
		return env.WithOpened(ctx, options, func(c *client.Client) error {
			me, err := c.Account(ctx)
			var passphrase string
			if err == nil && me.Protection == client.ByPassphrase {
				passphrase, err = options.Passphrase()
			}
			if err != nil {
				return err
			}
			return use(c, passphrase)
		})
	})
}

// ShowBackupProgress shows how far a backup or a restore has got.
func (env *Env) ShowBackupProgress(p client.BackupProgress) {
	what := "copying messages"
	if p.Checking {
		what = "checking the file"
	}
	env.Out.Progress(what, int64(p.Done), int64(p.Total))
}

// torProgress returns a function that reports tor's progress, but not every step of it.
func (env *Env) torProgress() func(string) {
	var mu sync.Mutex
	var said string
	var at time.Time
	return func(progress string) {
		mu.Lock()
		defer mu.Unlock()
		if progress != said && time.Since(at) > 2*time.Second {
			said, at = progress, time.Now()
			env.Out.Advise("%s", progress)
		}
	}
}

// startEmbedded names the way on, as the client cannot.
func startEmbedded(dir string, lan bool) (client.EmbeddedRelay, error) {
	embedded, err := relay.Embed(dir, lan)
	if errors.Is(err, relay.ErrJournalLost) {
		err = fmt.Errorf("%w; put it back, or go on without it with `godwit doctor --repair`", err)
	}
	if err != nil {
		return nil, err
	}
	return embedded, nil
}
