package portmap

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
)

// pmpTimeout allows for three sends. The library takes no context, so this also bounds a shutdown.
const pmpTimeout = time.Second

// pmpRouter speaks NAT-PMP (RFC 6886).
type pmpRouter struct{ client *natpmp.Client }

func findPMP(ctx context.Context, way route) router {
	r := pmpRouter{natpmp.NewClientWithTimeout(way.gateway.AsSlice(), pmpTimeout)}
	if _, err := r.outside(ctx); errors.Is(err, ErrNoRouter) {
		return nil
	}
	return r
}

func (r pmpRouter) outside(ctx context.Context) (netip.Addr, error) {
	if ctx.Err() != nil {
		return netip.Addr{}, ErrNoRouter
	}
	answer, err := r.client.GetExternalAddress()
	if err != nil {
		return netip.Addr{}, pmpError(err)
	}
	return netip.AddrFrom4(answer.ExternalIPAddress), nil
}

// add leaves it to the router to choose another outside port if the one wanted is taken.
func (r pmpRouter) add(_ context.Context, want mapping) (mapping, error) {
	got, err := r.client.AddPortMappingWithDuration("tcp", int(want.inside), int(want.outside), want.lease)
	if err != nil {
		return mapping{}, pmpError(err)
	}
	if got.MappedExternalPort == 0 || got.PortMappingLifetimeInSeconds == 0 {
		return mapping{}, ErrRefused
	}
	return mapping{want.inside, got.MappedExternalPort, time.Duration(got.PortMappingLifetimeInSeconds) * time.Second}, nil
}

func (r pmpRouter) remove(_ context.Context, inside uint16) {
	_, _ = r.client.AddPortMapping("tcp", int(inside), 0, 0)
}

// pmpError sorts an error by the router's result code, which the library gives only as text.
func pmpError(err error) error {
	const unsupportedVersion, networkFailure = 1, 3
	var code int
	if _, err := fmt.Sscanf(err.Error(), "Non-zero result code %d", &code); err != nil || code == unsupportedVersion {
		return ErrNoRouter
	}
	if code == networkFailure {
		return errNoOutside
	}
	return fmt.Errorf("%w (NAT-PMP result %d)", ErrRefused, code)
}
