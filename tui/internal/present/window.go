package present

import (
	"cmp"
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/qr"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Limits on what a field takes, in bytes. The engine has the exact ones.
const (
	MaxName     = 256
	MaxSentence = 4 << 10
	maxLink     = 64 << 10
)

// window is a page as a dialog.
type window struct {
	dialog.Dialog
	presenter *Presenter
	page      *action.Page

	loaded         bool
	loading, stale bool // one read runs at a time, so an old answer never replaces a newer one
}

func (p *Presenter) show(page *action.Page) tea.Cmd {
	w := &window{presenter: p, page: page}
	w.Width, w.Pinned, w.Filter, w.Bare, w.Reload = page.Width, page.Pinned, page.Filter, page.Link != "", w.reload
	w.Fields = make([]*dialog.Field, len(page.Fields))
	for i, f := range page.Fields {
		w.Fields[i] = newField(f)
	}
	if page.Phrase != nil {
		w.Art = phraseArt(page.Phrase)
	}
	if page.Edited != nil {
		w.Edited = w.edited
	}
	w.Escape = page.Escape
	cmds := []tea.Cmd{p.UI.Dialogs.Push(&w.Dialog)}
	p.windows = append(p.openWindows(), w)
	w.Select(page.Select)
	if page.Dismissed != nil {
		w.Dismissed = func() tea.Cmd { return p.Start(page.Dismissed()) }
	}
	if page.Wait != nil {
		cmds = append(cmds, w.wait())
	}
	if page.Submit {
		cmds = append(cmds, w.choose(page.Choices[0]))
	}
	return tea.Batch(cmds...)
}

func newField(f *action.Field) *dialog.Field {
	field := dialog.NewField(f.Label, "", MaxSentence)
	switch f.Kind {
	case action.Name:
		field.Limit = MaxName
	case action.Link:
		field.Limit, field.Multiline = maxLink, true
	}
	field.Placeholder, field.Secret = f.Placeholder, f.Kind == action.Secret
	field.SetText(f.Text)
	return field
}

// draw copies the page into the dialog, but for what is typed in its fields.
func (w *window) draw() {
	page := w.page
	w.Title, w.Empty, w.Escape, w.Body = page.Title, page.Empty, cmp.Or(page.Escape, w.Escape), nil
	for _, p := range page.Body {
		w.Body = append(w.Body, dialog.Para{Label: p.Label, Text: p.Text, Tone: p.Tone})
	}
	items := make([]dialog.Item, len(page.Rows))
	for i, r := range page.Rows {
		items[i] = dialog.Item{ID: r.ID, Heading: r.Heading, Label: r.Label, Right: r.Right, Tone: r.Tone, Detail: r.Detail, Choices: w.choices(r.Choices)}
	}
	w.SetItems(items)
	w.Choices = append(w.linkChoices(), w.choices(page.Choices)...)
	for i, f := range page.Fields {
		if f.Kind == action.Path {
			w.Choices = append(w.Choices, w.presenter.UI.PathChoice(&w.Dialog, w.Fields[i]))
		}
		if f == page.Focus {
			w.Focus(i)
		}
	}
	page.Focus = nil
}

// linkChoices are the ways to get a link off the screen.
func (w *window) linkChoices() []dialog.Choice {
	link := w.page.Link
	if link == "" {
		return nil
	}
	return []dialog.Choice{
		{Key: "c", Label: "copy", Run: func() tea.Cmd { return w.presenter.copy(link) }},
		{Key: "q", Label: "QR code", Run: func() tea.Cmd {
			return w.presenter.UI.Dialogs.Push(&dialog.Dialog{Title: w.Title, Bare: true, Art: qr.Art(link)})
		}},
	}
}

func (w *window) choices(all []action.Choice) (choices []dialog.Choice) {
	for _, c := range all {
		choices = append(choices, dialog.Choice{Key: term.Key(c.Key), Label: c.Label, Run: func() tea.Cmd { return w.choose(c) }})
	}
	return choices
}

// typed returns a field's value as the page takes it.
func (w *window) typed(i int) string {
	if w.Fields[i].Secret {
		return w.Fields[i].Text()
	}
	return w.Fields[i].Value()
}

func (w *window) choose(c action.Choice) tea.Cmd {
	for i, f := range w.page.Fields {
		f.Text = w.typed(i)
	}
	step := c.Do()
	for i, f := range w.page.Fields {
		if f.Text != w.typed(i) {
			w.Fields[i].SetText(f.Text)
		}
	}
	w.draw()
	return w.presenter.Take(&w.Dialog, step)
}

func (w *window) edited() tea.Cmd {
	w.page.Fields[0].Text = w.typed(0)
	w.page.Edited()
	w.SetItems(nil) // so that the selection starts at the top
	w.draw()
	return nil
}

func (w *window) reload() tea.Cmd {
	page := w.page
	if page.Refresh != nil {
		page.Refresh()
	}
	w.draw()
	if page.Note.Text != "" {
		w.Note = dialog.Para{Text: page.Note.Text, Tone: page.Note.Tone}
	}
	if page.Load == nil || page.Remote && w.loaded {
		return nil
	}
	w.stale = w.loading
	if w.loading {
		return nil
	}
	w.loading, w.loaded = true, true
	return ui.Call(w.presenter.UI.Loop.Ctx, ui.Timed(page.Load), func(update func(), err error) tea.Cmd {
		w.loading = false
		if err != nil {
			w.Note = dialog.Para{Text: words.Error(err), Tone: theme.Bad}
		} else {
			update()
			w.draw()
		}
		if w.stale {
			return w.reload()
		}
		return nil
	})
}

// wait runs the page's call until that ends or the user closes the page.
func (w *window) wait() tea.Cmd {
	p, call, dismissed := w.presenter, w.page.Wait, w.Dismissed
	ctx, cancel := context.WithCancel(p.UI.Loop.Ctx)
	w.Dismissed = func() tea.Cmd {
		cancel()
		if dismissed == nil {
			return nil
		}
		return dismissed()
	}
	work := func(ctx context.Context) (struct{}, error) {
		return struct{}{}, call.Work(ctx, func(action.Progress) {})
	}
	return ui.Call(ctx, work, func(_ struct{}, err error) tea.Cmd {
		defer cancel()
		if ctx.Err() != nil {
			return nil
		}
		p.UI.Dialogs.Close(&w.Dialog)
		return p.Start(call.Then(err))
	})
}

// phraseArt numbers the words, in as many columns as fit.
func phraseArt(phrase []string) func(*theme.Theme, int, int) []string {
	return func(th *theme.Theme, width, _ int) []string {
		const cell = 13 // a number and the longest word
		columns := min(max(width/cell, 1), 4)
		lines := make([]string, (len(phrase)+columns-1)/columns)
		for i, word := range phrase {
			lines[i%len(lines)] += cells.Fit(th.Dim.Render(fmt.Sprintf("%2d ", i+1))+th.Strong.Render(word), width/columns)
		}
		return lines
	}
}
