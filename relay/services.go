package relay

import (
	"context"
	"io"
	"net"
	"slices"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/neorpc"
	"github.com/godwit-im/godwit/internal/streamwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/modules/blocklist"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
	"github.com/godwit-im/godwit/relay/internal/modules/contactlist"
	"github.com/godwit-im/godwit/relay/internal/modules/grouphost"
	"github.com/godwit-im/godwit/relay/internal/modules/groupwake"
	"github.com/godwit-im/godwit/relay/internal/modules/keypackages"
	"github.com/godwit-im/godwit/relay/internal/modules/metrics"
	"github.com/godwit-im/godwit/relay/internal/modules/presence"
	"github.com/godwit-im/godwit/relay/internal/modules/rendezvous"
	"github.com/godwit-im/godwit/relay/internal/modules/uploads"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/pins"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// resources are what [Open] has read or bound for the services.
type resources struct {
	identity identity
	// descriptor returns the current one, from when the services are built.
	descriptor func() protocol.Descriptor
	guard      addrguard.Way
	registry   *neorpc.Registry // nil on the open network
	metrics    net.Listener     // nil for none
}

// services are a relay's parts, and what it must announce and run for them.
type services struct {
	mesh     *mesh.Mesh
	peerHost peer.Host
	accounts *accounts.Service
	pins     *pins.Service
	rules    ruleLoader
	admin    *admin

	capabilities []string        // for the descriptor
	limits       protocol.Limits // for relay.info
	// workers run in every process, and leaderWorkers in the one that deals with other relays.
	workers, leaderWorkers []func(context.Context)
	sweeps                 []core.Sweep
	// watchers get the store's wake-ups.
	watchers []func(relaystore.Wakeup)
	closers  []io.Closer
}

// newServices is the one place that knows every part of a relay. Each part registers its own methods
// with env.API and the mesh. None of them starts anything.
func newServices(env core.Env, cfg settings, with resources) *services {
	limits, shared := cfg.limits, cfg.Database != ""

	// Other relays, and where accounts live.
	meshConfig := mesh.Config{
		Self: with.descriptor, Registry: with.registry, Allow: cfg.allow, Deny: cfg.deny, Guard: with.guard,
		Shared: shared, PinnedRate: limits.PinnedRate, StrangerRate: limits.StrangerRate,
	}
	own := []string{
		protocol.CapAdmission, protocol.CapIntroduce, protocol.CapCallback, protocol.CapTunnel, protocol.CapDelivery,
		protocol.CapBatch, protocol.CapLanes, streamwire.Capability,
	}
	if cfg.embedded() {
		meshConfig.PinnedOnly, meshConfig.Find = true, cfg.host.find
		own = append(own, protocol.CapUnlisted)
	}
	relays := mesh.New(env, meshConfig)
	table := routes.New(env, relays, routes.Config{MaxStrangerRoutes: limits.MaxStrangerRoutes, StrangerRate: limits.StrangerRouteRate})
	directory := accounts.NewDirectory(env, table, cfg.VisitorsCreate)
	forwarder := accounts.NewForwarder(env, relays, table)

	// The modules.
	keys := keypackages.New(env, relays, directory, forwarder)
	blocks := blocklist.New(env, directory)
	groups := grouphost.New(env, directory, cfg.embedded())
	channels := channelhost.New(env, directory)
	files := uploads.New(env, directory, blocks,
		uploads.Rooms{Group: grouphost.MayUpload, Channel: channelhost.MayUpload},
		uploads.Limits{MaxUpload: cfg.MaxUpload, Quota: cfg.UploadQuota, Space: cfg.UploadSpace})
	online := presence.New(env, directory, relays.Dial)
	homes := groupwake.NewCaller(groupwake.NewHome(env, directory, online), relays, table, forwarder, cfg.embedded())
	waker := grouphost.NewWaker(groups, homes)
	contactlist.Serve(env, directory)
	rendezvous.Serve(env, directory)

	// Accounts and their messages. Route changes reach accounts, mail and pins in this order.
	devices := accounts.NewDeviceChecker(env, relays, table, directory, forwarder, keys.DeviceEnded, online.DeviceEnded, groups.DeviceEnded)
	accounts.ServeSignIn(env, devices, shared)
	residents := accounts.New(env, relays, table, directory, forwarder,
		accounts.Config{Registration: cfg.Registration, Token: with.identity.Token, MaxAccounts: cfg.MaxAccounts})
	messages := mail.New(env, relays, table, directory, blocks, online.Appended, limits.Quotas)
	pinConfig := pins.Config{MaxPins: limits.MaxPins}
	for _, l := range cfg.peers {
		pinConfig.Peers = append(pinConfig.Peers, l.RelayHint)
	}
	pinned := pins.New(env, relays, table, directory, pinConfig)

	s := &services{
		mesh: relays, peerHost: relays.Host(table), accounts: residents, pins: pinned,
		rules: ruleLoader{env.Store, relays},
		admin: newAdmin(env, relays, cfg.DataDir, with.identity, with.descriptor),

		capabilities: slices.Concat(own, accounts.Capabilities, keypackages.Capabilities, blocklist.Capabilities, channelhost.Capabilities,
			contactlist.Capabilities, uploads.Capabilities, rendezvous.Capabilities, presence.Capabilities, grouphost.Capabilities, groupwake.Capabilities),
		limits: groups.Announce(channels.Announce(protocol.Limits{MessageRetention: env.RetentionSeconds()})),
		workers: []func(context.Context){
			online.RunTracker, online.RunPush,
			func(ctx context.Context) { devices.CheckVisitors(ctx, limits.VisitorInterval) },
		},
		leaderWorkers: []func(context.Context){pinned.Run, table.Run, messages.Run, devices.Run, waker.Run},
		sweeps:        []core.Sweep{messages.Sweep, env.Purge, channels.Sweep, files.Sweep, groups.SweepMessages, groups.SweepRequests},
		watchers:      []func(relaystore.Wakeup){env.API.Woken, pinned.Woken, relays.Woken},
	}
	if !cfg.embedded() { // which has no operator to set rules
		s.workers = append(s.workers, s.rules.follow)
	}
	if with.metrics != nil {
		server := metrics.New(env, with.metrics, metrics.Sources{
			Accounts: accounts.Count, PendingDeliveries: mail.Pending, Peers: relays.Peers, Leading: relays.Leading,
		})
		s.workers, s.closers = append(s.workers, server.Run), append(s.closers, server)
	}
	return s
}
