package present

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// call does a call's work while its dialog shows that it is busy.
func (p *Presenter) call(from *dialog.Dialog, c *action.Call) tea.Cmd {
	dialogs, loop := &p.UI.Dialogs, p.UI.Loop
	if c.Title != "" {
		from = &dialog.Dialog{Title: c.Title}
		dialogs.Push(from)
	}
	if c.Busy == "" {
		from = nil
	}
	if from != nil {
		from.Busy = c.Busy
	}
	then := func(err error) tea.Cmd { return p.finish(from, c, err) }
	quiet := func(ctx context.Context) error { return c.Work(ctx, func(action.Progress) {}) }
	switch {
	case c.Ordered:
		return loop.Write(quiet, func() tea.Cmd { return then(nil) }, then)
	case c.Long:
		return p.background(from, c, then)
	}
	work := func(ctx context.Context) (struct{}, error) { return struct{}{}, quiet(ctx) }
	return ui.Call(loop.Ctx, ui.Timed(work), func(_ struct{}, err error) tea.Cmd { return then(err) })
}

// finish goes on after a call. If the user has closed its dialog, nothing takes the focus late.
func (p *Presenter) finish(from *dialog.Dialog, c *action.Call, err error) tea.Cmd {
	dialogs := &p.UI.Dialogs
	if from != nil {
		from.Busy = ""
	}
	step := c.Then(err)
	_, failed := step.(action.Fail)
	_, done := step.(action.Done)
	switch {
	case from != nil && !dialogs.IsOpen(from) && !failed && !done:
		return nil
	case c.Title != "" && !failed:
		dialogs.Close(from)
	}
	return p.Take(from, step)
}

func (p *Presenter) background(from *dialog.Dialog, c *action.Call, then func(error) tea.Cmd) tea.Cmd {
	var meanwhile *dialog.Dialog
	return p.UI.Loop.Background(c.Work, func(progress action.Progress) {
		busy := strings.TrimSpace(progress.Text + "  " + words.Bar(int64(progress.Done), int64(progress.Total)))
		switch {
		case progress.Page != nil:
			p.show(progress.Page)
			meanwhile = p.UI.Dialogs.Top()
			meanwhile.Busy = busy
		case from != nil:
			from.Busy = busy
		}
	}, func(err error) tea.Cmd {
		p.UI.Dialogs.Close(meanwhile)
		return then(err)
	})
}
