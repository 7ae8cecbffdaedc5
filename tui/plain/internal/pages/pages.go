// Package pages takes the steps of a flow in plain lines. It reads a view out, and asks a question
// one field at a time. What follows a command answers the first page ahead of its asking.
package pages

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
)

// timeout bounds a call that needs the network, as the next command waits for it.
const timeout, torTimeout = 30 * time.Second, 4 * time.Minute

// errAgain is on its way to the question that is to be put again.
var errAgain = errors.New("ask again")

// Presenter takes steps. Its functions do what only the whole of plain mode can.
type Presenter struct {
	Console *console.Console
	Run     func(ctx context.Context, name, arg string) error
	Open    func(context.Context, client.Chat) error
	Show    func(context.Context, action.Target) error
	// Number returns the number of a row in the list that a command reads out. It never changes.
	Number func(ctx context.Context, command, id string) int
}

// flow is one command's way through its steps.
type flow struct {
	*Presenter
	command string // the words that have led here
	typed   string // what follows them, until a page takes it
	closed  int    // counts the pages closed
	// insist is set in the welcome, where a mistake is followed by the same question.
	insist bool
}

// Start takes the first step of a command, and all that follow.
func (p *Presenter) Start(ctx context.Context, command, typed string, step action.Step) error {
	return (&flow{Presenter: p, command: command, typed: typed}).take(ctx, step)
}

func (f *flow) take(ctx context.Context, step action.Step) error {
	switch s := step.(type) {
	case *action.Page:
		return f.page(ctx, s)
	case *action.Call:
		return f.take(ctx, s.Then(f.work(ctx, s)))
	case action.Steps:
		for _, step := range s {
			if err := f.take(ctx, step); err != nil {
				return err
			}
		}
	case action.Done:
		f.Console.Say("%s", cmp.Or(s.Text, "Done."))
	case action.Fail:
		return s.Err
	case action.Again:
		f.sayParas(action.Para{Text: s.Text})
		return errAgain
	case action.Close:
		f.closed++
	case action.Open:
		f.sayParas(s.Note)
		return f.Open(ctx, s.Chat)
	case action.Show:
		return f.Show(ctx, action.Target{Message: &s.Message})
	case action.Run:
		return f.Run(ctx, s.Name, cmp.Or(s.Arg, f.typed))
	case action.Copy:
		f.Console.Say("The text follows, indented.")
		for line := range strings.SplitSeq(s.Text, "\n") {
			f.Console.Say("    %s", line)
		}
	case action.Ready:
		f.sayParas(action.Para{Text: s.Note})
	}
	return nil
}

// Within bounds work that needs the network.
func Within[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return work(ctx)
}

func (f *flow) work(ctx context.Context, c *action.Call) error {
	work := func(ctx context.Context) error { return c.Work(ctx, f.reporter()) }
	limit := timeout
	switch {
	case c.Stoppable:
		f.Console.Say("%s An empty line stops that.", c.Busy)
		return f.Console.UntilTyped(ctx, work)
	case c.Long:
		f.Console.Say("%s", c.Busy)
		return work(ctx)
	case c.OverTor:
		f.Console.Say("%s", words.NeedsTor)
		limit = torTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return work(ctx)
}

// reporter tells of long work every few seconds.
func (f *flow) reporter() func(action.Progress) {
	last := time.Now()
	return func(p action.Progress) {
		switch {
		case p.Page != nil:
			f.sayHead(p.Page)
			f.Console.Say("%s", words.Sentence(p.Text))
		case time.Since(last) > 5*time.Second:
			last = time.Now()
			f.Console.Say("%s: %d of %d.", p.Text, p.Done, p.Total)
		}
	}
}

// Load brings a page up to date.
func Load(ctx context.Context, p *action.Page) error {
	if p.Refresh != nil {
		p.Refresh()
	}
	if p.Load == nil {
		return nil
	}
	update, err := Within(ctx, p.Load)
	if err == nil {
		update()
	}
	return err
}

func (f *flow) page(ctx context.Context, p *action.Page) error {
	if err := Load(ctx, p); err != nil {
		return err
	}
	var err error
	if p.View {
		err = f.view(ctx, p)
	} else {
		err = f.question(ctx, p)
	}
	if err != nil && p.Dismissed != nil {
		_ = f.take(context.WithoutCancel(ctx), p.Dismissed()) // the first error is the one to tell
	}
	return err
}

func (f *flow) sayHead(p *action.Page) {
	if p.Title != "" {
		f.Console.Say("%s", words.Sentence(p.Title))
	}
	first := 1
	for line := range slices.Chunk(p.Phrase, 6) {
		f.Console.Say("Words %d to %d: %s", first, first+len(line)-1, strings.Join(line, " "))
		first += len(line)
	}
	f.sayParas(p.Body...)
}

func (f *flow) sayParas(body ...action.Para) {
	for _, p := range body {
		switch text := cmp.Or(p.Spoken, p.Text); {
		case strings.TrimSpace(p.Label) != "":
			f.Console.Say("%s: %s", p.Label, text)
		case text != "":
			f.Console.Say("%s", text)
		}
	}
}
