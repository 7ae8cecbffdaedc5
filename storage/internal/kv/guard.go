package kv

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// guard turns bbolt's panics and faults on a damaged file into an error. Other panics go on.
func (db *DB) guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if _, fault := cause.(interface{ Addr() uintptr }); !fault && !panickedInBolt() {
			panic(cause)
		}
		err = db.opts.Damaged(fmt.Errorf("%v", cause))
	}()
	return fn()
}

// panickedInBolt reports, from a deferred function, whether the panic under way began in bbolt.
func panickedInBolt() bool {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}
