package sim

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
)

// headStart puts a run's clock past the time that building its shape took.
const headStart = 30 * time.Minute

// prepare builds a shape in a folder, from which any number of runs can start.
func prepare(s shape, dir string, j *journal) (failures []string) {
	j.start = time.Now()
	w := newWorld(0, s, dir, j)
	if err := w.build(); err != nil {
		w.fail("building the world: %v", err)
	}
	w.close()
	return w.failures
}

// run has a story happen in an empty folder, on a copy of the prepared one, and checks how it ends.
func run(seed uint64, s shape, prepared, dir string, j *journal, story func(*world)) (failures []string, counts map[string]int) {
	time.Sleep(headStart)
	j.start = time.Now()
	w := newWorld(seed, s, dir, j)
	err := os.CopyFS(dir, os.DirFS(prepared))
	stamps, _ := filepath.Glob(filepath.Join(dir, "*", "stamp-*")) // or each profile would know itself for a copy
	for _, path := range stamps {
		err = errors.Join(err, os.Remove(path))
	}
	if err == nil {
		err = w.reopen()
	}
	return w.live(seed, err, story)
}

// runOn has a story happen in real time, with each relay in a database. A goroutine that waits for
// one would hold a fake clock still.
func runOn(database func() string, seed uint64, s shape, dir string, j *journal, story func(*world)) (failures []string, counts map[string]int) {
	j.start = time.Now()
	w := newWorld(seed, s, dir, j)
	w.database = database
	return w.live(seed, w.build(), story)
}

// live runs a world to its end, unless starting it has failed.
func (w *world) live(seed uint64, starting error, story func(*world)) (failures []string, counts map[string]int) {
	if starting == nil {
		d := &dice{rand.New(rand.NewPCG(seed, 2))}
		w.focus = pick(d, w.devices()).account
		story(w)
		w.conclude(d)
	} else {
		w.fail("starting the world: %v", starting)
	}
	w.close()
	return w.failures, w.tally.counts
}

func (w *world) follow(plan []step) {
	w.plan = plan
	w.takeSteps(len(plan))
}

// takeSteps takes the plan's next n steps. An upheaval calls it for what happens meanwhile.
func (w *world) takeSteps(n int) {
	for ; n > 0 && len(w.plan) > 0; n-- {
		s := w.plan[0]
		w.plan = w.plan[1:]
		if s.rare && w.amid {
			continue
		}
		w.detours = w.detours || s.rare || slices.Contains(detouring, s.name)
		s.do(w, s.dice)
		time.Sleep(s.pause)
	}
}

func (w *world) conclude(d *dice) {
	w.heal()
	w.settle()
	if w.failed() {
		return
	}
	w.makeUp(d)
	if w.failed() {
		return
	}
	w.probe(d)
	w.settle()
	w.countOutcomes()
}

func (w *world) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.failures) > 0
}

func (w *world) countOutcomes() {
	for _, m := range w.messages {
		shown := m.receipt
		outcome := "messages that ended " + string(shown.State)
		if shown.MayHaveArrived {
			outcome += ", may have arrived"
		}
		if (m.from.removed.Load() || m.forgotten || m.mayBeGone()) && shown.State != client.TargetAccepted {
			outcome = "messages whose end their sender does not show"
		}
		w.tally.add(outcome)
	}
	for _, a := range w.accounts {
		if stored, _ := w.first(a).api().Account(w.ctx); stored.Home.ID != a.firstHome {
			w.tally.add("accounts that ended on another relay")
		}
	}
}
