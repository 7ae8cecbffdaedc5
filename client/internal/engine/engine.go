// Package engine builds the parts of a client around one open profile, and runs their workers.
// [New] is the only place that knows them all, and no feature imports this package.
package engine

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/client/internal/alerts"
	"github.com/godwit-im/godwit/client/internal/backlog"
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/courier"
	"github.com/godwit-im/godwit/client/internal/devices"
	"github.com/godwit-im/godwit/client/internal/direct"
	"github.com/godwit-im/godwit/client/internal/doctor"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/gaps"
	"github.com/godwit-im/godwit/client/internal/groupratchet"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/homes"
	"github.com/godwit-im/godwit/client/internal/hosthealth"
	"github.com/godwit-im/godwit/client/internal/members"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/rehost"
	"github.com/godwit-im/godwit/client/internal/restate"
	"github.com/godwit-im/godwit/client/internal/rollback"
	"github.com/godwit-im/godwit/client/internal/sending"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/settings"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/teams"
	"github.com/godwit-im/godwit/client/internal/transfer"
	"github.com/godwit-im/godwit/client/internal/unreached"
	"github.com/godwit-im/godwit/client/internal/upkeep"
	"github.com/godwit-im/godwit/client/internal/wakeups"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/storage/profile"
)

// The folders, in a profile's, of the embedded relay and of attachments.
const RelayFolder, filesFolder = "relay", "files"

// Config is what an engine takes from outside.
type Config struct {
	connect.Config
	Log *slog.Logger
	// Dir is the profile's folder.
	Dir string
	// SettingsFile may be empty.
	SettingsFile string
	// StartRelay is nil in a program that cannot run the embedded relay.
	StartRelay func(lan bool) (embedding.Relay, error)
	// FetchUnasked has files fetched before the user opens them.
	FetchUnasked bool
	// Admitted, unless it is nil, is a new account's session at the relay that has admitted it.
	Admitted *session.Conn
}

// Engine is a running profile. It stays offline until [Engine.GoOnline].
type Engine struct {
	*core.Core
	Own          *ownrelay.Relay
	Contacts     *contacts.Contacts
	Direct       *direct.Carrier
	Settings     *settings.Settings
	Edits        edits.Sender
	Groups       *groups.Groups
	GroupMover   *groups.Mover
	Courier      *courier.Courier
	Members      *members.Members
	Teams        *teams.Teams
	Channels     *channels.Channels
	ChannelMover *channels.Mover
	Homes        *homes.Follower
	Rehoster     *rehost.Rehoster
	Health       *hosthealth.Monitor
	Unreached    *unreached.Tracker
	Sending      *sending.Sender
	Snapshots    *snapshot.Snapshots
	Transfers    *transfer.Transfers
	OwnDevices   *devices.Manager
	Wakeups      *wakeups.Keeper
	Files        *files.Files
	Upkeep       *upkeep.Upkeep
	Alerts       *alerts.Alerts
	Doctor       doctor.Doctor

	backlog  *backlog.Backlog
	closer   *homes.Closer
	rollback *rollback.Recovery
	// workers run from when the engine goes online, and jobs from its start.
	workers []func(context.Context)
	jobs    []upkeep.Job
	// syncs are done in order by [Engine.Sync], between fetching and sending.
	syncs []func(context.Context) error

	ctx        context.Context
	stop       context.CancelFunc
	connecting sync.Once
	online     atomic.Bool
	running    sync.WaitGroup
}

// New takes over an open store. It starts nothing.
//
// Observers of the outbox, of devices and of contacts run in the order in which their features are
// built here.
func New(store *profile.Store, config Config) (*Engine, error) {
	c, err := core.New(store, config.Now, config.Log, config.Hooks.Commit)
	if err != nil {
		return nil, err
	}
	c.Preferences.Use(config.SettingsFile)
	e := &Engine{Core: c}
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.Own = ownrelay.New(e.ctx, c, filepath.Join(config.Dir, RelayFolder), config.StartRelay)
	c.Dialer, err = connect.NewDialer(c.Network, c.NeoRPC, config.Config, e.Own.Descriptor)
	if err != nil {
		return nil, err
	}
	c.Dialer.Way.SetTorAlone(c.State().Chosen() == reach.Onion)
	c.Device.Features = config.Hooks.Features()

	// People, and what is said to them.
	values := synced.New(c.Self, c.Outbox, c.Inbox, c.Log)
	e.Contacts = contacts.New(c, values)
	book, gate, resolver := e.Contacts.Book, e.Contacts.Gate, e.Contacts.Resolver
	e.Direct = direct.New(c, e.Contacts)
	e.Settings = settings.New(c, values, book)
	e.Edits = edits.New(c, book, gate)
	e.Unreached = unreached.New(c, resolver, &e.Own.PeersChanged)

	// Each kind of hosted chat has a carrier, a composer, a part in snapshots, and hosts.
	e.Groups = groups.New(c, book, gate, values, config.Hooks.Step)
	e.Direct.Complete(groupratchet.TypeKeys, e.Groups.Keeper.Fill)
	e.Members = members.New(c, e, e.Contacts, e.Groups, e.catchingUp, config.Hooks.NoCards)
	e.GroupMover = groups.NewMover(e.Groups)
	e.Teams = teams.New(c, e.Groups, e.GroupMover, values)
	e.backlog = backlog.New(c, e.Groups, transfer.Arriving)
	restater := restate.New(c, &e.Groups.Observers, e.Edits)
	e.Courier = courier.New(c, e.Contacts, e.Members, e.GroupMover)
	e.Channels = channels.New(c, values)
	c.Outbox.Register(history.Group, groups.NewCarrier(e.Groups))
	c.Outbox.Register(history.Channel, e.Channels)
	chats := hostedChats{c.Account, e.Channels}
	e.Health = hosthealth.New(c, chats)
	e.Sending = sending.New(c, e, book, e.Unreached, e.Health, map[history.Kind]sending.Composer{history.Group: e.Groups, history.Channel: e.Channels})
	e.Snapshots = snapshot.New(c, book, e.Teams.WithSnapshots(groups.NewSnapshots(e.Groups)), members.Snapshots{}, e.Channels)
	hosts := func(tx *profile.Tx) []session.Target { return append(e.Groups.Hosts(tx), e.Channels.Hosts(tx)...) }

	// Relays.
	e.Homes = homes.New(c, e.Own, e.Contacts, e.Direct.Ratchet, values, hosts, config.Hooks.Step)
	e.Homes.Machine.TakeOver(config.Admitted)
	e.closer = homes.NewCloser(e.Homes, chats)
	e.Rehoster = rehost.New(c, e.Homes.Machine, e.Teams, e.movers())
	connector := connect.NewConnector(c, e.Own, e.Homes.Machine, e.Direct, e.Health)
	c.Pool = session.NewPool(c.Dialer, connector, c.Log)

	// The account's other devices.
	filler := gaps.New(c, book, e.Snapshots, transfer.Arriving)
	e.Transfers = transfer.New(c, book, e.Snapshots, filler)
	e.OwnDevices = devices.New(c, e.Homes.Machine, book, values)
	e.Wakeups = wakeups.New(c)

	e.Alerts = alerts.New(c, e.catchingUp)

	// The profile's folder.
	e.Files = files.New(c, e, connector, resolver, files.Config{Dir: filepath.Join(config.Dir, filesFolder), FetchUnasked: config.FetchUnasked})
	e.ChannelMover = channels.NewMover(e.Channels, files.ChannelFiles{Files: e.Files}, config.Hooks.Step)
	e.Files.FollowMoves(&e.Groups.Observers)
	e.Upkeep = upkeep.New(c, e.Files.RemoveErased, e.Edits.Redactors(), restater.Redactors(), gaps.Redactors(), files.Redactors(), groups.Redactors())
	e.rollback = rollback.New(c, e.Own)
	e.Doctor = doctor.Doctor{
		Core: c, Book: book, Machine: e.Homes.Machine, Own: e.Own, Ratchet: e.Direct.Ratchet, Rollback: e.rollback, Unreached: e.Unreached,
		Health: e.Health, Closer: e.closer, NotifyCommand: e.Alerts.Command,
	}

	e.workers = []func(context.Context){
		e.Homes.Run, e.Rehoster.Run, c.Outbox.Run, connector.Run, e.Direct.Ratchet.Run, e.followNetwork, e.Own.Run, e.Unreached.Run, e.Health.Run, e.closer.Run,
		func(ctx context.Context) { values.Run(ctx, &c.Committed) },
		filler.Run, e.Transfers.Run, e.OwnDevices.Run, e.Contacts.Run, e.Groups.Run, e.GroupMover.Run, e.backlog.Run, e.Teams.Run, e.Members.Run, e.Courier.Run, e.Channels.Run, e.ChannelMover.Run, e.Wakeups.Run,
	}
	e.jobs = append(e.Files.Jobs(), e.Upkeep.Jobs()...)
	e.syncs = []func(context.Context) error{e.Contacts.Sync, e.Groups.Sync, e.Rehoster.Sync, e.GroupMover.Sync, e.Teams.Sync, e.Members.Sync, e.Courier.Sync, e.backlog.Sync, e.Channels.Sync, e.ChannelMover.Sync, values.Sync, e.syncDevices, e.Wakeups.Sync}

	if err := c.Outbox.Recover(); err != nil { // a full disk must not keep the user from reading
		c.Log.Error("the outbox could not be recovered", "error", err)
	}
	return e, nil
}
