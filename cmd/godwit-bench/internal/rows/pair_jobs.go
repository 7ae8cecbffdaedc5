//go:build linux

package rows

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
)

// initJob makes a new account each time. A note to itself shows that the relay knows it.
func (p *pair) initJob(ctx context.Context) job {
	var home string
	run := func(args ...string) error { return proc.Run(p.bench.godwit(ctx, home, args...)) }
	return job{
		prepare: func() (err error) { home, err = p.bench.folder(); return err },
		do:      func() error { return run("init", "--name", aliceName, "--relay", p.link) },
		check:   func() error { return run("send", "self", line(0)) },
	}
}

// onlineJob opens the screen. A message that Bob then writes must appear on it.
func (p *pair) onlineJob(ctx context.Context) job {
	var screen *proc.Screen
	return job{
		do: func() (err error) {
			screen, _, err = proc.Open(p.bench.godwit(ctx, p.alice()), proc.Showing(online))
			return err
		},
		check: func() error {
			err := p.bobWrites(ctx, 1)
			if err == nil {
				err = screen.Await(proc.Showing(p.lastLines(1)...))
			}
			screen.Close()
			return errors.Join(err, p.run(ctx, "sync"))
		},
	}
}

func (p *pair) sendJob(ctx context.Context) job {
	return job{
		do:    func() error { return p.run(ctx, "send", p.toBob, p.nextLines(1)[0]) },
		check: func() error { return p.bobHas(ctx, 1) },
	}
}

// syncJob finds nothing. At the end, the same command must find a message in the last chat.
func (p *pair) syncJob(ctx context.Context) job {
	sync := func() error { return p.run(ctx, "sync") }
	return job{do: sync, finish: func() error { return errors.Join(p.bobWrites(ctx, 1), sync(), p.aliceHas(ctx, 1)) }}
}

func (p *pair) linesJob(ctx context.Context, count int) job {
	var before int64
	return job{
		prepare: func() error { before = p.carriedBetween(); return nil },
		do: func() error {
			return p.runWith(ctx, p.nextLines(count), "send", "--lines", "--wait", "delivered", p.toBob)
		},
		check: func() error {
			if len(p.relays) > 1 && p.carriedBetween()-before < int64(count*len(lineFormat)) {
				return errUndelayed
			}
			return p.bobHas(ctx, count)
		},
	}
}

func (p *pair) backlogJob(ctx context.Context, count int) job {
	return job{
		prepare: func() error { return p.bobWrites(ctx, count) },
		do:      func() error { return p.run(ctx, "sync") },
		check:   func() error { return p.aliceHas(ctx, count) },
	}
}
