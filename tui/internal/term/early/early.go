// Package early keeps Bubble Tea from questioning the terminal while the
// program is being initialised.
//
// Bubble Tea's init asks for the background colour and waits five seconds where
// nothing answers, in every command, unless TERM says that asking is pointless.
// Go initialises packages in the order of their import paths as soon as their
// own imports are ready. So this package, which must import nothing but os, runs
// before Bubble Tea, which has to wait for os/signal.
package early

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. Call it from the init of a package that imports
// Bubble Tea.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
