//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/charmbracelet/x/vt"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

const (
	// floodRate is the messages a second that arrive, a quarter of them in the open chat.
	floodRate = 200
	letters   = "abcdefghijklmnopqrstuvwxyz"
	clearLine = "\x15"
)

// typist types on a screen whose input line is empty and has the cursor at x, y.
type typist struct {
	*proc.Screen
	x, y int
}

func newTypist(s *proc.Screen) (typist, error) {
	t := typist{Screen: s}
	err := s.Await(func(e *vt.Emulator) bool {
		t.x, t.y = e.CursorPosition().X, e.CursorPosition().Y
		return true
	})
	return t, err
}

// typed is the sight of the first n letters, with the cursor after them.
func (t typist) typed(n int) proc.Sight {
	return func(e *vt.Emulator) bool {
		at := e.CursorPosition()
		return at.X == t.x+n && at.Y == t.y && (n == 0 || e.CellAt(at.X-1, at.Y).Content == letters[n-1:n])
	}
}

// echoes returns the milliseconds that each key took, until there are enough. They come at uneven
// gaps, so as not to fall in step with anything.
func (t typist) echoes(ctx context.Context, enough func(count int) bool) (times []float64, _ error) {
	press := func(keys string, n int) (time.Duration, error) {
		pause(ctx, 10*time.Millisecond+rand.N(10*time.Millisecond))
		return t.Press(keys, t.Screen, t.typed(n))
	}
	for done := false; !done; {
		n := len(times) % len(letters)
		took, err := press(letters[n:n+1], n+1)
		times = append(times, took.Seconds()*1000)
		done = enough(len(times))
		if err == nil && (done || n+1 == len(letters)) {
			_, err = press(clearLine, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return times, nil
}

// underFlood times keys for as long as Alice's friends write to her, and returns the rate that they reached.
func (b *Bench) underFlood(ctx context.Context, c *fixture, t typist, round int) (times []float64, rate float64, _ error) {
	format := fmt.Sprint("Flood ", round, ": ", lineFormat)
	args := []string{"-messages", strconv.Itoa(b.Flood), "-rate", strconv.Itoa(floodRate), "-to", c.alice, "-text", format, "flood"}
	for i := range friendCount {
		args = append(args, profileIn(c.home(friendName(i))))
	}
	cmd, err := b.benchfill(ctx, args...)
	start, err1 := cmd.StdinPipe()
	output, stdout, err2 := os.Pipe() // that of cmd would be closed as it exits, maybe unread
	if err := errors.Join(err, err1, err2); err != nil {
		return nil, 0, err
	}
	defer output.Close()
	cmd.Stdout = stdout
	flood, err := proc.Start(cmd)
	stdout.Close()
	if err != nil {
		return nil, 0, err
	}
	defer flood.Wait()
	if _, err := fmt.Fscanln(output, new(string)); err != nil {
		return nil, 0, flood.Explain(err)
	}
	over := make(chan error, 1)
	go func() {
		_, err := fmt.Fscanln(output, &rate)
		over <- err
	}()
	start.Close()
	times, err = t.echoes(ctx, func(int) bool { return len(over) > 0 })
	if err := errors.Join(err, <-over); err != nil {
		return nil, 0, flood.Explain(err)
	}
	return times, rate, t.Await(proc.Showing(fmt.Sprintf(format, b.Flood-friendCount))) // the last in the open chat
}

func (b *Bench) echo(ctx context.Context) ([]report.Line, error) {
	var medians [2][]float64
	var tails, rates []float64
	err := b.onScreens(ctx, func(c *fixture, screens []*proc.Screen) error {
		var turns []turn
		var typists []typist
		for i, s := range screens {
			t, err := newTypist(s)
			if err != nil {
				return err
			}
			typists = append(typists, t)
			turns = append(turns, turn{&medians[i], func() (float64, error) {
				times, err := t.echoes(ctx, func(count int) bool { return count == b.Keys })
				if err != nil {
					return 0, err
				}
				return report.Median(times), nil
			}})
		}
		return b.takeTurns(append(turns, turn{&tails, func() (float64, error) {
			times, rate, err := b.underFlood(ctx, c, typists[0], len(tails))
			if err != nil {
				return 0, err
			}
			rates = append(rates, rate)
			pause(ctx, b.Rest)
			return report.Quantile(times, 0.99), nil
		}})...)
	})
	if err != nil {
		return nil, err
	}
	return []report.Line{
		{Work: "Key to echo, median", Beside: "WeeChat", Unit: " ms", Target: 3, Godwit: medians[0], Peer: medians[1]},
		{
			Work: fmt.Sprintf("Key to echo, p99 at %.0f messages/s", report.Median(rates)), Beside: "WeeChat's median", Unit: " ms",
			Target: 25, Godwit: tails, Peer: medians[1],
		},
	}, nil
}
