package reach

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/client/internal/mdns"
	"github.com/godwit-im/godwit/client/internal/portmap"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/tor"
)

// Config sets up a [Keeper].
type Config struct {
	Relay embedding.Relay
	Way   *way.Way
	// Changed is called after the state, or the relay's descriptor, has changed, and PeersChanged as
	// in [embedding.Network]. Neither may block.
	Changed, PeersChanged func()
	Log                   *slog.Logger
}

// Keeper keeps one running relay reachable. It is safe for concurrent use.
type Keeper struct {
	Config

	// setting is held while jobs start and stop.
	setting                   sync.Mutex
	answering, mapping, onion job
	key                       tor.Key
	closed                    bool

	mu    sync.Mutex
	facts facts
	state State
}

// NewKeeper does nothing before [Keeper.Set].
func NewKeeper(config Config) *Keeper {
	return &Keeper{Config: config, facts: facts{port: config.Relay.Port()}}
}

// State returns how far the relay can be reached now.
func (k *Keeper) State() State {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}

// Set takes effect before it returns. key is that of the onion service, if the choice has one.
func (k *Keeper) Set(choice Choice, key tor.Key) error {
	k.setting.Lock()
	defer k.setting.Unlock()
	k.key = key
	return k.arrange(cmp.Or(choice, Loopback), false)
}

// NetworkChanged reads the computer's addresses again. moved says that the router may be another.
func (k *Keeper) NetworkChanged(moved bool) {
	k.setting.Lock()
	defer k.setting.Unlock()
	k.warn(k.arrange(k.facts.choice, moved)) // only holders of setting change the choice
	k.Relay.Redial()
}

// Close removes the mapping and the onion service.
func (k *Keeper) Close() {
	k.setting.Lock()
	defer k.setting.Unlock()
	k.closed = true
	k.answering.stop()
	k.mapping.stop()
	k.onion.stop()
}

func (k *Keeper) arrange(choice Choice, moved bool) error {
	if k.closed {
		return nil
	}
	var network way.Network
	if choice.Direct() {
		network = k.Way.Look()
	}
	hidden, port := k.Way.Hidden(), k.Relay.Port()
	answers := choice.Direct() && !hidden
	maps := choice == Public && !hidden && len(network.All) > 0 && addrguard.Classify(network.Main4) != addrguard.Public
	var target string
	var noTor error
	if choice == Public || choice == Onion {
		noTor = way.TorMissing()
		if noTor == nil {
			target, noTor = k.Relay.OnionTarget()
		}
	}
	k.mapping.stopUnless(maps && !moved)
	k.answering.stopUnless(answers)
	k.onion.stopUnless(target != "")
	err := k.change(func(f *facts) {
		f.choice, f.network, f.hidden, f.noTor, f.tor = choice, network, hidden, nil, k.Way.Tor.State()
		if k.mapping.cancel == nil {
			f.mapping = portmap.State{}
		}
		if missing, ok := errors.AsType[*fault.Error](noTor); ok {
			f.noTor = &Problem{"Tor is not installed", missing.Hint}
		} else if noTor != nil {
			f.noTor = &Problem{Message: noTor.Error()}
		} else if target != "" {
			f.onion = k.key.Host()
		}
	})
	k.answering.startIf(answers, func(ctx context.Context) {
		k.warn(mdns.Answer(ctx, string(k.Relay.Descriptor().RelayID), port))
	})
	k.mapping.startIf(maps, func(ctx context.Context) {
		portmap.Keep(ctx, port, func(state portmap.State) { k.warn(k.change(func(f *facts) { f.mapping = state })) })
	})
	key := k.key
	k.onion.startIf(target != "", func(ctx context.Context) { k.serveOnion(ctx, key, target) })
	return err
}

func (k *Keeper) serveOnion(ctx context.Context, key tor.Key, target string) {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() {
		_ = k.Way.Changed.Until(ctx, func() (bool, error) {
			k.warn(k.change(func(f *facts) { f.tor = k.Way.Tor.State() }))
			return false, nil
		})
	})
	if err := k.Way.Tor.Serve(ctx, key, target); ctx.Err() == nil {
		k.warn(err)
	}
}

// change edits the facts, and tells the relay what follows.
func (k *Keeper) change(edit func(*facts)) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	chosen, before := k.facts.choice, k.state
	edit(&k.facts)
	k.state = k.facts.state()
	if chosen != k.facts.choice || !slices.Equal(before.Addresses, k.state.Addresses) {
		err = k.Relay.SetNetwork(embedding.Network{
			Guard: k.Way.Guard(), Find: k.Way.Find, Addresses: k.state.Addresses, Visitors: k.facts.choice.visitors(), PeersChanged: k.PeersChanged,
		})
	}
	if !reflect.DeepEqual(before, k.state) {
		k.Changed()
	}
	return err
}

func (k *Keeper) warn(err error) {
	if err != nil {
		k.Log.Warn("the embedded relay may not be reachable", "error", err)
	}
}

// job is something that runs for as long as it is wanted.
type job struct {
	cancel  context.CancelFunc // nil unless it has been started
	running sync.WaitGroup
}

func (j *job) startIf(wanted bool, run func(context.Context)) {
	if wanted && j.cancel == nil {
		var ctx context.Context
		ctx, j.cancel = context.WithCancel(context.Background())
		j.running.Go(func() { run(ctx) })
	}
}

func (j *job) stopUnless(wanted bool) {
	if !wanted {
		j.stop()
	}
}

func (j *job) stop() {
	if j.cancel != nil {
		j.cancel()
		j.running.Wait()
		j.cancel = nil
	}
}
