//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/slow"
)

const pollEvery = 5 * time.Millisecond

// job is work whose round trips are counted. Only do is timed, and only it is delayed.
type job struct {
	// prepare and check, which may be nil, come before and after each do.
	prepare, do, check func() error
	// finish, which may be nil, comes after the last round.
	finish func() error
}

// trips is a row that counts round trips.
type trips struct {
	work   string
	target float64
	godwit func(context.Context, *distant) (job, error)
}

// tripRows lists the rows with delay.
var tripRows = []Row{
	tripRow("init", func(Sizes) trips { return trips{"init --relay", 18, initJob} }),
	tripRow("online", func(Sizes) trips { return trips{"Start to online", 5, onlineJob} }),
	tripRow("send", func(Sizes) trips { return trips{"send, nothing running", 8, sendJob} }),
	tripRow("sync", func(Sizes) trips { return trips{"sync, nothing waiting", 8, syncJob(0)} }),
	tripRow("groups", func(s Sizes) trips {
		return trips{fmt.Sprintf("sync, %d idle groups", s.Groups), 12, syncJob(s.Groups)}
	}),
	tripRow("many-groups", func(s Sizes) trips {
		return trips{fmt.Sprintf("sync, %d idle groups", s.ManyGroups), 12, syncJob(s.ManyGroups)}
	}),
	tripRow("lines", func(s Sizes) trips {
		return trips{fmt.Sprintf("%d lines to a chat", s.Lines), 15, linesJob(cast{}, s.Lines)}
	}),
	tripRow("group-lines", func(s Sizes) trips {
		return trips{fmt.Sprintf("%d lines to a group", s.Lines), 15, linesJob(cast{groups: 1}, s.Lines)}
	}),
	tripRow("two-relays", func(s Sizes) trips {
		return trips{fmt.Sprintf("%d lines delivered across two relays", s.Lines), 20, linesJob(cast{apart: true}, s.Lines)}
	}),
	tripRow("backlog", func(s Sizes) trips {
		return trips{fmt.Sprintf("Catching up on %d messages", s.Waiting), 15, backlogJob(cast{}, s.Waiting)}
	}),
	tripRow("group-backlog", func(s Sizes) trips {
		return trips{fmt.Sprintf("Catching up on %d in a group", s.Waiting), 15, backlogJob(cast{groups: 1}, s.Waiting)}
	}),
}

func tripRow(name string, sized func(Sizes) trips) Row {
	return Row{"trips/" + name, func(b *Bench, ctx context.Context) ([]report.Line, error) {
		return b.countTrips(ctx, sized(b.Sizes))
	}}
}

func (b *Bench) countTrips(ctx context.Context, t trips) ([]report.Line, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	network := new(slow.Network)
	defer network.Close()
	d := &distant{bench: b, network: network, dir: dir}
	defer d.close()
	ours, err := t.godwit(ctx, d)
	if err != nil {
		return nil, err
	}
	l := report.Line{Work: t.work, Unit: " trips", Target: t.target, Absolute: true}
	err = b.takeTurns(turn{&l.Godwit, func() (float64, error) { return b.tripsOf("Godwit", ours, network) }})
	if err == nil {
		err = optional(ours.finish)
	}
	return []report.Line{l}, err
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
	return float64(took[1]-took[0]) / float64(b.Delay), nil
}

func optional(step func() error) error {
	if step == nil {
		return nil
	}
	return step()
}

// initJob makes a new Alice each time. A note to herself shows that the relay knows her.
func initJob(ctx context.Context, d *distant) (job, error) {
	link, err := d.addRelay(ctx)
	var home string
	return job{
		prepare: func() (err error) { home, err = d.bench.folder(); return err },
		do:      func() error { return proc.Run(d.bench.godwit(ctx, home, "init", "--name", aliceName, "--relay", link)) },
		check:   func() error { return proc.Run(d.bench.godwit(ctx, home, "send", "self", line(0))) },
	}, err
}

// onlineJob opens the screen. A message that Bob then writes must appear on it.
func onlineJob(ctx context.Context, d *distant) (job, error) {
	var screen *proc.Screen
	return job{
		do: func() (err error) {
			screen, _, err = proc.Open(d.bench.godwit(ctx, d.alice()), proc.Showing(online))
			return err
		},
		check: func() error {
			err := d.bobWrites(ctx, 1)
			if err == nil {
				err = screen.Await(proc.Showing(line(d.written - 1)))
			}
			screen.Close()
			return errors.Join(err, d.run(ctx, "sync"))
		},
	}, d.populate(ctx, cast{})
}

func sendJob(ctx context.Context, d *distant) (job, error) {
	var sent []string
	return job{
		do:    func() error { sent = d.nextLines(1); return d.run(ctx, "send", d.toBob, sent[0]) },
		check: func() error { return d.bobHas(ctx, sent) },
	}, d.populate(ctx, cast{})
}

// syncJob finds nothing. At the end, the same command must find a message in the last chat.
func syncJob(groups int) func(context.Context, *distant) (job, error) {
	return func(ctx context.Context, d *distant) (job, error) {
		sync := func() error { return d.run(ctx, "sync") }
		return job{
			do:     sync,
			finish: func() error { return errors.Join(d.bobWrites(ctx, 1), sync(), d.aliceHas(ctx, 1)) },
		}, d.populate(ctx, cast{groups: groups})
	}
}

func linesJob(c cast, count int) func(context.Context, *distant) (job, error) {
	return func(ctx context.Context, d *distant) (job, error) {
		var sent []string
		var before int64
		return job{
			prepare: func() error { sent, before = d.nextLines(count), d.carriedBetween(); return nil },
			do:      func() error { return d.runWith(ctx, sent, "send", "--lines", "--wait", "delivered", d.toBob) },
			check: func() error {
				if c.apart && d.carriedBetween()-before < int64(count*len(sent[0])) {
					return errors.New("the relays have found a way around the delay")
				}
				return d.bobHas(ctx, sent)
			},
		}, d.populate(ctx, c)
	}
}

func backlogJob(c cast, count int) func(context.Context, *distant) (job, error) {
	return func(ctx context.Context, d *distant) (job, error) {
		return job{
			prepare: func() error { return d.bobWrites(ctx, count) },
			do:      func() error { return d.run(ctx, "sync") },
			check:   func() error { return d.aliceHas(ctx, count) },
		}, d.populate(ctx, c)
	}
}
