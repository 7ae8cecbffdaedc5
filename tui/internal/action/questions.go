package action

import (
	"context"
)

// Confirm asks before a job that is hard to undo. It takes y and not Enter, which the user has just
// pressed and may still be holding.
func Confirm(question, consequence, verb, done string, job Job) *Page {
	return &Page{
		Title: question, Body: Text(consequence), Escape: "cancel", Width: 56,
		Choices: []Choice{{Key: "y", Label: verb, Do: func() Step { return Do(done, job) }}},
	}
}

// Prompt asks for one line.
func Prompt(title, about string, field Field, submit func(string) Step) *Page {
	return &Page{
		Title: title, Body: []Para{Dim(about)}, Fields: []*Field{&field}, Escape: "cancel",
		Choices: Enter("save", func() Step { return submit(field.Text) }),
	}
}

// AskPath asks for the name of a file to make.
func AskPath(title, name string, submit func(string) Step) *Page {
	return Prompt(title, "The name of a new file.", Field{Kind: Path, Text: name}, submit)
}

// Setting is a line of text that the user can change.
type Setting struct {
	Title, About, Now, Done string
	// Clearable is set if it may be empty. In plain mode the command alone then clears it.
	Clearable bool
	Set       func(ctx context.Context, value string) error
}

// Ask asks for the new value.
func (s Setting) Ask() *Page {
	return Prompt(s.Title, s.About, Field{Text: s.Now, Clearable: s.Clearable}, s.set)
}

// Change sets it to arg, or asks if that is empty.
func (s Setting) Change(arg string) Step {
	if arg != "" {
		return s.set(arg)
	}
	page := s.Ask()
	if s.Clearable {
		page.Shorthand = s.set
	}
	return page
}

func (s Setting) set(value string) Step { return Do(s.Done, With(s.Set, value)) }

// Option makes a row that is one answer to a question. names are what plain mode also takes for it.
func Option(label string, current bool, do func() Step, names ...string) Row {
	row := Row{Label: label, Names: names, Choices: Enter("choose", do)}
	if current {
		row.Right = "now"
	}
	return row
}
