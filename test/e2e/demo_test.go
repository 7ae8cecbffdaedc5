//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func (w *world) expectNothingLeft() {
	w.t.Helper()
	for path := range w.files() {
		w.t.Errorf("the demo left %s", path)
	}
	if left, _ := os.ReadDir(w.path("tmp")); len(left) > 0 {
		w.t.Errorf("the demo left %v", left)
	}
}

func TestDemo(t *testing.T) {
	w := newWorld(t)
	s := w.open("Newcomer", "demo")
	s.See("Write me anything", "birdwatchers", "Godwit news", "Ben wants to be your contact")
	s.answer("hello there")
	s.seeState("hello there", "✓✓")
	s.See("That went through both relays")

	s.press(ctrlR, "We met at the bird hide")
	s.press("a", "Thanks for accepting")

	s.press(esc, "Menu")
	s.press("move to", "Move to another relay")
	s.press(enter, "Mudflat")
	s.press(enter, "Move to Mudflat?")
	s.press(enter, "Your account now lives on Mudflat")
	s.press(enter)
	s.Gone("Moved to")
	s.answer("still here", "You said: still here")

	s.quit()
	w.expectNothingLeft()
}

func TestDemoLeavesNothingAfterASignal(t *testing.T) {
	for name, test := range map[string]struct {
		after  string
		signal syscall.Signal
	}{
		"terminated while starting": {"Starting two relays", syscall.SIGTERM},
		"terminated":                {"Write me anything", syscall.SIGTERM},
		"hung up":                   {"Write me anything", syscall.SIGHUP},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.open("Newcomer", "demo")
			s.See(test.after)
			if code := s.end(test.signal); code != 0 {
				t.Errorf("exit code %d:\n%s", code, s.Text())
			}
			w.expectNothingLeft()
		})
	}
}

func TestPlainDemo(t *testing.T) {
	w := newWorld(t)
	s := w.open("Newcomer", "demo", "--plain")
	s.See("Write me anything", "asks to be your contact")
	s.quit()
	if strings.ContainsAny(s.Output(), "\x1b│") {
		t.Errorf("it drew with escapes or boxes:\n%q", s.Output())
	}
	w.expectNothingLeft()
}
