//go:build unix

package e2e

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestMoveFromTheMenu(t *testing.T) {
	w := newWorld(t)
	old, next := w.serve("Estuary"), w.serve("Mudflat")
	w.people(old, "Alice", "Bob")
	alice := w.open("Alice")
	alice.See("● online")

	alice.press(esc, "Menu")
	alice.press("move to", "Move to another relay")
	alice.press(enter, "Your account lives on Estuary")
	alice.paste(next.Link)
	alice.press(enter, "Move to Mudflat?", "Groups and channels stay")

	// A frozen old relay holds the move at its first step, so that the checklist is seen unfinished.
	w.check(old.process.cmd.Process.Signal(syscall.SIGSTOP))
	alice.press(enter, "Moving to Mudflat", "It goes on in the background")
	steps := regexp.MustCompile(`[◌○✓] ([A-Z][^│\n]+)`).FindAllStringSubmatch(alice.Text(), -1)
	w.check(old.process.cmd.Process.Signal(syscall.SIGCONT))
	if len(steps) < 5 || !strings.HasPrefix(steps[len(steps)-1][0], "○") {
		t.Fatalf("the unfinished checklist is %q", steps)
	}
	var ticked []string
	for _, step := range steps {
		ticked = append(ticked, "✓ "+strings.TrimSpace(step[1]))
	}
	alice.seeInOrder(append(ticked, "Your account now lives on Mudflat")...)
	alice.press(enter)
	alice.Gone("Moved to")

	if got := w.field("relay", "Alice", "whoami")[0]; got != next.ID {
		t.Errorf("Alice lives on %s, want %s", got, next.ID)
	}
	alice.goTo("Bob")
	w.run("Bob", "send", "Alice", "found you", "--wait", "delivered")
	alice.See("found you")
	alice.answer("new address")
	alice.seeState("new address", "✓✓")
}

func TestARetiringRelaysUsersMoveWithOneKey(t *testing.T) {
	w := newWorld(t)
	old, next := w.serve("Estuary"), w.serve("Mudflat")
	w.people(old, "Alice")
	alice := w.open("Alice")
	alice.See("● online")
	w.run("operator", "relay", "retire", "--data", "Estuary", "--to", next.Link)
	alice.See("Your relay is closing")
	alice.press(ctrlG, "Your account now lives on Mudflat")
}
