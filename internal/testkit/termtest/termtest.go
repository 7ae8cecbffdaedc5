//go:build unix

// Package termtest gives tests a real pseudo-terminal with an emulator on it.
package termtest

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

const patience = 90 * time.Second

// Terminal is what a user would sit at.
type Terminal struct {
	TTY *os.File // the program's end

	t      testing.TB
	master *os.File

	mu       sync.Mutex
	emulator *vt.Emulator
	output   []byte
	shown    int // how much of the output the emulator has had
	title    string
}

// New opens a terminal that is closed when the test ends. One that is mute
// answers no query.
func New(t testing.TB, width, height int, mute bool) *Terminal {
	t.Helper()
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	term := &Terminal{TTY: tty, t: t, master: master, emulator: vt.NewEmulator(width, height)}
	term.emulator.SetCallbacks(vt.Callbacks{Title: func(title string) { term.title = title }})
	term.Resize(width, height)

	answers := io.Writer(master)
	if mute {
		answers = io.Discard
	}
	go func() { _, _ = io.Copy(answers, term.emulator) }()
	go func() { _, _ = io.Copy(term, master) }()
	t.Cleanup(func() {
		tty.Close()
		master.Close()
		term.emulator.InputPipe().(io.Closer).Close()
	})
	return term
}

// Write takes the program's output. A frame is shown only once it is whole, or a test could
// take what is left of the one before for an answer to its keys.
func (term *Terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.output = append(term.output, p...)
	ready := term.output[term.shown:]
	begun := bytes.LastIndex(ready, []byte(ansi.SetModeSynchronizedOutput))
	if begun > bytes.LastIndex(ready, []byte(ansi.ResetModeSynchronizedOutput)) {
		ready = ready[:begun]
	} else if last := bytes.LastIndexByte(ready, ansi.ESC); last >= 0 && strings.HasPrefix(ansi.SetModeSynchronizedOutput, string(ready[last:])) {
		ready = ready[:last]
	}
	term.shown += len(ready)
	_, err := term.emulator.Write(ready)
	return len(p), err
}

// Type sends bytes as the keyboard would.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := term.master.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

// Resize changes the size. Only a program whose controlling terminal this is
// gets a signal.
func (term *Terminal) Resize(width, height int) {
	term.t.Helper()
	term.Look(func(e *vt.Emulator) { e.Resize(width, height) })
	if err := pty.Setsize(term.TTY, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		term.t.Fatal(err)
	}
}

// Look calls see with the emulator at rest.
func (term *Terminal) Look(see func(*vt.Emulator)) {
	term.mu.Lock()
	defer term.mu.Unlock()
	see(term.emulator)
}

// Text returns what is on the screen.
func (term *Terminal) Text() (text string) {
	term.Look(func(e *vt.Emulator) { text = e.String() })
	return text
}

// Title returns the window's title.
func (term *Terminal) Title() (title string) {
	term.Look(func(*vt.Emulator) { title = term.title })
	return title
}

// Output returns every byte that the terminal has shown.
func (term *Terminal) Output() (output string) {
	term.Look(func(*vt.Emulator) { output = string(term.output[:term.shown]) })
	return output
}

// Until waits for a condition, and fails the test with the screen if it never holds.
func (term *Terminal) Until(what string, holds func() bool) {
	term.t.Helper()
	if !wait.For(patience, holds) {
		term.t.Fatalf("never saw %s; the screen shows:\n%s", what, term.Text())
	}
}

// See waits until each text has been on the screen, in turn.
func (term *Terminal) See(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		term.Until(text, func() bool { return strings.Contains(term.Text(), text) })
	}
}

// Gone waits until text is not on the screen.
func (term *Terminal) Gone(text string) {
	term.t.Helper()
	term.Until("the last of "+text, func() bool { return !strings.Contains(term.Text(), text) })
}
