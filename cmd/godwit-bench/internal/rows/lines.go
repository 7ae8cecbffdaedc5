//go:build linux

package rows

import (
	"context"
	"errors"
	"syscall"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// lines compares the rate of one "godwit send --lines", from start to exit, with that of a relay under load.
func (b *Bench) lines(ctx context.Context) ([]report.Line, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	relay, err := load.Godwit(ctx, b.Godwit, dir, b.Load)
	if err != nil {
		return nil, err
	}
	defer relay.Close()
	p := &pair{bench: b}
	defer p.close()
	if err := p.populate(ctx, cast{}); err != nil {
		return nil, err
	}
	send := p.linesJob(ctx, b.Stream)
	l := report.Line{Work: "send --lines to one chat", Beside: "the relay's rate", Unit: "/s", Target: 0.25, AtLeast: true}
	err = b.takeTurns(
		turn{&l.Godwit, func() (float64, error) {
			syscall.Sync()
			took, err := timed(send.do)(0)
			return float64(b.Stream) / took.Seconds(), errors.Join(err, send.check())
		}},
		turn{&l.Peer, func() (float64, error) { syscall.Sync(); return b.Load.Rate(relay, b.Sends) }},
	)
	return []report.Line{l}, err
}
