//go:build linux

package rows

import (
	"context"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// relay measures the messages a second that each server acknowledges, and then checks that it has them all.
func (b *Bench) relay(ctx context.Context) ([]report.Line, error) {
	var ours, nats, prosody []float64
	var turns []turn
	servers := map[string]load.Server{}
	for _, side := range []struct {
		program string
		start   func(context.Context, string, string, load.Shape) (load.Server, error)
		rates   *[]float64
	}{{b.Godwit, load.Godwit, &ours}, {b.nats, load.NATS, &nats}, {b.prosody, load.Prosody, &prosody}} {
		if side.program == "" {
			continue
		}
		dir, err := b.folder()
		if err != nil {
			return nil, err
		}
		server, err := side.start(ctx, side.program, dir, b.Load)
		if err != nil {
			return nil, err
		}
		defer server.Close()
		servers[side.program] = server
		turns = append(turns, turn{side.rates, func() (float64, error) {
			syscall.Sync() // or one side would wait for what another has left unwritten
			rate, err := b.Load.Rate(server, b.Sends)
			b.say("  %s: %.0f/s", filepath.Base(side.program), rate)
			return rate, err
		}})
	}
	if err := b.takeTurns(turns...); err != nil {
		return nil, err
	}
	for program, server := range servers {
		stored, err := server.Stored()
		if err != nil {
			return nil, err
		}
		if sent := b.Rounds * b.Load.Senders * b.Sends; stored != sent {
			return nil, fmt.Errorf("%s acknowledged %d messages, and holds %d", program, sent, stored)
		}
	}
	const work = "Relay, messages acknowledged"
	return []report.Line{
		{Work: work, Beside: "NATS JetStream", Unit: "/s", Target: 1.5, AtLeast: true, Godwit: ours, Peer: nats},
		{Work: work, Beside: "Prosody", Unit: "/s", Target: 4, AtLeast: true, Godwit: ours, Peer: prosody},
	}, nil
}
