//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

var kills = flag.Int("kills", 20, "how many processes TestKillLoop kills")

// TestKillLoop has two people on two relays write to each other without pause, directly and in a
// group, while one of the four processes after another gets SIGKILL and is started again.
func TestKillLoop(t *testing.T) {
	w := newWorld(t)
	relays := map[string]*relay{"North": w.serve("North"), "South": w.serve("South")}
	w.run("Alice", "init", "--name", "Alice", "--relay", relays["North"].Link)
	w.run("Bob", "init", "--name", "Bob", "--relay", relays["South"].Link)
	owners := map[string]*process{"Alice": w.start(w.command("Alice", "run")), "Bob": w.start(w.command("Bob", "run"))}
	w.run("Bob", "contact", "add", w.run("Alice", "invite"), "--wait", "delivered")
	w.run("Alice", "sync")
	w.run("Alice", "contact", "accept", "Bob", "--wait", "delivered")
	w.run("Bob", "sync")
	w.run("Alice", "group", "create", "crew")
	w.run("Bob", "group", "join", w.field("link", "Alice", "group", "invite", "crew")[0])
	w.run("Alice", "group", "approve", "crew", "Bob")
	wait.Until(w.t, "Bob in the group", func() bool { return w.command("Bob", "send", "crew", "joined").Run() == nil })

	lanes := []*struct {
		from, chat, to, chatThere string
		sent                      []string
	}{
		{from: "Alice", chat: "Bob", to: "Bob", chatThere: "Alice"},
		{from: "Bob", chat: "Alice", to: "Alice", chatThere: "Bob"},
		{from: "Alice", chat: "crew", to: "Bob", chatThere: "crew"},
		{from: "Bob", chat: "crew", to: "Alice", chatThere: "crew", sent: []string{"joined"}},
	}
	var writers sync.WaitGroup
	done := make(chan struct{})
	stopWriting := sync.OnceFunc(func() { close(done); writers.Wait() })
	defer stopWriting()
	for _, lane := range lanes {
		writers.Go(func() {
			for {
				text := fmt.Sprint(lane.from, " to ", lane.chat, " ", len(lane.sent))
				if output, err := w.command(lane.from, "send", lane.chat, text, "--wait", "queued").CombinedOutput(); err != nil {
					t.Errorf("%s: %v\n%s", text, err, output)
					return
				}
				lane.sent = append(lane.sent, text)
				select {
				case <-done:
					return
				case <-time.After(rand.N(200 * time.Millisecond)):
				}
			}
		})
	}
	for range *kills {
		time.Sleep(rand.N(600 * time.Millisecond))
		if name := []string{"North", "South", "Alice", "Bob"}[rand.N(4)]; relays[name] != nil {
			relays[name].process.end(syscall.SIGKILL)
			relays[name] = w.serve(name)
		} else {
			owners[name].end(syscall.SIGKILL)
			owners[name] = w.start(w.command(name, "run"))
		}
	}
	stopWriting()

	for name := range owners {
		wait.Until(w.t, name+"'s outbox empty", func() bool { return w.run(name, "outbox", "--json") == "" })
	}
	total := 0
	for _, lane := range lanes {
		w.run(lane.to, "sync")
		read := []string{"read", lane.chatThere, "--limit", "1000000"}
		var got []string
		wait.Until(w.t, "the last of "+lane.from+" to "+lane.chat, func() bool { return slices.Contains(w.field("text", lane.to, read...), lane.sent[len(lane.sent)-1]) })
		for _, text := range w.field("text", lane.to, read...) {
			if slices.Contains(lane.sent, text) {
				got = append(got, text)
			}
		}
		if total += len(got); !slices.Equal(got, lane.sent) {
			t.Errorf("%s has %q, want %q", lane.to, got, lane.sent)
		}
	}
	for name := range owners {
		w.run(name, "doctor") // recounts the unread messages, and checks every page and index
	}
	t.Logf("%d kills, %d messages", *kills, total)
}
