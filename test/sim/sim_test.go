package sim

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const quick = 32

var (
	first   = flag.Uint64("seed", 1, "the first seed")
	seeds   = flag.Uint64("seeds", quick, "how many seeds to run")
	with    = flag.String("with", "", "kinds of step to have many of, with commas between")
	without = flag.String("without", "", "kinds of step to leave out")
	teams   = flag.Bool("teams", false, "run only the seeds that have a team")
	verbose = flag.Bool("logs", false, "put the parties' own logs among a failure's steps")
)

// exercised lists what must have taken effect in any run as long as the quick one.
var exercised = []string{
	"direct messages written", "group messages written", "messages that ended target_accepted", "messages canceled",
	"chats marked read", "contacts asked", "contacts edited", "accounts that ended on another relay", "devices joined",
	"devices removed", "groups created", "packets dropped", "packets delayed", "packets held by a partition",
	"requests duplicated", "answers lost", "clocks skewed", "commits failed", "kills just before a commit",
	"kills just after a commit", "restarts", "channel messages written",
	"profiles handed over", "messages edited", "messages deleted", "timers set", "files opened",
	"groups moved", "hosts down during a move", "strangers who applied after a move",
	"direct bursts written", "group bursts written", "refusals in the middle of a window",
	"rooms created", "members removed from a team", "messages written after a removal from the team",
}

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var total tally
	for seed := *first; seed < *first+*seeds; seed++ {
		if !*teams || shapeOf(seed).team {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { total.addAll(play(t, seed)) })
		}
	}
	t.Logf("what took effect in %d seeds:\n%s", *seeds, &total)
	for _, what := range exercised {
		if *seeds >= quick && *with+*without == "" && !*teams && total.counts[what] == 0 {
			t.Errorf("there were no %s", what)
		}
	}
}

func shapeOf(seed uint64) shape { return shapes[seed%uint64(len(shapes))] }

func planned(seed uint64) func(*world) {
	return func(w *world) { w.follow(plan(seed, w.shape, strings.Split(*with, ","), strings.Split(*without, ","))) }
}

func play(t *testing.T, seed uint64) map[string]int {
	if !testing.Verbose() { // a panic in the product names no test
		fmt.Println("seed", seed)
	}
	counts := tell(t, fmt.Sprint("seed ", seed), seed, shapeOf(seed), planned(seed))
	if t.Failed() {
		t.Logf("to replay it: go test ./test/sim -run TestSeeds -seed %d -seeds 1 -count 20 -failfast -logs -with=%s -without=%s", seed, *with, *without)
	}
	return counts
}

func tell(t *testing.T, name string, seed uint64, s shape, story func(*world)) (counts map[string]int) {
	from, dir := preparedDir(t, s), tempDir(t)
	defer os.RemoveAll(dir)
	inBubble(t, name, func(j *journal) (failures []string) {
		failures, counts = run(seed, s, from, dir, j, story)
		return failures
	})
	return counts
}

var (
	root     string
	prepared = map[shape]string{}
)

func TestMain(m *testing.M) {
	var err error
	if root, err = os.MkdirTemp("/dev/shm", "godwit-sim"); err != nil { // where syncing costs nothing
		root, err = os.MkdirTemp("", "godwit-sim")
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(root)
	m.Run()
}

func tempDir(t *testing.T) string {
	dir, err := os.MkdirTemp(root, "")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func preparedDir(t *testing.T, s shape) string {
	if prepared[s] == "" {
		dir := tempDir(t)
		if inBubble(t, fmt.Sprintf("shape %+v", s), func(j *journal) []string { return prepare(s, dir, j) }); t.Failed() {
			t.FailNow()
		}
		prepared[s] = dir
	}
	return prepared[s]
}

// watch panics if done is not closed within two minutes. It counts ticks, so the time for which the
// process is suspended does not count.
func watch(done <-chan struct{}, name string, j *journal) {
	for range 120 {
		select {
		case <-done:
			return
		case <-time.After(time.Second):
		}
	}
	debug.SetTraceback("all")
	panic(fmt.Sprintf("%s: the fake clock stands still, as something spins or holds a mutex while it waits\n%s", name, j))
}

// inBubble runs fn under a fake clock. It fails the test with fn's failures, or if a goroutine outlives it.
func inBubble(t *testing.T, name string, fn func(*journal) []string) {
	j := &journal{verbose: *verbose}
	var failures []string
	done := make(chan struct{})
	defer close(done)
	go watch(done, name, j)
	defer func() {
		if leak := recover(); leak != nil {
			failures = append(failures, fmt.Sprintf("leak: %v\n%s", leak, stacks()))
		}
		report(t, name, failures, j)
	}()
	synctest.Test(t, func(*testing.T) {
		failures = fn(j)
		time.Sleep(time.Minute) // for what ends at a timeout
	})
}

func report(t *testing.T, name string, failures []string, j *journal) {
	if len(failures) > 0 {
		t.Errorf("%s failed:\n  %s\nits steps, by the second:\n%s", name, strings.Join(failures, "\n  "), j)
	}
}

func stacks() []byte {
	buffer := make([]byte, 1<<20)
	return buffer[:runtime.Stack(buffer, true)]
}
