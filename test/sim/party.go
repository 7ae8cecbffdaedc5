package sim

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

var (
	errDisk       = errors.New("the simulated disk has failed")
	errKilled     = errors.New("the simulated process has been killed")
	errAnswerLost = errors.New("the simulated network has lost the answer")
)

// party is a process on a machine of its own: a relay or a device.
type party struct {
	w    *world
	name string
	host *host
	log  *slog.Logger
	// start opens the party's folder, and returns what closes it.
	start func() (stop func() error, err error)
	dying chan time.Duration // for how long

	// turn is held while the party starts or stops, and guards stop and parked. It is a channel
	// because waiting for a mutex holds the fake clock still.
	turn chan struct{}
	stop func() error // nil while it is down
	// parked counts the reasons for which it is left switched off.
	parked int

	mu    sync.Mutex
	dead  bool
	skew  time.Duration
	armed armed
}

// armed holds the faults that wait for their moment.
type armed struct {
	// Of the next commits, the first spared go through, and the failing after them do not.
	spared, failing int
	// killIn counts down the commits to the one at which the process dies.
	killIn int
	death  death
	// loseIn counts down the answers to the one that is lost; loseWrites is how many answers to
	// [repeatable] requests are lost, and duplicate how many of those requests are sent twice.
	loseIn, loseWrites, duplicate int
	duplicateAfter                time.Duration
	// refuseIn counts down the items of batches to the one that is refused.
	refuseIn int
}

type death struct {
	afterCommit, powerCut bool
	lasts                 time.Duration
}

// repeatable lists the writes that the protocol lets a sender repeat blindly.
var repeatable = []string{
	protocol.MessageSend.Name, "message.deliver", protocol.LaneDeliver, group.MethodSend.Name,
	protocol.DeviceStatePublish.Name, protocol.RoutePublish.Name,
}

// batches lists the repeatable writes whose answer may hold a refusal. That is proof only as nobody repeats
// a request that was answered, so they are sent twice only if the answer is lost.
var batches = []string{protocol.MessageBatch.Name, hostwire.SendToGroup.Name, hostwire.PostToChannel.Name}

func (p *party) dir() string { return filepath.Join(p.w.dir, p.name) }

func (p *party) locked(fn func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fn()
}

func (p *party) now() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Add(p.skew)
}

// took records a fault that has taken effect.
func (p *party) took(fault, detail string) {
	p.w.tally.add(fault)
	p.w.journal.note("  %s: %s %s", p.name, fault, detail)
}

// commit is the store's hook.
func (p *party) commit() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return errKilled
	}
	a := &p.armed
	a.killIn--
	if a.killIn == 0 {
		p.die(a.death)
		if a.death.afterCommit {
			p.took("kills just after a commit", "")
			return nil
		}
		p.took("kills just before a commit", "")
		return errKilled
	}
	a.spared--
	if a.spared < 0 && a.failing > 0 {
		a.failing--
		p.took("commits failed", "")
		return errDisk
	}
	return nil
}

// die leaves the process no way to act on the world, as from now on none of its commits succeeds and
// none of its packets leaves. The caller holds the lock.
func (p *party) die(d death) {
	p.dead = true
	p.host.switchOff(d.powerCut)
	select {
	case p.dying <- d.lasts:
	default:
	}
}

// answered is the hook that runs after each successful call to a relay.
func (p *party) answered(method string, repeat func(context.Context) error) error {
	p.log.Debug("answered", "method", method)
	p.mu.Lock()
	defer p.mu.Unlock()
	a, batch := &p.armed, slices.Contains(batches, method)
	write := batch || slices.Contains(repeatable, method)
	if write && a.duplicate > 0 && (!batch || a.loseWrites > 0) {
		a.duplicate--
		after := a.duplicateAfter
		p.w.errand(func(ctx context.Context) {
			if sleep(ctx, after) && repeat(ctx) == nil {
				p.took("requests duplicated", method)
			}
		})
	}
	a.loseIn--
	if a.loseIn == 0 || write && a.loseWrites > 0 {
		a.loseWrites--
		p.took("answers lost", method)
		return errAnswerLost
	}
	return nil
}
