package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
	"github.com/godwit-im/godwit/relay/internal/modules/grouphost"
	"github.com/godwit-im/godwit/relay/internal/modules/uploads"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Embedded is a relay that runs inside a client, for as long as that does. It
// dials only the relays that its accounts introduce, and only once the client has
// said how. All methods but Link, Pending and Close are for that client.
type Embedded struct {
	relay       *Relay
	close       func() error
	onionTarget func() (string, error)

	mu sync.Mutex
	// wide says that the port is bound on every interface, and not on loopback alone.
	wide bool
}

// Embed starts a relay on the data folder dir. It listens on loopback, or with
// lan on the local network too. It keeps its keys across starts, and its port
// unless something else has taken it. In the folder that a client names, all that
// it stores is encrypted with the keys of that client's profile.
func Embed(dir string, lan bool) (*Embedded, error) {
	opts := Options{DataDir: dir}
	if lan {
		opts.Listen = everywhere + ":0"
	}
	return embed(opts)
}

func embed(opts Options) (*Embedded, error) {
	opts.Name, opts.host = "Embedded relay", &hostNetwork{given: make(chan struct{})}
	r, err := Open(opts)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	run := r.start(ctx) // so that the transport is there for the methods
	go func() { done <- run() }()
	return &Embedded{relay: r, wide: r.cfg.listen.host == everywhere, onionTarget: sync.OnceValues(r.openOnionPort), close: sync.OnceValue(func() error {
		stop()
		return <-done
	})}, nil
}

// Link returns the link for the relay's own client. It admits accounts, and has
// the loopback address, which holds on whatever network the machine is. The
// descriptor has the addresses to give to others.
func (e *Embedded) Link() string {
	r := e.relay
	return r.identity.link(r.env.Key, r.ownEndpoint())
}

// Pending counts the messages not yet delivered and the routes not yet
// acknowledged by a pinned relay. It is 0 after Close.
func (e *Embedded) Pending() int {
	status, _ := e.relay.services.admin.folder().status(context.Background(), protocol.None{}) // reading fails only after Close
	return status.Pending
}

// Load says what the relay is still needed for.
func (e *Embedded) Load() (embedding.Load, error) {
	env := e.relay.env
	return core.View(context.Background(), env.Store, func(r relaystore.Reader) (embedding.Load, error) {
		groups, err1 := grouphost.CountOpen(r)
		channels, err2 := channelhost.CountOpen(r)
		deliveries, err3 := mail.Pending(r)
		files, err4 := uploads.Any(r)
		load := embedding.Load{Chats: groups + channels, Deliveries: deliveries}
		if files {
			load.FilesUntil = env.Now().Add(env.Retention)
		}
		return load, errors.Join(err1, err2, err3, err4)
	})
}

// Port returns the one port for clients and other relays.
func (e *Embedded) Port() int { return e.relay.identity.Port }

// OnionTarget returns the loopback address for Tor's visitors.
func (e *Embedded) OnionTarget() (string, error) { return e.onionTarget() }

// Descriptor returns the present descriptor.
func (e *Embedded) Descriptor() protocol.Descriptor { return e.relay.descriptor() }

// Redial ends the back-off of every pinned relay.
func (e *Embedded) Redial() { e.relay.services.mesh.Transport().Redial() }

// Peers returns how the connections to the pinned relays stand.
func (e *Embedded) Peers() []embedding.Peer { return e.relay.services.mesh.Transport().Pins() }

// Reseal moves all that is stored to the newest of the profile's keys.
func (e *Embedded) Reseal(ctx context.Context) error {
	return relaystore.Reseal(ctx, e.relay.env.Store)
}

// SetNetwork says how the relay dials, who may come in, and which addresses it has.
func (e *Embedded) SetNetwork(n embedding.Network) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.relay
	r.cfg.host.current.Store(&n)
	r.portmux.Admit(n.Visitors)
	err := errors.Join(e.listen(n.Visitors > addrguard.Loopback), r.renew())
	r.cfg.host.once.Do(func() { close(r.cfg.host.given) })
	return err
}

// listen moves the port between loopback and every interface.
func (e *Embedded) listen(wide bool) error {
	if wide == e.wide {
		return nil
	}
	r := e.relay
	bind := func(wide bool) error {
		at := hostPort{loopback, r.identity.Port}
		if wide {
			at.host = everywhere
		}
		port, err := r.cfg.Hooks.Listen("tcp", at.String())
		if err == nil {
			r.clients, e.wide = port, wide
			r.portmux.Serve(r.env.API.Listener(port))
		}
		return err
	}
	r.clients.Close()
	if err := bind(wide); err != nil {
		return errors.Join(fmt.Errorf("listening on port %d: %w", r.identity.Port, err), bind(e.wide))
	}
	return nil
}

// Close stops the relay. What is pending goes on at its next start.
func (e *Embedded) Close() error { return e.close() }

// hostNetwork is the network as an embedded relay's client last gave it.
type hostNetwork struct {
	current atomic.Pointer[embedding.Network]
	given   chan struct{}
	once    sync.Once
}

func (h *hostNetwork) get() embedding.Network {
	if n := h.current.Load(); n != nil {
		return *n
	}
	return embedding.Network{}
}

func (h *hostNetwork) Dialer(p addrguard.Policy) addrguard.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		select {
		case <-h.given:
			return h.get().Guard.Dialer(p)(ctx, network, address)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// ClassOf keeps the relay a private one however far it reaches: its one user
// chooses its pins, so their private addresses may be dialled.
func (*hostNetwork) ClassOf(context.Context, ...string) addrguard.Class { return addrguard.LAN }

func (h *hostNetwork) find(ctx context.Context, id protocol.RelayID) []netip.AddrPort {
	if find := h.get().Find; find != nil {
		return find(ctx, id)
	}
	return nil
}

func (h *hostNetwork) peersChanged() {
	if changed := h.get().PeersChanged; changed != nil {
		changed()
	}
}
