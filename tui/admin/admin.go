// Package admin is the full-screen menu of a relay's operator. It works on the
// relay's data folder as the relay commands do, so it admits only those who can
// open that folder.
//
// Every screen is a dialog. The topmost is read again every second.
package admin

import (
	"context"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const (
	refreshEvery        = time.Second
	minWidth, minHeight = 40, 12
	// wide fits a relay ID with words beside it.
	wide = 76
)

// ErrNotTerminal is returned by [Run] if standard input or output is redirected.
var ErrNotTerminal = term.ErrNotTerminal

// Run shows the menu of the relay in dir, which need not be running, until the
// operator quits or ctx ends.
func Run(ctx context.Context, dir string) error {
	return run(ctx, dir, os.Environ(), os.Stdin, os.Stdout)
}

func run(ctx context.Context, dir string, environ []string, in, out *os.File) error {
	status, err := relay.ReadStatus(ctx, dir)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &model{ctx: ctx, dir: dir, environ: environ, theme: theme.New(environ, theme.Unknown), loading: map[*dialog.Dialog]bool{}}
	m.stack = []*dialog.Dialog{m.home(status)}
	return term.Run(ctx, m, in, out)
}

type model struct {
	ctx           context.Context
	dir           string
	environ       []string
	theme         *theme.Theme
	width, height int
	stack         []*dialog.Dialog
	// loading has the dialogs whose reload is under way, so that slow ones do not pile up.
	loading map[*dialog.Dialog]bool
}

type (
	tick struct{}
	// done is what to do with the outcome of a call, back in Update.
	done func() tea.Cmd
)

func nextTick() tea.Cmd { return tea.Tick(refreshEvery, func(time.Time) tea.Msg { return tick{} }) }

func (m *model) Init() tea.Cmd { return nextTick() }

func (m *model) top() *dialog.Dialog { return m.stack[len(m.stack)-1] }

func (m *model) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case term.Background:
		m.theme = theme.New(m.environ, groundOf(msg))
	case tick:
		return tea.Batch(m.reload(), nextTick())
	case done:
		return msg()
	case term.Key:
		switch {
		case msg == "ctrl+c" || msg == "esc" && len(m.stack) == 1:
			return tea.Quit
		case msg == "ctrl+l":
			return term.Redraw
		case msg == "esc" && m.top().Busy == "":
			return m.pop("")
		}
		return m.top().Update(msg)
	default:
		return m.top().Update(msg)
	}
	return nil
}

func groundOf(b term.Background) theme.Ground {
	if b.Dark {
		return theme.Dark
	}
	return theme.Light
}

func (m *model) Frame() term.Frame {
	f := term.Frame{Lines: make([]string, m.height), Title: "Godwit relay"}
	if m.width < minWidth || m.height < minHeight {
		copy(f.Lines, cells.Wrap("Window too small", m.width))
		return f
	}
	for y := range f.Lines {
		f.Lines[y] = cells.Blank(m.width)
	}
	if m.top().Bare {
		f.FlowAt = m.width
	}
	f.Cursor = m.top().Draw(m.theme, f.Lines, m.width)
	return f
}

func (m *model) push(d *dialog.Dialog) tea.Cmd {
	m.stack = append(m.stack, d)
	return m.reload()
}

// pop closes the topmost dialog, and tells the one beneath what came of it.
func (m *model) pop(outcome string) tea.Cmd {
	m.stack = m.stack[:len(m.stack)-1]
	m.top().Note = dialog.Para{Text: outcome, Tone: theme.Good}
	return m.reload()
}

func (m *model) reload() tea.Cmd {
	if d := m.top(); d.Reload != nil && !m.loading[d] {
		return d.Reload()
	}
	return nil
}

// follow keeps a dialog showing what fetch returns.
func follow[T any](m *model, d *dialog.Dialog, fetch func() (T, error), show func(T)) *dialog.Dialog {
	var trouble string
	d.Reload = func() tea.Cmd {
		m.loading[d] = true
		return func() tea.Msg {
			value, err := fetch()
			return done(func() tea.Cmd {
				delete(m.loading, d)
				if trouble != "" && d.Note.Text == trouble {
					d.Note = dialog.Para{}
				}
				if err != nil {
					trouble = words.Sentence(err.Error())
					d.Note = dialog.Para{Text: trouble, Tone: theme.Bad}
				} else {
					show(value)
				}
				return nil
			})
		}
	}
	return d
}

func (m *model) status() (relay.Status, error) { return relay.ReadStatus(m.ctx, m.dir) }

// act makes a change for the topmost dialog, which shows any failure.
func act[T any](m *model, busy string, change func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	d := m.top()
	d.Busy = busy
	return func() tea.Msg {
		value, err := change()
		return done(func() tea.Cmd {
			d.Busy = ""
			if err != nil {
				d.Fail(words.Sentence(err.Error()))
				return nil
			}
			return then(value)
		})
	}
}

// finish makes a change and closes the dialog that asked for it.
func (m *model) finish(outcome string, change func() error) tea.Cmd {
	return act(m, "Working", func() (string, error) { return outcome, change() }, m.pop)
}

// confirm asks before a change.
func (m *model) confirm(title, question, outcome string, change func() error) tea.Cmd {
	return m.push(&dialog.Dialog{
		Title: title, Body: []dialog.Para{{Text: question}}, Escape: "cancel",
		Choices: []dialog.Choice{{Key: "y", Label: "yes", Run: func() tea.Cmd { return m.finish(outcome, change) }}},
	})
}
