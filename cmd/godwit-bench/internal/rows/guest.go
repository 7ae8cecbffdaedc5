//go:build linux

package rows

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// guest compares a screen that is a guest of `godwit run` with one that owns the profile.
func (b *Bench) guest(ctx context.Context) ([]report.Line, error) {
	c, screen, err := b.largeFixture(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.closeFriends()
	start := func() (float64, error) { return medianOf(b.Starts, screen.timeStart) }
	echo := func() (float64, error) { return b.medianEcho(ctx, screen) }
	asGuest := func(measure func() (float64, error)) func() (float64, error) {
		return func() (float64, error) { return b.whileRunning(ctx, c.home(aliceName), measure) }
	}
	starts := report.Line{Work: "Start to first frame, as a guest", Beside: "As the owner", Unit: " ms", Target: 1.2}
	echoes := report.Line{Work: "Key to echo, as a guest", Beside: "As the owner", Unit: " ms", Target: 1.2}
	err = b.takeTurns(turn{&starts.Godwit, asGuest(start)}, turn{&starts.Peer, start}, turn{&echoes.Godwit, asGuest(echo)}, turn{&echoes.Peer, echo})
	return []report.Line{starts, echoes}, err
}

// whileRunning measures while `godwit run` owns the profile.
func (b *Bench) whileRunning(ctx context.Context, home string, measure func() (float64, error)) (float64, error) {
	engine, err := proc.Start(b.godwit(ctx, home, "run"))
	if err != nil {
		return 0, err
	}
	defer engine.Stop()
	err = engine.Until(func() error {
		if _, ok := client.Running(ctx, profileIn(home)); !ok {
			return errors.New("it does not own the profile")
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	pause(ctx, b.Rest)
	return measure()
}

func (b *Bench) medianEcho(ctx context.Context, screen app) (float64, error) {
	s, _, err := proc.Open(screen.command(), screen.first)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if err := s.Await(proc.Showing(online)); err != nil {
		return 0, err
	}
	pause(ctx, b.Rest)
	t, err := newTypist(s)
	if err != nil {
		return 0, err
	}
	times, err := t.echoes(ctx, func(count int) bool { return count == b.Keys })
	if err != nil {
		return 0, err
	}
	pause(ctx, draftSaved) // or the next screen would open on what was typed
	return report.Median(times), nil
}

// draftSaved is longer than a screen waits before it stores a draft.
const draftSaved = 1500 * time.Millisecond
