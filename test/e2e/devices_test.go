//go:build unix

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

// link makes a home a further device of an account, comparing the codes as a person would.
func (w *world) link(first, added string) {
	w.t.Helper()
	code := regexp.MustCompile(`code (\d{3} \d{3})`)
	old := w.open(first, "device", "link")
	old.See("within five minutes")
	fresh := w.open(added, "device", "join", strings.Fields(old.Output())[0], "--name", added)
	old.See("[y/N]")
	fresh.See("Approve this device")
	fresh.Until("the same code", func() bool { return code.FindString(fresh.Output()) == code.FindStringSubmatch(old.Output())[0] })
	old.press("y" + enter)
	if old.wait() != 0 || fresh.wait() != 0 {
		w.t.Fatalf("linking %s:\n%s\n%s", added, old.Text(), fresh.Text())
	}
}

// expectText syncs until a chat has a message.
func (w *world) expectText(person, chat, text string) {
	w.t.Helper()
	wait.Until(w.t, person+" get "+text, func() bool {
		w.run(person, "sync")
		return slices.Contains(w.field("text", person, "read", chat), text)
	})
}

func (w *world) expectUnread(want string, devices ...string) {
	w.t.Helper()
	for _, device := range devices {
		wait.Until(w.t, want+" on "+device, func() bool { return strings.HasPrefix(w.run(device, "unread"), want) })
	}
}

func TestThreeDevicesARemovalAndATotalLoss(t *testing.T) {
	w := newWorld(t)
	lost, other := w.serve("Estuary"), w.serve("Mudflat")
	w.people(lost, "Alice")
	w.people(other, "Bob")
	w.run("Alice", "send", "self", "from before the others")
	w.link("Alice", "Laptop")
	w.link("Alice", "Tablet")
	w.expectText("Tablet", "self", "from before the others")

	// The laptop alone makes the contact, so it signs Bob's grant.
	w.run("Bob", "contact", "add", w.run("Laptop", "invite"), "--wait", "delivered")
	w.run("Laptop", "sync")
	w.run("Laptop", "contact", "accept", "Bob", "--wait", "delivered")
	w.run("Bob", "sync")
	var running []*process
	for _, device := range []string{"Alice", "Laptop", "Tablet"} {
		running = append(running, w.start(w.command(device, "run")))
	}

	w.run("Bob", "send", "Alice", "to all three", "--wait", "delivered")
	w.expectUnread("1 unread", "Alice", "Laptop", "Tablet")
	w.run("Tablet", "read", "Bob", "--mark")
	w.expectUnread("0 unread", "Alice", "Laptop", "Tablet")

	w.run("Alice", "device", "remove", "Laptop")
	w.run("Bob", "send", "Alice", "without the laptop", "--wait", "delivered")
	w.expectText("Tablet", "Bob", "without the laptop")
	w.run("Tablet", "send", "Bob", "from the tablet", "--wait", "delivered")
	w.expectText("Bob", "Alice", "from the tablet")
	w.expectText("Alice", "Bob", "from the tablet")
	history := []string{"to all three", "without the laptop", "from the tablet"}
	if got := w.field("text", "Laptop", "read", "Bob"); !slices.Equal(got, history[:1]) {
		t.Errorf("the removed laptop has %q", got)
	}

	phrase, account := w.run("Alice", "phrase"), w.field("account", "Alice", "whoami")
	w.run("Alice", "backup", "saved")
	for _, p := range append(running, lost.process) {
		p.end(syscall.SIGKILL)
	}
	for _, dir := range []string{"Alice", "Laptop", "Tablet", "Estuary"} {
		w.check(os.RemoveAll(w.path(dir)))
	}
	recovery := w.command("Reborn", "recover", "--relay", w.serve("Saltmarsh").Link, "--backup", "saved")
	recovery.Stdin = strings.NewReader(phrase)
	if output, err := recovery.CombinedOutput(); err != nil {
		t.Fatalf("recover: %v\n%s", err, output)
	}
	if got := w.field("text", "Reborn", "read", "Bob"); !slices.Equal(got, history) || !slices.Equal(w.field("account", "Reborn", "whoami"), account) {
		t.Errorf("it came back as another account, or with %q", got)
	}
	w.run("Reborn", "send", "Bob", "back again", "--wait", "delivered")
	w.expectText("Bob", "Alice", "back again")
	w.run("Bob", "send", "Alice", "welcome back", "--wait", "delivered")
	w.expectText("Reborn", "Bob", "welcome back")
}
