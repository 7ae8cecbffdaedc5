package sim

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/relay"
)

// patience is how long a user waits for something that needs the network.
const patience = 40 * time.Second

// world is one run.
type world struct {
	shape   shape
	dir     string
	net     *network
	tally   *tally
	journal *journal
	// database, unless it is nil, returns the URL of an empty PostgreSQL database for a relay. The clock is then the real one.
	database func() string

	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	errands  atomic.Int32 // under way
	relays   []*server
	accounts []*account
	undo     []func()
	focus    *account
	// plan holds the steps still to take, and amid is set while they are taken inside an upheaval.
	plan []step
	amid bool
	// healed is when the last fault was armed.
	healed time.Time
	// written counts the messages that users have tried to send, and messages lists those that were taken.
	written  int
	messages []*message
	askings  []asking
	timers   []*change
	// shaken is set once something has happened that may cost messages, if the chat says so.
	shaken bool
	// detours is set once a step has been taken after which messages may arrive out of order.
	detours bool
	// skippedAt is when days last passed with everyone switched off.
	skippedAt time.Time
	// restoredAt is when a relay was last restored.
	restoredAt time.Time
	// strained lists the pairs who may have ceased to be contacts.
	strained [][2]*account
	// madeUp is set once they have had a fresh invite.
	madeUp bool

	// firstIDs leads from a group's name, and from each of its IDs, to its first. made counts the groups.
	firstIDs sync.Map
	made     int
	// moved holds the names of the groups that somebody has started to move.
	moved map[string]bool

	// mu guards what follows, and the accounts.
	mu sync.Mutex
	// everyone has the removed devices too.
	everyone []*party
	failures []string
}

// server is a relay.
type server struct {
	*party
	relay atomic.Pointer[relay.Relay]
}

// account is a user.
type account struct {
	name, id string
	// firstHome is the ID of the relay on which it started.
	firstHome string
	// devices has the first device first, and keeps those that have been removed.
	devices []*device
	// ousted holds the groups and channels that it has tried to leave, or been meant to be removed from.
	ousted   map[string]bool
	teammate teammate
	// invited counts its invitations by group, and out holds the groups that it is known to have gone out of.
	invited map[string]int
	out     map[string]bool
	// blocked holds whom it has ever blocked.
	blocked map[*account]bool
	// putBack is set once one of its folders has been, and forgetful if that held its relay.
	putBack, forgetful bool
	recovered          bool
	// emptiedAt is when it was last recovered without a backup.
	emptiedAt time.Time
	// links counts the devices that it has tried to have.
	links int
	// reconciled is set once its list of devices is known to be that of the devices in use.
	reconciled bool
}

// device is a profile and its client.
type device struct {
	*party
	account *account
	client  atomic.Pointer[client.Client]
	// doubted is set once somebody has tried to take it off the account, and removed once that is certain.
	doubted, removed atomic.Bool
	// forgotLink is set once its folder has been put back to before another device was linked.
	linksAtCopy int
	forgotLink  bool
	// had holds, by name, the ID under which it first showed each group.
	had sync.Map
}

func newWorld(seed uint64, s shape, dir string, j *journal) *world {
	w := &world{shape: s, dir: dir, tally: new(tally), journal: j, moved: map[string]bool{}}
	w.net = newNetwork(seed, w.tally)
	w.ctx, w.stop = context.WithCancel(context.Background())
	return w
}

func (w *world) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

func (w *world) fail(format string, args ...any) {
	w.locked(func() { w.failures = append(w.failures, fmt.Sprintf(format, args...)) })
}

// errand runs beside the steps that follow, as something that a user waits for does.
func (w *world) errand(do func(context.Context)) {
	w.errands.Add(1)
	w.running.Go(func() {
		defer w.errands.Add(-1)
		ctx, cancel := context.WithTimeout(w.ctx, patience)
		defer cancel()
		do(ctx)
	})
}

func (w *world) close() {
	w.stop()
	w.running.Wait()
	for _, undo := range w.undo {
		undo()
	}
}

// newParty makes a machine. Its number is the same in every run of a shape, as its address must be.
func (w *world) newParty(name string, number int) *party {
	// These addresses exist only in the network in memory. Their class is all that matters.
	ip := [4]byte{10, 0, byte(number), 1}
	if w.shape.public {
		ip[0] = 11
	}
	return &party{w: w, name: name, log: w.journal.logger(name), host: w.net.newHost(netip.AddrFrom4(ip)), dying: make(chan time.Duration, 1), turn: make(chan struct{}, 1)}
}

// launch starts a party before any fault is armed.
func (w *world) launch(p *party) error {
	stop, err := p.start()
	if err == nil {
		w.keep(p, stop)
	}
	return err
}

// keep takes a running party into the world.
func (w *world) keep(p *party, stop func() error) {
	p.stop = stop
	w.locked(func() { w.everyone = append(w.everyone, p) })
	w.running.Go(p.run)
}

// hookRelay puts a relay on the party's machine.
func (p *party) hookRelay(options *relay.Options) {
	h := &options.Hooks
	h.Listen, h.Guard, h.Now, h.BeforeCommit, h.NoSocket = p.host.listen, addrguard.Guard{Dial: p.host.dial}, p.now, p.commit, true
	h.Interfaces = func() ([]net.Addr, error) {
		return []net.Addr{&net.IPNet{IP: p.host.ip.AsSlice(), Mask: net.CIDRMask(8, 32)}}, nil
	}
	h.BeforeItem = p.item
	h.OnAnswer(p.answered)
}

func (w *world) addRelay(webSocket bool) error {
	s := &server{party: w.newParty(fmt.Sprint("relay", len(w.relays)+1), len(w.relays)+1)}
	options := relay.Options{
		DataDir: s.dir(), Name: s.name, Logger: s.log,
		Listen: s.host.ip.String() + ":4200", PeerListen: s.host.ip.String() + ":4201",
	}
	s.hookRelay(&options)
	options.Hooks.NoWebSocket = !webSocket
	if w.database != nil {
		options.Database = w.database()
	}
	s.start = func() (func() error, error) {
		r, err := relay.Open(options)
		if err != nil {
			return nil, err
		}
		s.relay.Store(r)
		ctx, cancel := context.WithCancel(context.Background())
		done := make(chan error, 1)
		go func() { done <- r.Run(ctx) }()
		return func() error { cancel(); return <-done }, nil
	}
	w.relays = append(w.relays, s)
	return w.launch(s.party)
}

func (w *world) newDevice(a *account) *device {
	a.links++
	d := &device{party: w.newParty(fmt.Sprint(a.name, a.links), 50*(1+slices.Index(w.accounts, a))+a.links), account: a}
	w.undo = append(w.undo, control.Simulate(d.dir(), socket{d.host}))
	d.start = func() (func() error, error) {
		c, err := client.Open(context.Background(), d.options())
		if err != nil {
			return nil, err
		}
		d.client.Store(c)
		return c.Close, nil
	}
	return d
}

func (d *device) options() client.Options {
	options := client.Options{Dir: d.dir(), Logger: d.log}
	h := &options.Hooks
	h.Dial, h.Now, h.Commit, h.Answered, h.Address = d.host.dial, d.now, d.commit, d.answered, d.host.ip
	options.StartRelay = func(dir string, lan bool) (client.EmbeddedRelay, error) {
		embedded := relay.Options{DataDir: dir, Logger: d.log.With("part", "relay")}
		d.hookRelay(&embedded)
		return relay.EmbedHooked(embedded, lan)
	}
	return options
}

// adopt takes a device whose client is open into its account.
func (w *world) adopt(d *device, c *client.Client) {
	d.client.Store(c)
	w.locked(func() { d.account.devices = append(d.account.devices, d) })
	w.keep(d.party, c.Close)
}

// api returns the device's client, whose methods fail while it is down.
func (d *device) api() *client.Client { return d.client.Load() }

// devicesOf lists the devices of accounts, but for those known to be removed.
func (w *world) devicesOf(accounts ...*account) (list []*device) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range accounts {
		list = append(list, a.devices...)
	}
	return slices.DeleteFunc(list, func(d *device) bool { return d.removed.Load() })
}

func (w *world) devices() []*device { return w.devicesOf(w.accounts...) }

func (w *world) parties() (list []*party) {
	for _, s := range w.relays {
		list = append(list, s.party)
	}
	for _, d := range w.devices() {
		list = append(list, d.party)
	}
	return list
}
