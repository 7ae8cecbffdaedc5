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
	"github.com/godwit-im/godwit/internal/streamwire"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/door"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/pins"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/webcert"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/postgres"
)

// Relay is an open data folder with its ports bound.
type Relay struct {
	cfg      settings
	identity identity
	peerKey  peer.Key
	host     module.Host

	presenting sync.Mutex
	face       atomic.Pointer[face]

	// peers is nil if other relays come through the door, or once this process is elected.
	clients, peers net.Listener
	door           *door.Door
	guard          addrguard.Way
	tor            *tor.Tor      // nil without an onion service
	published      chan struct{} // closed once that has answered
	control        *control.Server
	database       *postgres.Store // nil if the store is a file
	webcert        *webcert.Manager
	// closers are closed, last first, when the relay has stopped.
	closers  []io.Closer
	registry *neorpc.Registry

	mesh     *mesh.Mesh
	routes   *routes.Table
	accounts *accounts.Service
	mail     *mail.Service
	pins     *pins.Service

	leaderPeers func(context.Context, protocol.None) (map[protocol.RelayID]string, error)
}

// Open opens the data folder, making it and the relay's keys if need be, and
// binds the relay's ports. The caller must then call [Relay.Run], which releases
// them; with a context that has ended, it does nothing else.
func Open(opts Options) (_ *Relay, err error) {
	r := &Relay{}
	if r.cfg, err = opts.settings(); err != nil {
		return nil, err
	}
	if r.guard = r.cfg.Hooks.Guard; opts.embedded() {
		r.guard, r.host.Embedded = opts.host, true
	}
	if err := os.MkdirAll(opts.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the relay's data folder: %w", err)
	}
	for _, step := range []func() error{r.openStore, r.identify, r.skipAheadIfCopied, r.openRegistry, r.openTor, r.bind, r.openCertificate, r.assemble, r.extend, r.publish} {
		if err := step(); err != nil {
			return nil, errors.Join(err, r.release())
		}
	}
	return r, nil
}

func (r *Relay) identify() error {
	id, found, err := loadIdentity(context.Background(), r.host.Store)
	if err != nil {
		return err
	}
	if !found {
		id = newIdentity(cmp.Or(r.cfg.Network, protocol.OpenNetwork))
	}
	if !found && r.database != nil {
		if id, err = r.agreeOn(id); err != nil {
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
	id.Registration = r.cfg.Registration
	r.identity = id
	if r.peerKey, err = peer.NewKey(id.PeerSeed); err != nil {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	r.host.Key, err = id.key()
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
	if r.clients, id.Port, err = r.cfg.bind(r.cfg.listen, id.Port, r.cfg.embedded()); err != nil {
		return fmt.Errorf("listening for clients: %w", err)
	}
	r.door = door.New(func(raw net.Conn) { r.mesh.Transport().Accept(raw) })
	switch r.closers = append(r.closers, r.clients, r.door); {
	case r.cfg.embedded():
		id.PeerPort = id.Port
		return nil
	case r.database != nil:
		id.PeerPort = cmp.Or(r.cfg.peerListen.port, id.PeerPort) // it is bound on election
		return nil
	}
	if r.peers, id.PeerPort, err = r.cfg.bind(r.cfg.peerListen, id.PeerPort, true); err != nil {
		return fmt.Errorf("listening for other relays: %w", err)
	}
	r.closers = append(r.closers, r.peers)
	return nil
}

func (r *Relay) openCertificate() (err error) {
	o := r.cfg
	r.webcert, err = webcert.New(webcert.Config{
		Domain: o.Domain, Email: o.Email, Directory: o.ACME, DirectoryRoots: o.ACMERoots, CertFile: o.CertFile, KeyFile: o.KeyFile,
		Store: r.host.Store, Listener: r.clients.Addr(), Log: o.Logger,
	})
	if err != nil {
		return optionError{err}
	}
	r.host.Workers = append(r.host.Workers, r.webcert.Run)
	return nil
}

func (r *Relay) extend() error {
	for _, add := range extras {
		if err := add(r); err != nil {
			return err
		}
	}
	return nil
}

// assemble builds the services. None of them starts anything.
func (r *Relay) assemble() error {
	cfg, limits, h := r.cfg, r.cfg.limits, &r.host
	h.Network, h.ID = r.identity.Network, protocol.RelayIDOf(h.Key.Public())
	h.Now, h.Log, h.Retention = cfg.Hooks.Now, cfg.Logger, cfg.Retention
	var shared relaystore.Store
	if r.database != nil {
		shared = r.database
	}
	h.API = api.New(api.Config{
		Now: h.Now, Log: h.Log, WebSocket: !cfg.Hooks.NoWebSocket, PingInterval: limits.PingInterval, PingLate: limits.PingInterval * 8 / 30,
		AnonymousRate: limits.AnonymousRate, AccountRate: limits.AccountRate,
		ConnectionsPerAddress: limits.ConnectionsPerAddress, AnonymousConnections: limits.AnonymousConnections,
		SignInTime: time.Duration(limits.SignInSeconds) * time.Second, Subscriptions: limits.Subscriptions,
		TrustedProxies: cfg.proxies, Shared: shared,
	})
	api.Handle(h.API, protocol.RelayDescriptor, api.Public, r.serveDescriptor)
	api.Handle(h.API, protocol.RelayInfo, api.Public, r.serveInfo)
	api.Raw(h.API, "GET "+protocol.BasePath+protocol.TunnelPath, r.serveTunnel)

	others := mesh.Config{
		Self: r.descriptor, Registry: r.registry, Allow: cfg.allow, Deny: cfg.deny, Guard: r.guard,
		Shared: shared != nil, PinnedRate: limits.PinnedRate, StrangerRate: limits.StrangerRate,
	}
	if cfg.embedded() {
		others.PinnedOnly, others.Find = true, cfg.host.find
	}
	r.mesh = mesh.New(h.Env, others)
	r.routes = routes.New(h.Env, r.mesh, routes.Config{MaxStrangerRoutes: limits.MaxStrangerRoutes, StrangerRate: limits.StrangerRouteRate})
	r.accounts = accounts.New(h.Env, r.mesh, r.routes, accounts.Config{
		Registration: cfg.Registration, Token: r.identity.Token, MaxAccounts: cfg.MaxAccounts, VisitorsCreate: cfg.VisitorsCreate,
		Shared: shared != nil,
	})
	r.mail = mail.New(h.Env, r.mesh, r.routes, r.accounts, limits.Quotas)
	pinned := pins.Config{MaxPins: limits.MaxPins}
	for _, l := range cfg.peers {
		pinned.Peers = append(pinned.Peers, l.RelayHint)
	}
	r.pins = pins.New(h.Env, r.mesh, r.routes, r.accounts, pinned)

	h.MayCreate, h.RequireHome, h.MayMessage, h.Devices = r.accounts.MayCreate, r.accounts.RequireHome, r.accounts.MayMessage, r.accounts.Devices
	h.HandlePeer, h.AskHome, h.Dial = r.mesh.HandleRaw, r.accounts.AskHome, r.mesh.Dial
	h.MaxUpload, h.UploadQuota, h.UploadSpace = cfg.MaxUpload, cfg.UploadQuota, cfg.UploadSpace
	h.Capabilities = []string{protocol.CapAdmission, protocol.CapIntroduce, protocol.CapCallback, protocol.CapTunnel, protocol.CapDelivery, streamwire.Capability}
	if cfg.embedded() {
		h.Capabilities = append(h.Capabilities, protocol.CapUnlisted)
	}
	h.Limits.MessageRetention = int64(cfg.Retention / time.Second)
	h.Sweeps = []module.Sweep{r.mail.Sweep, r.purge}
	r.accounts.ServeKeyPackages(h)
	for _, register := range modules {
		register(h)
	}
	r.mail.Appended = h.Appended
	for _, announced := range []*int64{h.Limits.MaxGroupSubscriptions, h.Limits.MaxChannelSubscriptions} {
		if announced != nil && limits.Subscriptions > 0 {
			*announced = int64(limits.Subscriptions)
		}
	}
	_, err := r.present()
	return err
}

// publish stores the identity before anyone can learn of it, and opens the
// socket through which commands reach a served relay.
func (r *Relay) publish() (err error) {
	r.identity.setEndpoints(r.descriptor().Hint())
	if err := r.identity.save(context.Background(), r.host.Store); err != nil || r.cfg.embedded() || r.cfg.Hooks.NoSocket {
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
func (r *Relay) ID() protocol.RelayID { return r.host.ID }

// Endpoint returns the relay's HTTPS base address.
func (r *Relay) Endpoint() string { return r.descriptor().Hint().Endpoint }

// Link returns the relay's link. If registration is by link, it lets its holder
// open an account.
func (r *Relay) Link() string { return r.identity.link(r.host.Key, r.descriptor().HTTPS()...) }
