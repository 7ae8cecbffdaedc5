//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestTwoPeopleChatThroughAnOutageAndTwoKills(t *testing.T) {
	w := newWorld(t)
	r := w.serve("Estuary")
	alice, bob := w.open("Alice"), w.open("Bob")
	alice.welcome("Alice", r.Link)
	bob.welcome("Bob", r.Link)

	alice.answer("/invite")
	invite := alice.copyLink()
	bob.answer("/add", "Add a contact")
	bob.paste(invite)
	bob.press(tab)
	bob.press(enter, "Message Alice")
	alice.See("Bob wants to be your contact")
	alice.press(ctrlR, "accept")
	alice.press("a", "Message Bob")

	said := []string{"plovers overhead", "sandpipers yesterday"}
	alice.answer(said[0])
	alice.seeState(said[0], "✓✓")
	bob.See(said[0])
	bob.answer(said[1])
	bob.seeState(said[1], "✓✓")
	alice.See(said[1])

	if code := r.process.end(syscall.SIGTERM); code != 0 {
		t.Errorf("the relay exited with %d", code)
	}
	alice.See("offline")
	queued := []string{"first curlew", "second whimbrel", "third dunlin"}
	for _, text := range queued {
		alice.answer(text)
		alice.seeState(text, "○ queued")
	}
	alice.See("3 queued")
	alice.end(syscall.SIGKILL)
	w.serve("Estuary").process.end(syscall.SIGKILL)

	alice = w.open("Alice")
	alice.seeState(queued[2], "○ queued")
	r = w.serve("Estuary")
	for _, text := range queued {
		alice.seeState(text, "✓✓")
	}
	bob.seeInOrder(append([]string{said[1]}, queued...)...)
	said = append(said, queued...)
	for person, chat := range map[string]string{"Alice": "Bob", "Bob": "Alice"} {
		w.run(person, "sync")
		if got := w.field("text", person, "read", chat); !slices.Equal(got, said) {
			t.Errorf("%s has %q, want %q", person, got, said)
		}
	}

	alice.quit()
	bob.quit()
	r.process.end(syscall.SIGTERM)
	stores := 0
	for path, content := range w.files() {
		if strings.HasSuffix(path, ".db") {
			stores++
		}
		for _, word := range []string{"plovers", "overhead", "sandpipers", "yesterday", "curlew", "whimbrel", "dunlin"} {
			if bytes.Contains(content, []byte(word)) {
				t.Errorf("%s holds the word %q", path, word)
			}
		}
	}
	if stores != 3 {
		t.Errorf("searched %d stores, want two profiles and a relay", stores)
	}
}

func TestTwoNewcomersNeedNoServer(t *testing.T) {
	w := newWorld(t)
	alice := w.open("Alice")
	alice.See("Your name")
	alice.answer("Alice", "Nobody yet")
	alice.press(down, "You can still use")
	alice.press(enter, "Passphrase")
	alice.press(enter, "Notes to self", "● online")
	alice.answer("/invite")

	// With a link, here from a pipe, the name is the only question.
	cmd := w.command("Bob", "-")
	cmd.Stdin = strings.NewReader(alice.copyLink())
	bob := w.onTerminal(cmd)
	bob.See("Your name")
	bob.answer("Bob", "Message Alice")
	alice.See("Bob wants to be your contact")
	alice.press(ctrlR, "accept")
	alice.press("a", "Message Bob")
	alice.answer("two relays")
	alice.seeState("two relays", "✓✓")
	bob.See("two relays")
	bob.answer("and no server")
	alice.See("and no server")
}

func TestManyScreensAndManyCommands(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("Estuary"), "Alice", "Bob")

	run := w.open("Alice", "run")
	run.See("online")
	first := w.open("Alice")
	first.See("● online")
	first.goTo("Bob")
	w.run("Alice", "send", "Bob", "sent by a script", "--wait", "delivered")
	first.seeState("sent by a script", "✓✓")

	second := w.open("Alice")
	second.See("sent by a script", "● online")

	// The screens go on when "run" is killed, and then when one of them is.
	run.end(syscall.SIGKILL)
	w.run("Bob", "send", "Alice", "after run")
	first.See("after run")
	second.See("after run")
	first.end(syscall.SIGKILL)
	w.run("Bob", "send", "Alice", "after the first")
	second.See("after the first")

	run = w.open("Alice", "run")
	run.See("online")
	second.quit()
	w.run("Bob", "send", "Alice", "are you there")
	run.Until("the message arrive", func() bool { return slices.Contains(w.field("text", "Alice", "read", "Bob"), "are you there") })
	run.quit()
}

func TestPassphrasePrompt(t *testing.T) {
	w := newWorld(t)
	const passphrase = "open sesame"
	s := w.open("Alice", "init", "--name", "Alice", "--ask-passphrase")
	s.See("Choose the profile's passphrase:")
	s.typeSecret(passphrase, "Type it again:")
	s.typeSecret(passphrase, "protected by a passphrase")
	s.wait()

	// The message comes from a pipe, and the passphrase from the keyboard, at the second try.
	cmd := w.command("Alice", "send", "self")
	cmd.Stdin = strings.NewReader("from a pipe\n")
	s = w.onTerminal(cmd)
	s.See("Enter the profile's passphrase:")
	s.typeSecret("open barley", "That is not it.")
	s.typeSecret(passphrase, "delivered")
	if s.wait() != 0 || strings.Contains(s.Output(), "open ") {
		t.Errorf("it failed, or showed the passphrase:\n%s", s.Output())
	}

	s = w.open("Alice", "phrase")
	s.Until("the prompt", func() bool { return !s.echoes() })
	s.press(ctrlC)
	if s.wait() != 1 || !s.echoes() {
		t.Errorf("after Ctrl+C the echo is off, or the exit code is wrong:\n%s", s.Text())
	}

	s = w.open("Alice")
	s.See("Enter the profile's passphrase:")
	s.typeSecret(passphrase, "from a pipe")
	s.quit()
}

func TestAScreenSaysThatTheOwnerIsSuspended(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("Estuary"), "Alice", "Bob")
	run := w.open("Alice", "run")
	run.See("online")
	screen := w.open("Alice")
	screen.See("● online")
	_ = run.cmd.Process.Signal(syscall.SIGSTOP)
	screen.See(fmt.Sprint("rocess ", run.cmd.Process.Pid))
	_ = run.cmd.Process.Signal(syscall.SIGCONT)
	screen.Gone("has this profile open")
}
