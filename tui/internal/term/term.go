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
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
	"golang.org/x/time/rate"

	"github.com/godwit-im/godwit/tui/internal/term/early"
)

func init() { early.Restore() }

// Model is a Bubble Tea model that draws whole frames and changes in place.
// Besides its own messages it receives [Key], [Paste], [Click], [Wheel],
// [Background], [Resumed], tea.WindowSizeMsg, tea.FocusMsg and tea.BlurMsg.
type Model interface {
	Init() tea.Cmd
	Update(tea.Msg) tea.Cmd
	Frame() Frame
}

// Resumed says that the screen was left and entered again, so that the terminal
// may have forgotten the images that it was sent.
type Resumed struct{}

// ErrNotTerminal is returned by [Run] when its input or output is redirected.
var ErrNotTerminal = errors.New("the screen needs a terminal")

// Frames that no key asked for come frameGap apart, so that a flood of messages costs a bounded
// amount of drawing. After a rest, frameBurst more may come at once: one event often takes a few.
const (
	frameGap   = 12 * time.Millisecond
	frameBurst = 6
)

type (
	input      []tea.Msg // everything that one read held
	paintMsg   struct{}
	writeMsg   string
	suspendMsg struct{}
	redrawMsg  struct{}
)

// Copy asks the terminal to put text on the clipboard (OSC 52).
func Copy(text string) tea.Cmd { return Write(ansi.SetSystemClipboard(text)) }

// Write sends the terminal a sequence that leaves its cells alone.
func Write(sequence string) tea.Cmd { return func() tea.Msg { return writeMsg(sequence) } }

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
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	d := &driver{model: m, tty: tty{in: in, out: out}, stop: stop, frames: rate.NewLimiter(rate.Every(frameGap), frameBurst)}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	go d.obey(ctx, signals)
	d.program = tea.NewProgram(d, tea.WithContext(ctx), tea.WithInput(nil), tea.WithOutput(out),
		tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	if err := d.tty.enter(); err != nil {
		return fmt.Errorf("preparing the terminal: %w", err)
	}
	defer d.tty.leave()
	if in == os.Stdin {
		defer guardAgainstCrash(in, out)()
	}
	if err := d.startReading(); err != nil {
		return err
	}
	defer func() { d.stopReading() }()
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
	frames  *rate.Limiter
	due     bool // a paintMsg is on its way
	err     error

	stop        func()
	stopReading func()
	lent        atomic.Bool // another program has the terminal
}

func (d *driver) obey(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case s := <-signals:
			if s != os.Interrupt || !d.lent.Load() { // Ctrl+C in an editor is the editor's
				d.stop()
			}
		case <-ctx.Done():
			return
		}
	}
}

func (d *driver) startReading() error {
	stop, err := readInput(d.tty.in, func(events []tea.Msg) { d.program.Send(input(events)) }, d.stop)
	if err != nil {
		return fmt.Errorf("reading the terminal: %w", err)
	}
	d.stopReading = sync.OnceFunc(stop)
	return nil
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
	case writeMsg:
		d.tty.write(string(msg))
	case lendMsg:
		return d, d.lend(msg)
	case returnMsg:
		return d, d.takeBack(msg)
	case suspendMsg:
		d.tty.leave()
		stopProcess()
		if d.err = d.tty.enter(); d.err != nil {
			return d, tea.Quit
		}
		return d, d.resume()
	case redrawMsg:
		return d, d.resize()
	default:
		cmd := d.model.Update(msg)
		d.paintSoon()
		return d, cmd
	}
	return d, nil
}

// resume starts again on a terminal that has been in other hands.
func (d *driver) resume() tea.Cmd {
	d.painter = painter{}
	return tea.Batch(d.model.Update(Resumed{}), d.resize())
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
	if wait := d.frames.Reserve().Delay(); wait > 0 {
		d.due = true
		time.AfterFunc(wait, func() { d.program.Send(paintMsg{}) })
		return
	}
	d.paint()
}

func (d *driver) paint() {
	if d.lent.Load() {
		return
	}
	d.tty.write(d.painter.diff(d.model.Frame()))
}
