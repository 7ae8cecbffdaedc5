package sim

import (
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
)

var databaseSeeds = flag.Uint64("postgres", 0, "how many seeds to run with the relays in PostgreSQL, from -seed on")

// The seeds run side by side, as they mostly wait.
func TestSeedsOnPostgreSQL(t *testing.T) {
	if *databaseSeeds == 0 {
		t.Skip("it takes minutes by the real clock, so it runs only with -postgres")
	}
	server := pgtest.Start(t)
	var total tally
	var running sync.WaitGroup
	places := make(chan struct{}, 4) // the server takes only so many connections
	for seed := *first; seed < *first+*databaseSeeds; seed++ {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				j := &journal{verbose: *verbose}
				failures, counts := runOn(func() string { return server.URL(t) }, seed, shapeOf(seed), tempDir(t), j, planned(seed))
				total.addAll(counts)
				report(t, fmt.Sprint("seed ", seed), failures, j)
			})
		})
	}
	running.Wait()
	t.Logf("what took effect in %d seeds:\n%s", *databaseSeeds, &total)
}
