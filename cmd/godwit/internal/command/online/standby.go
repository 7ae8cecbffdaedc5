package online

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/service"
)

var errRestart = errors.New("a newer Godwit has asked for a restart")

// restartable runs stay. If that was ended by a call of restart, the program that is installed now takes its place.
func restartable(ctx context.Context, stay func(ctx context.Context, restart func()) error) error {
	program, err := service.Program() // before an upgrade moves it
	if err != nil {
		return err
	}
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err = stay(running, func() { cancel(errRestart) })
	if ctx.Err() == nil && errors.Is(context.Cause(running), errRestart) {
		return fmt.Errorf("starting %s anew: %w", program, service.Become(program))
	}
	return cli.IgnoreStop(ctx, err)
}

// openStandby opens the profile so as to take it over with no prompt. With no means to get the
// passphrase, it still works through a process that has the profile open.
func openStandby(ctx context.Context, env *cli.Env, restart func()) (c *client.Client, err error) {
	err = env.WithOptions(ctx, cli.Online, func(options client.Options) (err error) {
		options.Standby, options.Restart = true, restart
		c, err = client.Open(ctx, options)
		if client.ErrorCode(err) == client.CodePassphraseNeeded {
			options.Standby = false
			c, err = client.Open(ctx, options)
		}
		if err == nil {
			go notify(ctx, c, options)
		}
		return err
	})
	return c, err
}

// serve is the service that is installed in folder. It prints nothing, as a manager's log is not encrypted.
func serve(ctx context.Context, env *cli.Env, folder string, restart func()) error {
	if err := env.AdoptService(folder); err != nil {
		return err
	}
	profile, err := env.Profile()
	if err != nil {
		return err
	}
	var refused string // the passphrase file's, which would cost a key derivation at each try
	return service.Serve(ctx, folder, func(ctx context.Context, passphrase string) (*client.Client, error) {
		options, err := env.Options(profile, cli.Online)
		if err != nil {
			return nil, err
		}
		options.Standby, options.Restart, options.TorProgress, options.RecoveryProgress = true, restart, nil, nil
		if passphrase != "" || env.Passphrase.File == "" || refused == fileStamp(env.Passphrase.File) {
			return openOnce(ctx, options, passphrase)
		}
		c, err := openByFile(ctx, options, env.Passphrase.File)
		if client.ErrorCode(err) == client.CodeWrongPassphrase {
			refused, err = fileStamp(env.Passphrase.File), errLocked
		}
		return c, err
	})
}

var errLocked = &client.Error{Code: client.CodePassphraseNeeded, Message: "the service needs the profile's passphrase"}

// fileStamp changes when the file does.
func fileStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(info.Size(), info.ModTime())
}

// openByFile takes a file that cannot be read for no passphrase.
func openByFile(ctx context.Context, options client.Options, path string) (c *client.Client, err error) {
	secret := input.Secret{File: path}
	err = secret.Try(ctx, func(ask func() (string, error)) (err error) {
		passphrase, _ := ask()
		c, err = openOnce(ctx, options, passphrase)
		return err
	})
	return c, err
}

// openOnce lets go of the passphrase when the profile is open.
func openOnce(ctx context.Context, options client.Options, passphrase string) (*client.Client, error) {
	var held atomic.Pointer[string]
	if passphrase != "" {
		held.Store(&passphrase)
	}
	defer held.Store(nil)
	options.Passphrase = func() (string, error) {
		if text := held.Load(); text != nil {
			return *text, nil
		}
		return "", errLocked
	}
	c, err := client.Open(ctx, options)
	if err == nil {
		go notify(context.WithoutCancel(ctx), c, options) // ctx may be only for the opening
	}
	return c, err
}

// notify has the user notified of what arrives, until the client is closed or has lost the profile.
func notify(ctx context.Context, c *client.Client, options client.Options) {
	_, _ = c.Listen(ctx, client.Listener{Environ: os.Environ(), SettingsFile: options.SettingsFile}) // the caller's own calls fail too
}
