// Package relay is a Meshline relay: the server that holds accounts' devices and
// messages, passes messages to other relays, and hosts groups and channels.
//
// [Open] and [Relay.Run] serve a data folder. [Embed] runs the same relay inside
// a client. [ReadStatus] and [Retire] work on a data folder whether
// or not its relay is running.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/internal/neorpc"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/portmux"
	"github.com/godwit-im/godwit/relay/internal/webcert"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/postgres"
)

// Relay is an open data folder with its ports bound.
type Relay struct {
	cfg      settings
	identity identity
	peerKey  peer.Key
	env      core.Env

	signing sync.Mutex
	signed  atomic.Pointer[signedDescriptor]

	// peers is nil if other relays come through the clients' port, or once this process is elected.
	clients, peers net.Listener
	portmux        *portmux.Mux
	guard          addrguard.Way
	tor            *tor.Tor      // nil without an onion service
	published      chan struct{} // closed once that has answered
	control        *control.Server
	database       *postgres.Store // nil if the store is a file
	webcert        *webcert.Manager
	// closers are closed, last first, when the relay has stopped.
	closers  []io.Closer
	registry *neorpc.Registry

	// metrics is nil unless the operator asks for them.
	metrics net.Listener

	services *services
}

// Open opens the data folder, making it and the relay's keys if need be, and
// binds the relay's ports. The caller must then call [Relay.Run], which releases
// them; with a context that has ended, it does nothing else.
func Open(opts Options) (_ *Relay, err error) {
	r := &Relay{}
	r.cfg, err = opts.settings()
	if err != nil {
		return nil, err
	}
	r.guard = r.cfg.Hooks.Guard
	if opts.embedded() {
		r.guard = opts.host
	}
	if err := os.MkdirAll(opts.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the relay's data folder: %w", err)
	}
	for _, step := range []func() error{
		r.openStore, r.identify, r.skipAheadIfCopied, r.openRegistry, r.openTor, r.bind, r.openCertificate, r.bindMetrics, r.assemble, r.publish,
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, r.release())
		}
	}
	return r, nil
}

func (r *Relay) identify() error {
	id, found, err := loadIdentity(context.Background(), r.env.Store)
	if err != nil {
		return err
	}
	if !found {
		id = newIdentity(cmp.Or(r.cfg.Network, protocol.OpenNetwork))
	}
	if !found && r.database != nil {
		id, err = r.storeFirstIdentity(id)
		if err != nil {
			return err
		}
	}
	if wanted := r.cfg.Network; wanted != "" && wanted != id.Network {
		return badOption("the relay in this folder is on %s, and cannot change to %s", id.Network.Name(), wanted.Name())
	}
	for _, l := range r.cfg.peers {
		if l.Network != id.Network {
			return badOption("a peer is on %s, and this relay on %s", l.Network.Name(), id.Network.Name())
		}
	}
	if !r.cfg.embedded() {
		removePartials(r.cfg.DataDir)
		id.Token, err = core.View(context.Background(), r.env.Store, func(s relaystore.Reader) ([]byte, error) { return accounts.MainToken(s, id.Token) })
		if err != nil {
			return err
		}
	}
	id.Registration = r.cfg.Registration
	r.identity = id
	r.peerKey, err = peer.NewKey(id.PeerSeed)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	r.env.Key, err = id.key()
	return err
}

func (r *Relay) openRegistry() (err error) {
	switch network := r.identity.Network; {
	case network == protocol.OpenNetwork && r.cfg.NeoRPC != "":
		return badOption("the open network has no registry to read through a Neo node")
	case network == protocol.OpenNetwork:
		return nil
	case r.cfg.NeoRPC == "":
		return badOption("%s needs the address of a Neo node", network.Name())
	}
	r.registry, err = neorpc.New(neorpc.Options{URL: r.cfg.NeoRPC, Network: r.identity.Network, Now: r.cfg.Hooks.Now})
	if err != nil {
		return optionError{err}
	}
	return nil
}

// bind lets the peer port move, since only descriptors name it, and the client
// port only if the relay is embedded, since its one client asks for the link.
func (r *Relay) bind() (err error) {
	id := &r.identity
	r.clients, id.Port, err = r.cfg.bind(r.cfg.listen, id.Port, r.cfg.embedded())
	if err != nil {
		return fmt.Errorf("listening for clients: %w", err)
	}
	r.portmux = portmux.New(func(raw net.Conn) { r.services.mesh.Transport().Accept(raw) })
	r.closers = append(r.closers, r.clients, r.portmux)
	switch {
	case r.cfg.embedded():
		id.PeerPort = id.Port
		return nil
	case r.database != nil:
		id.PeerPort = cmp.Or(r.cfg.peerListen.port, id.PeerPort) // it is bound on election
		return nil
	}
	r.peers, id.PeerPort, err = r.cfg.bind(r.cfg.peerListen, id.PeerPort, true)
	if err != nil {
		return fmt.Errorf("listening for other relays: %w", err)
	}
	r.closers = append(r.closers, r.peers)
	return nil
}

func (r *Relay) openCertificate() (err error) {
	o := r.cfg
	r.webcert, err = webcert.New(webcert.Config{
		Domain: o.Domain, Email: o.Email, Directory: o.ACME, DirectoryRoots: o.ACMERoots, CertFile: o.CertFile, KeyFile: o.KeyFile,
		Store: r.env.Store, Listener: r.clients.Addr(), Log: o.Logger,
	})
	if err != nil {
		return optionError{err}
	}
	return nil
}

func (r *Relay) bindMetrics() error {
	if r.cfg.MetricsListen == "" {
		return nil
	}
	at, err := parseHostPort(r.cfg.MetricsListen)
	if err != nil {
		return err
	}
	r.metrics, err = r.cfg.Hooks.Listen("tcp", at.String())
	if err != nil {
		return fmt.Errorf("listening for health checks and metrics: %w", err)
	}
	return nil
}

// assemble completes the core, builds the services on it, and signs the first descriptor.
func (r *Relay) assemble() error {
	cfg, limits, env := r.cfg, r.cfg.limits, &r.env
	env.Network, env.ID = r.identity.Network, protocol.RelayIDOf(env.Key.Public())
	env.Now, env.Log, env.Retention = cfg.Hooks.Now, cfg.Logger, cfg.Retention
	var shared relaystore.Store
	if r.database != nil {
		shared = r.database
	}
	env.API = api.New(api.Config{
		Now: env.Now, Log: env.Log, WebSocket: !cfg.Hooks.NoWebSocket, PingInterval: limits.PingInterval, PingLate: limits.PingInterval * 8 / 30,
		AnonymousRate: limits.AnonymousRate, AccountRate: limits.AccountRate,
		ConnectionsPerAddress: limits.ConnectionsPerAddress, AnonymousConnections: limits.AnonymousConnections,
		SignInTime: time.Duration(limits.SignInSeconds) * time.Second, Subscriptions: limits.Subscriptions,
		TrustedProxies: cfg.proxies, Shared: shared, BeforeItem: cfg.Hooks.BeforeItem,
	})
	api.Handle(env.API, protocol.RelayDescriptor, api.Public, r.serveDescriptor)
	api.Handle(env.API, protocol.RelayInfo, api.Public, r.serveInfo)
	api.Raw(env.API, "GET "+protocol.BasePath+protocol.TunnelPath, r.serveTunnel)

	r.services = newServices(r.env, cfg, resources{
		identity: r.identity, descriptor: r.descriptor, guard: r.guard, registry: r.registry, metrics: r.metrics,
	})
	r.closers = append(r.closers, r.services.closers...)
	if !cfg.embedded() {
		if err := r.services.rules.load(context.Background()); err != nil {
			return err
		}
	}
	_, err := r.signDescriptor()
	return err
}

// publish stores the identity before anyone can learn of it, and opens the
// socket through which commands reach a served relay.
func (r *Relay) publish() (err error) {
	r.identity.setEndpoints(r.descriptor().Hint())
	if err := r.identity.save(context.Background(), r.env.Store); err != nil || r.cfg.embedded() || r.cfg.Hooks.NoSocket {
		return err
	}
	r.control, err = control.Listen(r.cfg.DataDir)
	return err
}

func (r *Relay) release() (err error) {
	if r.registry != nil {
		r.registry.Close()
	}
	for _, c := range slices.Backward(r.closers) {
		if closeErr := c.Close(); !errors.Is(closeErr, net.ErrClosed) {
			err = errors.Join(err, closeErr)
		}
	}
	return err
}

// ID returns the relay's ID.
func (r *Relay) ID() protocol.RelayID { return r.env.ID }

// Endpoint returns the relay's HTTPS base address.
func (r *Relay) Endpoint() string { return r.descriptor().Hint().Endpoint }

// Link returns the relay's link. If registration is by link, it lets its holder
// open an account.
func (r *Relay) Link() string { return r.identity.link(r.env.Key, r.descriptor().HTTPS()...) }
