//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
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

// echoes times count keys. They come at uneven gaps, so as not to fall in step with anything.
func (t typist) echoes(ctx context.Context, count int) ([]float64, error) {
	press := func(keys string, n int) (time.Duration, error) {
		pause(ctx, 10*time.Millisecond+rand.N(10*time.Millisecond))
		return t.Press(keys, t.Screen, t.typed(n))
	}
	return sample(count, func(i int) (time.Duration, error) {
		n := i % len(letters)
		took, err := press(letters[n:n+1], n+1)
		if err == nil && (n+1 == len(letters) || i+1 == count) {
			_, err = press(clearLine, 0)
		}
		return took, err
	})
}

// flood has Alice's friends write to her until during returns, and reports the rate that they reached.
func (c *circle) flood(ctx context.Context, during func() error) (rate float64, _ error) {
	var over atomic.Bool
	var total atomic.Int64
	start, written := time.Now(), make(chan error)
	go func() {
		written <- everyFriend(func(friend int) error {
			sent, err := c.write(ctx, friend, 1<<30, func(n int) bool {
				pause(ctx, time.Until(start.Add(time.Duration(n*friendCount+friend)*time.Second/floodRate)))
				return !over.Load()
			})
			total.Add(int64(sent))
			return err
		})
	}()
	err := during()
	over.Store(true)
	err = errors.Join(err, <-written)
	return float64(total.Load()) / time.Since(start).Seconds(), err
}

func (b *Bench) echo(ctx context.Context) ([]report.Line, error) {
	var medians [2][]float64
	var tails, rates []float64
	err := b.onScreens(ctx, func(c *circle, screens []*proc.Screen) error {
		var turns []turn
		var typists []typist
		for i, s := range screens {
			t, err := newTypist(s)
			if err != nil {
				return err
			}
			typists = append(typists, t)
			turns = append(turns, turn{&medians[i], func() (float64, error) {
				times, err := t.echoes(ctx, b.Keys)
				if err != nil {
					return 0, err
				}
				return report.Median(times), nil
			}})
		}
		if err := syncAll(ctx, c.friends...); err != nil {
			return err
		}
		return b.takeTurns(append(turns, turn{&tails, func() (float64, error) {
			var times []float64
			rate, err := c.flood(ctx, func() (err error) {
				times, err = typists[0].echoes(ctx, 3*b.Keys)
				return err
			})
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
