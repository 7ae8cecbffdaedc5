// Package tune sets the Go runtime up for the commands that run for long.
package tune

import (
	"os"
	"runtime"
	"time"
)

// What a long-running command adds to the heap that the collector paces itself by.
const (
	ClientHeadroom = 8 << 20
	BulkHeadroom   = 32 << 20
	RelayHeadroom  = 64 << 20
)

// minThreads is how many goroutines may run at once, however few the cores.
const minThreads = 8

// Runtime sets the Go runtime up for a command that runs for long, until release is called.
//
// A goroutine that waits for a page of a mapped file keeps its turn, and so does one that computes,
// for up to 10 ms. With only a turn for each core, a key or a finished commit would wait behind them.
// On two cores, the further turns let a relay take 15% more messages.
//
// The collector runs whenever the heap has doubled, which for a small heap is all the time. The
// headroom counts as heap, and takes no memory itself as it is never touched. It cuts a busy relay's
// collecting from about a quarter of its CPU time to a twelfth.
func Runtime(headroom int) (release func()) {
	widen := time.AfterFunc(time.Second, func() { // more threads would only slow the start
		if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < minThreads {
			runtime.GOMAXPROCS(minThreads)
		}
	})
	held := make([]byte, headroom)
	return func() {
		widen.Stop()
		runtime.KeepAlive(held)
	}
}
