// Package term owns the terminal while a Bubble Tea program runs on it.
//
// It stands in for Bubble Tea's renderer and input reader. The stock renderer
// paints on a timer, which delays every echo and never lets the process rest;
// this one writes the changed lines straight after an update, and nothing at all
// while nothing changes. Reading the input here lets it recognise pastes that
// are not bracketed, and ask for the background colour without waiting.
package term

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"

	"github.com/godwit-im/godwit/tui/internal/term/early"
)

func init() { early.Restore() }

// Model is a Bubble Tea model that draws whole frames and changes in place.
// Besides its own messages it receives [Key], [Paste], [Click], [Wheel],
// [Background], tea.WindowSizeMsg, tea.FocusMsg and tea.BlurMsg.
type Model interface {
	Init() tea.Cmd
	Update(tea.Msg) tea.Cmd
	Frame() Frame
}

// ErrNotTerminal is returned by [Run] when its input or output is redirected.
var ErrNotTerminal = errors.New("the screen needs a terminal")

// frameGap is the least time between two frames that no key asked for, so that
// a flood of messages costs a bounded amount of drawing.
const frameGap = 12 * time.Millisecond

type (
	input      []tea.Msg // everything that one read held
	paintMsg   struct{}
	copyMsg    string
	suspendMsg struct{}
	redrawMsg  struct{}
)

// Copy asks the terminal to put text on the clipboard (OSC 52).
func Copy(text string) tea.Cmd { return func() tea.Msg { return copyMsg(text) } }

// Suspend hands the terminal back to the shell until the job is resumed.
func Suspend() tea.Msg { return suspendMsg{} }

// Redraw paints everything again, for when something else wrote to the screen.
func Redraw() tea.Msg { return redrawMsg{} }

// Run shows m until it returns tea.Quit, ctx ends, the terminal goes away or the
// process is told to stop; none of these is an error. However it ends, a panic
// included, the terminal is left as it was found.
func Run(ctx context.Context, m Model, in, out *os.File) error {
	if !xterm.IsTerminal(int(in.Fd())) || !xterm.IsTerminal(int(out.Fd())) {
		return ErrNotTerminal
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	d := &driver{model: m, tty: tty{in: in, out: out}}
	d.program = tea.NewProgram(d, tea.WithContext(ctx), tea.WithInput(nil), tea.WithOutput(out),
		tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	if err := d.tty.enter(); err != nil {
		return fmt.Errorf("preparing the terminal: %w", err)
	}
	defer d.tty.leave()
	if in == os.Stdin {
		defer guardAgainstCrash(in, out)()
	}
	stopReading, err := readInput(in, func(events []tea.Msg) { d.program.Send(input(events)) }, stop)
	if err != nil {
		return fmt.Errorf("reading the terminal: %w", err)
	}
	defer stopReading()
	defer stop() // releases a reader that is waiting to deliver
	watchSize(ctx, &d.tty, func() { d.program.Send(redrawMsg{}) })

	if _, err := d.program.Run(); err != nil && ctx.Err() == nil {
		return err
	}
	return d.err
}

// driver adapts a Model to Bubble Tea and decides when to paint.
type driver struct {
	model   Model
	program *tea.Program
	tty     tty
	painter painter
	painted time.Time
	due     bool // a paintMsg is on its way
	err     error
}

func (d *driver) Init() tea.Cmd { return tea.Batch(d.model.Init(), d.resize()) }

func (d *driver) View() string { return "" }

func (d *driver) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case input:
		cmds := make([]tea.Cmd, len(msg))
		for i, event := range msg {
			cmds[i] = d.model.Update(event)
		}
		d.paint()
		return d, tea.Batch(cmds...)
	case paintMsg:
		d.due = false
		d.paint()
	case copyMsg:
		d.tty.write(ansi.SetSystemClipboard(string(msg)))
	case suspendMsg:
		d.tty.leave()
		stopProcess()
		if d.err = d.tty.enter(); d.err != nil {
			return d, tea.Quit
		}
		d.painter = painter{}
		return d, d.resize()
	case redrawMsg:
		return d, d.resize()
	default:
		cmd := d.model.Update(msg)
		d.paintSoon()
		return d, cmd
	}
	return d, nil
}

// resize tells the model the present size and paints from scratch.
func (d *driver) resize() tea.Cmd {
	width, height := d.tty.size()
	cmd := d.model.Update(tea.WindowSizeMsg{Width: width, Height: height})
	d.painter.forget()
	d.paint()
	return cmd
}

func (d *driver) paintSoon() {
	if d.due {
		return
	}
	if wait := frameGap - time.Since(d.painted); wait > 0 {
		d.due = true
		time.AfterFunc(wait, func() { d.program.Send(paintMsg{}) })
		return
	}
	d.paint()
}

func (d *driver) paint() {
	d.tty.write(d.painter.diff(d.model.Frame()))
	d.painted = time.Now()
}
