//go:build unix

package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/termios"

	"github.com/godwit-im/godwit/internal/testkit/termtest"
)

const (
	enter = "\r"
	tab   = "\t"
	esc   = "\x1b"
	down  = "\x1b[B"
	ctrlC = "\x03"
	ctrlG = "\x07"
	ctrlK = "\x0b"
	ctrlR = "\x12"
)

// screen is a godwit process on a terminal of its own.
type screen struct {
	*termtest.Terminal
	*process
}

func (w *world) open(person string, args ...string) *screen {
	w.t.Helper()
	return w.onTerminal(w.command(person, args...))
}

func (w *world) onTerminal(cmd *exec.Cmd) *screen {
	w.t.Helper()
	term := termtest.New(w.t, 120, 40, false)
	if cmd.Stdin == nil {
		cmd.Stdin = term.TTY
	}
	cmd.Stdout, cmd.Stderr = term.TTY, term.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	return &screen{term, w.start(cmd)}
}

// press presses a key, and waits until each text has been on the screen.
func (s *screen) press(key string, texts ...string) {
	s.t.Helper()
	time.Sleep(50 * time.Millisecond) // as a hand does: keys that come faster are taken for a paste
	s.Type(key)
	s.See(texts...)
}

// answer types a line, and waits until each text has been on the screen.
func (s *screen) answer(line string, texts ...string) {
	s.t.Helper()
	s.press(line, line)
	s.press(enter, texts...)
}

// paste pastes a link, and waits until the end of it is on the screen.
func (s *screen) paste(link string) {
	s.t.Helper()
	s.press("\x1b[200~" + link + "\x1b[201~")
	s.Until("the link", func() bool {
		return strings.Contains(notLink.ReplaceAllString(s.Text(), ""), link[len(link)-4:])
	})
}

// seeInOrder waits until the screen has all texts at once, each after the one before.
func (s *screen) seeInOrder(texts ...string) {
	s.t.Helper()
	var pattern string
	for _, text := range texts {
		pattern += "(?s:.*)" + regexp.QuoteMeta(text)
	}
	want := regexp.MustCompile(pattern)
	s.Until(strings.Join(texts, ", then "), func() bool { return want.MatchString(s.Text()) })
}

// seeState waits until a message's line ends in a send state.
func (s *screen) seeState(message, state string) {
	s.t.Helper()
	want := regexp.MustCompile(`(?m)` + regexp.QuoteMeta(message) + ` +` + state + ` *$`)
	s.Until(message+" as "+state, func() bool { return want.MatchString(s.Text()) })
}

var (
	notLink     = regexp.MustCompile(`[^a-z0-9]`)
	wrappedLink = regexp.MustCompile(`(?s)godwit://[a-z]+/[a-z0-9\s]+?\n\s*\n\s*It works until`)
)

// copyLink returns the link in an invite as a mouse would select it: with its line breaks.
func (s *screen) copyLink() string {
	s.t.Helper()
	s.Until("a link", func() bool { return wrappedLink.MatchString(s.Text()) })
	return strings.TrimSpace(strings.TrimSuffix(wrappedLink.FindString(s.Text()), "It works until"))
}

// welcome answers the first run's questions, with a relay's link.
func (s *screen) welcome(name, link string) {
	s.t.Helper()
	s.See("Your name")
	s.answer(name, "Someone whose link I have")
	s.press(enter, "Paste the link")
	s.paste(link)
	s.press(enter, "Passphrase")
	s.press(enter, "Notes to self", "● online")
}

func (s *screen) goTo(chat string) {
	s.t.Helper()
	s.press(ctrlK, "Go to")
	s.press(chat)
	s.press(enter)
	s.Gone("Go to ")
}

func (s *screen) quit() {
	s.t.Helper()
	s.press(ctrlC)
	if code := s.wait(); code != 0 {
		s.t.Fatalf("exit code %d; the screen shows:\n%s", code, s.Text())
	}
}

// typeSecret answers a prompt once it has turned the echo off.
func (s *screen) typeSecret(secret string, texts ...string) {
	s.t.Helper()
	s.Until("the echo go off", func() bool { return !s.echoes() })
	s.press(secret+enter, texts...)
}

func (s *screen) echoes() bool {
	s.t.Helper()
	settings, err := termios.GetTermios(int(s.TTY.Fd()))
	if err != nil {
		s.t.Fatal(err)
	}
	return settings.Lflag&syscall.ECHO != 0
}
