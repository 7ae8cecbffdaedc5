//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (w *world) expectOnceEach(person, chat string, want []string) {
	w.t.Helper()
	w.run(person, "sync")
	got := w.field("text", person, "read", chat, "--limit", "10000")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.t.Errorf("%s has %q, want %q", person, got, want)
	}
}

func TestCommandsOutliveTheProfilesOwner(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("Estuary"), "Alice", "Bob")
	var sent []string
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		owner := w.open("Alice", "run")
		owner.See("online")
		var guests []*process
		for i := range 20 {
			text := fmt.Sprint(signal, " ", i)
			sent = append(sent, text)
			guests = append(guests, w.start(w.command("Alice", "send", "Bob", text, "--wait", "delivered", "--timeout", "50s")))
			if i == 10 {
				guests[0].wait() // the others are somewhere in the middle now
			}
		}
		owner.end(signal)
		for _, guest := range guests {
			if code := guest.wait(); code != 0 {
				t.Errorf("%q exited with %d", guest.cmd.Args[1:], code)
			}
		}
	}
	w.expectOnceEach("Bob", "Alice", sent)
}

func TestAKeyedSendIsOneMessageWhereverItIsKilled(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("Estuary"), "Alice", "Bob")
	began := time.Now()
	w.run("Alice", "send", "Bob", "timed")
	whole := time.Since(began)

	const points = 12
	sent := []string{"timed"}
	for i := range points {
		text := fmt.Sprint("alert ", i)
		sent = append(sent, text)
		send := []string{"send", "Bob", text, "--key", text, "--wait", "delivered"}
		first := w.start(w.command("Alice", send...))
		time.Sleep(whole * time.Duration(i) / points) // wherever this lands, the outcome must be the same
		first.end(syscall.SIGKILL)
		w.run("Alice", send...)
	}
	w.expectOnceEach("Bob", "Alice", sent)
}

func TestLinesAreSentBeforeTheInputEnds(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("Estuary"), "Alice", "Bob")
	cmd := w.command("Alice", "send", "Bob", "--lines", "--wait", "delivered")
	input, err := cmd.StdinPipe()
	w.check(err)
	output, err := cmd.StdoutPipe()
	w.check(err)
	sender, receipts := w.start(cmd), bufio.NewScanner(output)
	for _, line := range []string{"a", "b"} {
		fmt.Fprintln(input, line)
		if !receipts.Scan() || !strings.HasSuffix(receipts.Text(), "delivered") {
			t.Fatalf("the receipt for %q is %q", line, receipts.Text())
		}
	}
	input.Close()
	if code := sender.wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	w.expectOnceEach("Bob", "Alice", []string{"a", "b"})
}
