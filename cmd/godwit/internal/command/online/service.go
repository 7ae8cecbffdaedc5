package online

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/service"
)

// Service returns "godwit service".
func Service(env *cli.Env) *cobra.Command {
	return cli.Parent("service", `Stay online when no screen is open.

The service is "godwit run" for this user and this profile, under systemd, or
launchd on macOS. With neither it is a detached process, until the next boot.`,
		"godwit service install\ngodwit service status",
		cli.Define("install", `Set the service up and start it.

It takes this shell's proxy, torrc and folders. Run it again to change those, or
to start a service that has stopped. With a passphrase the service waits for
"godwit unlock" or a screen; with --passphrase-file it reads that at each start.`,
			"godwit service install\ngodwit service install --profile alerts --passphrase-file /run/secrets/godwit",
			onService(env, func(ctx context.Context, s service.Service) error { return install(ctx, env, s) })),
		cli.Define("status", "Say whether the service is running, locked or stopped.", "godwit service status --json",
			onService(env, func(context.Context, service.Service) error { return nil })),
		cli.Define("stop", `Stop the service, and leave it installed.

systemd or launchd starts it again at the next boot or login.`, "godwit service stop",
			onService(env, func(ctx context.Context, s service.Service) error { return s.Stop(ctx) })),
		cli.Define("remove", "Stop the service and uninstall it.", "godwit service remove",
			onService(env, func(ctx context.Context, s service.Service) error { return s.Remove(ctx) })),
	)
}

// Unlock returns "godwit unlock".
func Unlock(env *cli.Env) *cobra.Command {
	return cli.Define("unlock", `Give the passphrase to a service that waits for it.

It goes over a private socket, and is stored nowhere. A service that waits for
the OS keyring asks that again.`, "godwit unlock\ngodwit unlock --passphrase-file /run/secrets/godwit",
		func(cmd *cobra.Command, _ []string) error {
			s, err := env.Service()
			if err == nil {
				err = unlock(cmd.Context(), env, s)
			}
			if err != nil {
				return err
			}
			return printService(cmd.Context(), env.Out, s)
		})
}

// onService runs do within --timeout, and prints the status that follows.
func onService(env *cli.Env, do func(context.Context, service.Service) error) cli.RunFunc {
	return func(cmd *cobra.Command, _ []string) error {
		s, err := env.Service()
		if err != nil {
			return err
		}
		ctx, cancel := env.WithTimeout(cmd.Context())
		defer cancel()
		if err := do(ctx, s); err != nil {
			return err
		}
		return printService(cmd.Context(), env.Out, s)
	}
}

func install(ctx context.Context, env *cli.Env, s service.Service) error {
	if _, err := env.Options(s.Profile, cli.Online); err != nil {
		return err
	}
	status, err := s.Install(ctx)
	if err == nil && status.State == service.Locked && s.PassphraseFile != "" {
		return unlock(ctx, env, s) // the file is a pipe, or else this says what is wrong with it
	}
	return err
}

// unlock asks for the passphrase only if the service needs one.
func unlock(ctx context.Context, env *cli.Env, s service.Service) error {
	give := func(passphrase string) error {
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		return s.Unlock(ctx, passphrase)
	}
	if err := give(""); client.ErrorCode(err) != client.CodePassphraseNeeded {
		return err
	}
	return env.Passphrase.Try(ctx, func(ask func() (string, error)) error {
		passphrase, err := ask()
		if err != nil {
			return err
		}
		return give(passphrase)
	})
}

func printService(ctx context.Context, out *output.Printer, s service.Service) error {
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	lines := []string{"The service is " + status.Summary() + "."}
	if status.Lasts != "" && status.State != service.Stopped {
		lines = append(lines, status.Lasts)
	}
	if status.PassphraseFile != "" {
		lines = append(lines, "At each start it reads the passphrase from "+status.PassphraseFile+".")
	}
	out.Result(status, lines...)
	if advice := status.Advice(); advice != "" && !out.JSON {
		out.Advise("hint: %s", advice)
	}
	return nil
}
