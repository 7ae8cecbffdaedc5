// Package wait lets a test wait for what happens in the background.
package wait

import (
	"testing"
	"time"
)

// Timeout is long enough for a busy machine. No test that passes takes it.
const Timeout = 90 * time.Second

// Until fails the test if done does not come to hold within [Timeout].
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !For(Timeout, done) {
		t.Fatalf("gave up waiting: %s", what)
	}
}

// For reports whether done comes to hold in time. It asks often at first, and then ten times a second.
func For(timeout time.Duration, done func() bool) bool {
	for start := time.Now(); !done(); time.Sleep(min(time.Since(start)/10+time.Millisecond, 100*time.Millisecond)) {
		if time.Since(start) > timeout {
			return false
		}
	}
	return true
}
