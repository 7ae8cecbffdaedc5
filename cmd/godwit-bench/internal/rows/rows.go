//go:build linux

// Package rows measures each row of the table. Within a round Godwit and its peers take turns, so
// that a change in the machine's speed touches both sides of a ratio.
package rows

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// Sizes says how much work is done.
type Sizes struct {
	Rounds int
	// Load is that on the servers, where each sender sends Sends messages a round.
	Load  load.Shape
	Sends int
	// Stream is the lines that one command sends in a round.
	Stream int
	// File is the size of a large file.
	File int64
	// History is the messages in the large profile, and Backlog those to catch up on.
	History, Backlog int
	// How many starts, keys and messages are timed in a round.
	Starts, Keys, Enters int
	// Flood is the messages that arrive in a round while keys are timed.
	Flood int
	// Idle is the length of a round of doing nothing, and Rest a pause for a program to finish starting.
	Idle, Rest time.Duration
	// Delay is the time of a round trip in the rows that count them. Those have Groups and
	// ManyGroups idle groups, send Lines lines, and catch up on Waiting messages.
	Delay                              time.Duration
	Groups, ManyGroups, Lines, Waiting int
}

// Row is one kind of work.
type Row struct {
	Name    string
	Measure func(*Bench, context.Context) ([]report.Line, error)
}

// All lists the rows in the order of the table.
var All = append([]Row{
	{"relay", (*Bench).relay}, {"lines", (*Bench).lines}, {"start", (*Bench).start}, {"echo", (*Bench).echo}, {"guest", (*Bench).guest},
	{"idle", (*Bench).idle}, {"enter", (*Bench).enter}, {"catch-up", (*Bench).catchUp}, {"files", (*Bench).files},
}, tripRows()...)

// Bench is one run.
type Bench struct {
	Sizes
	Peers
	// Temp is an empty folder that the caller removes. Keep has what is slow to make, and may be Temp.
	Temp, Keep string
	// Godwit is the path of the program.
	Godwit   string
	Progress io.Writer

	fillProgram string // once it has been built
}

const (
	godwitPackage = "github.com/godwit-im/godwit/cmd/godwit"
	fillPackage   = "github.com/godwit-im/godwit/client/internal/benchdata/benchfill"
)

// Build compiles Godwit from the workspace that the working folder is in.
func (b *Bench) Build(ctx context.Context) (err error) {
	b.Godwit, err = b.build(ctx, godwitPackage)
	return err
}

func (b *Bench) build(ctx context.Context, pkg string) (program string, _ error) {
	program = filepath.Join(b.Temp, filepath.Base(pkg))
	return program, proc.Run(exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", program, pkg))
}

func (b *Bench) godwit(ctx context.Context, home string, args ...string) *exec.Cmd {
	return proc.Command(ctx, home, b.Godwit, args...)
}

func (b *Bench) benchfill(ctx context.Context, args ...string) (_ *exec.Cmd, err error) {
	if b.fillProgram == "" {
		b.fillProgram, err = b.build(ctx, fillPackage)
	}
	return proc.Command(ctx, b.Temp, b.fillProgram, args...), err
}

// folder makes an empty one that ends with the run.
func (b *Bench) folder() (string, error) { return os.MkdirTemp(b.Temp, "") }

func (b *Bench) say(format string, args ...any) { fmt.Fprintf(b.Progress, format+"\n", args...) }

// turn measures one side once, and adds the figure to those of its earlier rounds.
type turn struct {
	figures *[]float64
	measure func() (float64, error)
}

// takeTurns runs the rounds, and starts each with the next side.
func (b *Bench) takeTurns(turns ...turn) error {
	for round := range b.Rounds {
		for i := range turns {
			t := turns[(round+i)%len(turns)]
			figure, err := t.measure()
			if err != nil {
				return err
			}
			*t.figures = append(*t.figures, figure)
		}
	}
	return nil
}

// sample returns the milliseconds that each of count tries took.
func sample(count int, try func(i int) (time.Duration, error)) ([]float64, error) {
	times := make([]float64, count)
	for i := range times {
		took, err := try(i)
		if err != nil {
			return nil, err
		}
		times[i] = took.Seconds() * 1000
	}
	return times, nil
}

// medianOf returns the median of a [sample].
func medianOf(count int, try func(i int) (time.Duration, error)) (float64, error) {
	times, err := sample(count, try)
	if err != nil {
		return 0, err
	}
	return report.Median(times), nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
