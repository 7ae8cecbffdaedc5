//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/slow"
)

// job is work whose round trips are counted. Only do is timed, and only it is delayed.
type job struct {
	// prepare and check, which may be nil, come before and after each do.
	prepare, do, check func() error
	// finish, which may be nil, comes after the last round.
	finish func() error
}

var errUndelayed = errors.New("the servers have found a way around the delay")

// task is one kind of job, as each side does it.
type task struct {
	godwit  func(*pair, context.Context) job
	prosody func(*prosodyPair) job
}

var (
	registering  = task{(*pair).initJob, (*prosodyPair).initJob}
	comingOnline = task{(*pair).onlineJob, (*prosodyPair).onlineJob}
	sendingOne   = task{(*pair).sendJob, func(p *prosodyPair) job { return p.linesJob(1) }}
	syncing      = task{(*pair).syncJob, (*prosodyPair).syncJob}
)

func sending(count int) task {
	return task{func(p *pair, ctx context.Context) job { return p.linesJob(ctx, count) }, func(p *prosodyPair) job { return p.linesJob(count) }}
}

func fetching(count int) task {
	return task{func(p *pair, ctx context.Context) job { return p.backlogJob(ctx, count) }, func(p *prosodyPair) job { return p.backlogJob(count) }}
}

// trips is a row that counts round trips.
type trips struct {
	name, work string
	target     float64
	cast       cast
	task       task
}

func tripsAt(s Sizes) []trips {
	group, apart := cast{groups: 1}, cast{apart: true}
	return []trips{
		{"init", "init --relay", 18, cast{}, registering},
		{"online", "Start to online", 5, cast{}, comingOnline},
		{"send", "send, nothing running", 8, cast{}, sendingOne},
		{"sync", "sync, nothing waiting", 8, cast{}, syncing},
		{"groups", fmt.Sprintf("sync, %d idle groups", s.Groups), 12, cast{groups: s.Groups}, syncing},
		{"many-groups", fmt.Sprintf("sync, %d idle groups", s.ManyGroups), 12, cast{groups: s.ManyGroups}, syncing},
		{"lines", fmt.Sprintf("%d lines to a chat", s.Lines), 15, cast{}, sending(s.Lines)},
		{"group-lines", fmt.Sprintf("%d lines to a group", s.Lines), 15, group, sending(s.Lines)},
		{"two-relays", fmt.Sprintf("%d lines delivered across two relays", s.Lines), 20, apart, sending(s.Lines)},
		{"backlog", fmt.Sprintf("Catching up on %d messages", s.Waiting), 15, cast{}, fetching(s.Waiting)},
		{"group-backlog", fmt.Sprintf("Catching up on %d in a group", s.Waiting), 15, group, fetching(s.Waiting)},
	}
}

func tripRows() (rows []Row) {
	for i, t := range tripsAt(Sizes{}) {
		rows = append(rows, Row{"trips/" + t.name, func(b *Bench, ctx context.Context) ([]report.Line, error) {
			return b.countTrips(ctx, tripsAt(b.Sizes)[i])
		}})
	}
	return rows
}

func (b *Bench) countTrips(ctx context.Context, t trips) ([]report.Line, error) {
	network := new(slow.Network)
	defer network.Close()
	godwit, prosody := &pair{bench: b, network: network}, new(prosodyPair)
	defer godwit.close()
	defer prosody.close()
	if err := godwit.populate(ctx, t.cast); err != nil {
		return nil, err
	}
	l := report.Line{Work: t.work, Beside: "Prosody", Unit: " trips", Target: t.target, Absolute: true}
	ours, theirs := t.task.godwit(godwit, ctx), job{}
	turns := []turn{{&l.Godwit, func() (float64, error) { return b.tripsOf("Godwit", ours, network) }}}
	if b.prosody != "" {
		if err := prosody.populate(ctx, b, network, t.cast); err != nil {
			return nil, err
		}
		theirs = t.task.prosody(prosody)
		turns = append(turns, turn{&l.Peer, func() (float64, error) { return b.tripsOf("Prosody", theirs, network) }})
	}
	if err := b.takeTurns(turns...); err != nil {
		return nil, err
	}
	return []report.Line{l}, errors.Join(optional(ours.finish), optional(theirs.finish))
}

// tripsOf does a job without the delay and with it, and returns how many delays it lost.
func (b *Bench) tripsOf(side string, j job, network *slow.Network) (float64, error) {
	var took [2]time.Duration
	var connections int64
	for i, delay := range []time.Duration{0, b.Delay} {
		if err := optional(j.prepare); err != nil {
			return 0, err
		}
		before := network.Connections()
		network.SetDelay(delay)
		start := time.Now()
		err := j.do()
		took[i], connections = time.Since(start), network.Connections()-before
		network.SetDelay(0)
		if err == nil {
			err = optional(j.check)
		}
		if err != nil {
			return 0, err
		}
	}
	b.say("  %s: %d ms without delay, %d ms with; connections made: %d", side, took[0].Milliseconds(), took[1].Milliseconds(), connections)
	return math.Round(10*float64(took[1]-took[0])/float64(b.Delay)) / 10, nil // the proxy's timers are not finer
}

func optional(step func() error) error {
	if step == nil {
		return nil
	}
	return step()
}
