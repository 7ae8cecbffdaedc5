package sim

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// journal is what happened in a run, by the fake clock.
type journal struct {
	// verbose adds the parties' own logs.
	verbose bool
	start   time.Time

	mu    sync.Mutex
	lines []string
}

func (j *journal) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf("%8.3f ", time.Since(j.start).Seconds())+strings.TrimRight(fmt.Sprintf(format, args...), " \n"))
}

// Write takes one line of a party's log.
func (j *journal) Write(line []byte) (int, error) {
	j.note("      %s", line)
	return len(line), nil
}

func (j *journal) logger(party string) *slog.Logger {
	if !j.verbose {
		return slog.New(slog.DiscardHandler)
	}
	timeless := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(j, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: timeless})).With("at", party)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines, "\n")
}

// tally counts the actions and faults that took effect.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) { t.addAll(map[string]int{what: 1}) }

func (t *tally) addAll(counts map[string]int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	for what, n := range counts {
		t.counts[what] += n
	}
}

func (t *tally) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%9d %s\n", t.counts[what], what)
	}
	return text.String()
}
