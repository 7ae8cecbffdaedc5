package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/load"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/rows"
)

var (
	full = rows.Sizes{
		Rounds: 5, Load: load.Shape{Senders: 64, Accounts: 1000}, Sends: 160, Stream: 2000, History: 1_000_000, Backlog: 10_000,
		Starts: 9, Keys: 104, Enters: 41, Flood: 1000, Idle: 30 * time.Second, Rest: 3 * time.Second,
		Delay: 100 * time.Millisecond, Groups: 20, ManyGroups: 200, Lines: 100, Waiting: 1000, File: 100 << 20,
	}
	quick = rows.Sizes{
		Rounds: 2, Load: load.Shape{Senders: 4, Accounts: 10}, Sends: 5, Stream: 5, History: 1000, Backlog: 40,
		Starts: 1, Keys: 2, Enters: 1, Flood: 8, Idle: 50 * time.Millisecond, Rest: 50 * time.Millisecond,
		Delay: 5 * time.Millisecond, Groups: 1, ManyGroups: 3, Lines: 3, Waiting: 5, File: 100 << 10,
	}
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "godwit-bench:", err)
		os.Exit(1)
	}
}

// run fails if something cannot be measured. A missed target is a result.
func run(ctx context.Context, args []string, out, progress io.Writer) (err error) {
	var names []string
	for _, row := range rows.All {
		names = append(names, row.Name)
	}
	flags := flag.NewFlagSet("godwit-bench", flag.ContinueOnError)
	flags.SetOutput(progress)
	chosen := flags.String("rows", strings.Join(names, ","), "the `ROWS` to measure; trips is all that start with it")
	delay := flags.Duration("delay", 0, "the `TIME` of a round trip in the rows that count them (default 100ms, or 5ms if quick)")
	small := flags.Bool("quick", false, "do a tiny amount of each, to see that it runs; the figures mean little")
	rounds := flags.Uint("rounds", 0, "run `N` rounds (default 5, or 2 if quick)")
	keep := flags.String("keep", "", "keep the large profile and the backlog in `DIR`, and use them again")
	program := flags.String("godwit", "", "measure this `PROGRAM`, and not one built from the module")
	if err := flags.Parse(args); err != nil {
		return err
	}
	wanted := strings.Split(*chosen, ",")
	if slices.Contains(wanted, "trips") {
		wanted = slices.DeleteFunc(wanted, func(name string) bool { return name == "trips" })
		wanted = append(wanted, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, "trips/") })...)
	}
	if flags.NArg() > 0 || slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
		return fmt.Errorf("it takes only flags, and the rows are %s", strings.Join(names, ","))
	}
	if *delay < 0 {
		return errors.New("the delay must not be negative")
	}

	b := &rows.Bench{Sizes: full, Progress: progress}
	if *small {
		b.Sizes = quick
	}
	b.Rounds, b.Delay = cmp.Or(int(*rounds), b.Rounds), cmp.Or(*delay, b.Delay)
	b.Temp, err = os.MkdirTemp("", "godwit-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.Temp)) }()
	b.Keep, err = filepath.Abs(cmp.Or(*keep, b.Temp))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s, %d cores, %d rounds, load %s at the start\n", runtime.Version(), runtime.GOMAXPROCS(0), b.Rounds, loadAverage())
	b.Peers = rows.FindPeers(ctx, b.Temp, out)
	if *program == "" {
		err = b.Build(ctx)
	} else {
		b.Godwit, err = filepath.Abs(*program)
	}
	if err != nil {
		return err
	}
	var lines []report.Line
	for _, row := range rows.All {
		if !slices.Contains(wanted, row.Name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintln(progress, "measuring", row.Name)
		if measured, failure := row.Measure(b, ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", row.Name, failure))
		} else {
			lines = append(lines, measured...)
		}
	}
	fmt.Fprintln(out)
	return errors.Join(cmp.Or(ctx.Err(), err), report.Write(out, lines))
}

func loadAverage() string {
	text, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(text), " ")
	return cmp.Or(lastMinute, "unknown")
}
