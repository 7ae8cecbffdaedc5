package screen

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/service"
	"github.com/godwit-im/godwit/tui"
)

// openUnlocking opens the profile for a screen. A service that waits for the passphrase gets it
// first, so that it has the profile and the screen is its guest.
func openUnlocking(ctx context.Context, env *cli.Env, s service.Service) (c *client.Client, err error) {
	var typed atomic.Pointer[string]
	err = env.WithOptions(ctx, cli.OnScreen, func(options client.Options) (err error) {
		ask := options.Passphrase
		options.Passphrase = func() (string, error) {
			passphrase, err := ask()
			if err == nil {
				typed.Store(&passphrase)
				s.Share(ctx, passphrase)
			}
			return passphrase, err
		}
		c, err = client.Open(ctx, options)
		return err
	})
	if err == nil { // opening may have restarted an outdated service, or had the keyring unlocked
		go s.Share(ctx, *cmp.Or(typed.Swap(nil), new("")))
	}
	return c, err
}

// screenService is the service as the screen works it.
type screenService struct {
	service.Service
	env *cli.Env
}

func (s screenService) State(ctx context.Context) (tui.ServiceState, error) {
	status, err := s.Status(ctx)
	return tui.ServiceState{
		Installed: status.State != service.NotInstalled, Running: status.State == service.Running,
		Summary: status.Summary(), Lasts: status.Lasts,
	}, err
}

func (s screenService) TurnOn(ctx context.Context, passphrase string) error {
	ctx, cancel := s.env.WithTimeout(ctx)
	defer cancel()
	if _, err := s.Install(ctx); err != nil {
		return err
	}
	return s.Unlock(ctx, passphrase)
}

func (s screenService) TurnOff(ctx context.Context) error {
	ctx, cancel := s.env.WithTimeout(ctx)
	defer cancel()
	return s.Remove(ctx)
}
