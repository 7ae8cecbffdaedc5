package connect

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/hooks"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/neorpc"
	"github.com/godwit-im/godwit/protocol"
)

// Config is what a dialer takes from outside.
type Config struct {
	Now   func() time.Time
	Hooks hooks.Hooks
	Way   way.Config
}

// Close ends what a dialer keeps open.
func Close(dialer *session.Dialer) error {
	if dialer.Registry != nil {
		dialer.Registry.Close()
	}
	return dialer.Way.Close()
}

// NewDialer returns the dialer for a network. neoRPC is its registry's node, unless it is the open one.
// own returns the embedded relay's descriptor, and may be nil. The caller ends it with [Close].
func NewDialer(network protocol.Network, neoRPC string, config Config, own func() protocol.Descriptor) (*session.Dialer, error) {
	config.Way.Address = config.Hooks.Address
	out, err := way.New(config.Way)
	if err != nil {
		return nil, err
	}
	dialer := &session.Dialer{Network: network, Now: config.Now, Way: out, Own: own, Answered: config.Hooks.Answered}
	switch {
	case network == protocol.OpenNetwork && neoRPC != "":
		return nil, fault.New(fault.BadInput, "the open network has no chain, so it takes no Neo node").Try("name the network too")
	case network == protocol.OpenNetwork:
		return dialer, nil
	case neoRPC == "":
		return nil, fault.New(fault.BadInput, "%s needs the address of a Neo JSON-RPC node", network.Name())
	}
	node, err := neorpc.New(neorpc.Options{URL: neoRPC, Network: network, Dial: out.Configured, Now: config.Now})
	if err != nil {
		return nil, fault.New(fault.BadInput, "%w", err)
	}
	dialer.Registry = registry{node}
	return dialer, nil
}

// registry is a Neo network's list of relays.
type registry struct{ *neorpc.Registry }

func (r registry) Endpoint(ctx context.Context, id protocol.RelayID) (string, error) {
	entry, err := r.Member(ctx, id)
	return entry.Endpoint, registryFault(err)
}

func (r registry) List(ctx context.Context) ([]session.Target, error) {
	entries, err := r.Members(ctx)
	targets := make([]session.Target, len(entries))
	for i, entry := range entries {
		targets[i] = session.Target{ID: entry.RelayID, Endpoint: entry.Endpoint}
	}
	return targets, registryFault(err)
}

func registryFault(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, neorpc.ErrNotMember):
		return fault.New(fault.BadRelay, "%v", err).Try("choose a relay that is active in the registry")
	case errors.Is(err, neorpc.ErrWrongChain):
		return fault.New(fault.BadInput, "%v", err).Try("use a node of the network's own chain")
	}
	return fault.New(fault.Unreachable, "%v", err).Try("check the Neo node's address")
}
