//go:build unix

package main

import "github.com/rogpeppe/go-internal/testscript"

// finally PROGRAM ARGS... runs a program when the script ends, however it does.
func finally(ts *testscript.TestScript, args []string) {
	ts.Defer(func() { _ = ts.Exec(args[0], args[1:]...) })
}

// shows PATTERN PROGRAM ARGS... runs a program until its output matches. Unlike eventually, it does not sync.
func shows(ts *testscript.TestScript, args []string) {
	poll(ts, args[0], func() string {
		_ = ts.Exec(args[1], args[2:]...)
		return ts.ReadFile("stdout")
	})
}
