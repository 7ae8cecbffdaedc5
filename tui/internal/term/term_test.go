//go:build unix

package term

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/vt"
	xterm "golang.org/x/term"

	"github.com/godwit-im/godwit/internal/testkit/termtest"
)

// TestMain makes the test binary a small screen of its own when asked to.
func TestMain(m *testing.M) {
	if os.Getenv("TERM_TEST_SCREEN") == "" {
		os.Exit(m.Run())
	}
	if err := Run(context.Background(), &probe{}, os.Stdin, os.Stdout); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

type probe struct {
	size         tea.WindowSizeMsg
	ground       string
	flood, drawn int
}

type drop struct{}

func (p *probe) Init() tea.Cmd { return nil }

func (p *probe) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		p.size = msg
	case Background:
		p.ground = fmt.Sprint("dark=", msg.Dark)
	case drop:
		if p.flood++; p.flood < 5000 {
			return func() tea.Msg { return drop{} }
		}
	case Key:
		switch msg {
		case "q":
			return tea.Quit
		case "ctrl+z":
			return Suspend
		case "c":
			return Copy("hi")
		case "f":
			return func() tea.Msg { return drop{} }
		case "p":
			panic("in update")
		case "g":
			for range 20 { // as many as an idle client has
				go time.Sleep(time.Hour)
			}
			go panic("in a goroutine")
		}
	}
	return nil
}

func (p *probe) Frame() Frame {
	p.drawn++
	return Frame{Title: "a\x07\x1b[2Jb", Mouse: true, Lines: []string{
		fmt.Sprintf("ready %dx%d TERM=%s %s", p.size.Width, p.size.Height, os.Getenv("TERM"), p.ground),
		fmt.Sprintf("flood=%d coalesced=%t", p.flood, p.drawn < p.flood/2),
	}}
}

// start runs a shell script, in which $0 is the screen, on a new terminal.
func start(t *testing.T, script string, mute bool) (*termtest.Terminal, *exec.Cmd, func()) {
	term := termtest.New(t, 100, 30, mute)
	before, err := xterm.GetState(int(term.TTY.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("/bin/sh", "-c", script, os.Args[0])
	cmd.Env = []string{"TERM_TEST_SCREEN=1", "TERM=xterm-256color", "PATH=" + os.Getenv("PATH")}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = term.TTY, term.TTY, term.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	term.See("ready 100x30 TERM=xterm-256color")
	restored := func() {
		t.Helper()
		term.Until("the shell's screen and line settings", func() (ok bool) {
			now, _ := xterm.GetState(int(term.TTY.Fd()))
			term.Look(func(e *vt.Emulator) { ok = !e.IsAltScreen() && !e.CursorHidden() })
			return ok && reflect.DeepEqual(now, before) && strings.Contains(term.Output(), mouseOff)
		})
	}
	return term, cmd, restored
}

func TestNothingWaitsForAMuteTerminal(t *testing.T) {
	term, _, _ := start(t, `exec "$0"`, true)
	if out := term.Output(); !strings.HasPrefix(out, enterScreen) {
		t.Errorf("the terminal was questioned before the screen opened: %q", out)
	}
}

func TestTerminalFeatures(t *testing.T) {
	term, _, _ := start(t, `exec "$0"`, false)
	term.See("dark=true")
	if got := term.Title(); got != "a��[2Jb" {
		t.Errorf("title = %q", got)
	}
	term.Resize(90, 20)
	term.See("ready 90x20")
	term.Type("f")
	term.See("flood=5000 coalesced=true")

	// A key that changes nothing writes nothing, so the copy is all that follows.
	term.Until("a whole frame", func() bool { return strings.HasSuffix(term.Output(), "\x1b[?2026l") })
	before := term.Output()
	term.Type("xc")
	term.Until("only the copy", func() bool { return term.Output() == before+"\x1b]52;c;aGk=\a" })
}

func TestSignalsRestoreTheTerminal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
		_, cmd, restored := start(t, `exec "$0"`, false)
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		restored()
		if err := cmd.Wait(); err != nil {
			t.Errorf("after %v: %v", signal, err)
		}
	}
}

func TestPanicsRestoreTheTerminal(t *testing.T) {
	for key, report := range map[string]string{"p": "panic: in update", "g": "panic: in a goroutine"} {
		term, _, _ := start(t, `"$0"; echo "exit $?"; read -r line; echo "read $line"; read -r line`, false)
		term.Type(key)
		term.Until("the report on the shell's screen", func() bool {
			_, after, _ := strings.Cut(term.Output(), leaveScreen)
			return strings.Contains(after, report) && strings.Contains(after, "exit 2")
		})
		term.Until("line editing", func() bool {
			term.Type("ax\x7fb\r")
			return strings.Contains(term.Output(), "read ab")
		})
	}
}

func TestSuspendAndResume(t *testing.T) {
	term, _, restored := start(t, `set -m; "$0"; echo suspended; read -r line; fg; echo "exit $?"; read -r line`, true)
	term.Type("\x1a")
	term.See("suspended")
	restored()
	term.Type("\r")
	term.See("ready 100x30")
	term.Type("q")
	term.See("exit 0")
	restored()
}

func TestRedirectedOutputIsRefused(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{"TERM_TEST_SCREEN=1"}
	if out, _ := cmd.Output(); string(out) != ErrNotTerminal.Error()+"\n" {
		t.Errorf("got %q", out)
	}
}
