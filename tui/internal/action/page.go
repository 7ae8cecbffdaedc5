package action

import (
	"cmp"
	"context"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/theme"
)

// Page shows or asks something. All its strings are plain text, which the front ends make inert.
// Its own functions may change it.
type Page struct {
	Title   string
	Body    []Para
	Fields  []*Field
	Rows    []Row
	Choices []Choice // the first one submits the fields
	// View is set for a page that waits for no answer. The screen keeps it open after a choice, and
	// plain mode reads it out and takes its choices as words after the command.
	View bool
	// Noun names a row, for counting them, and Empty is said if there is none.
	Noun, Empty string
	// Link is one to pass on. It is also in Body.
	Link string
	// Phrase is a recovery phrase to show above Body.
	Phrase []string
	// Note is news that has come while the page is open.
	Note Para

	// Refresh rebuilds the page from the [Env], on opening and after each change to that.
	Refresh func()
	// Load reads from the engine at the same times, and returns what updates the page. See [Live].
	Load func(context.Context) (func(), error)
	// Remote says that Load asks a relay, so it runs again only after a choice on this page.
	Remote bool
	// Edited makes the rows anew from the first field. Filter narrows them by it instead.
	Edited func()
	Filter bool
	// Ticks says that the rows are switches, each with one choice, and that the page's one choice confirms them.
	Ticks bool
	// Submit takes the first choice at once.
	Submit bool
	// Wait runs while the page is open. The page closes when it ends.
	Wait *Call
	// Dismissed follows if the user closes the page unanswered.
	Dismissed func() Step
	// Default is the ID of the row that an empty line chooses in plain mode. With none, it cancels.
	Default string
	// Shorthand is for plain mode. It is given what was typed if that names no choice, also if it is
	// empty, and may return a step to take in the place of the page.
	Shorthand func(typed string) Step

	// How the screen shows it.
	Width  int
	Escape string // what Esc does, if not "close"
	Pinned bool   // it cannot be closed
	Focus  *Field // gets the cursor
	Select string // the ID of the row that is selected at first
}

// Para is a paragraph. One with a Label is a row of a two-column table.
type Para struct {
	Label, Text string
	Tone        theme.Tone
	// Spoken replaces Text in plain mode, which uses no symbols.
	Spoken string
}

// Field is a line of input. Text is its value, trimmed unless it is secret.
type Field struct {
	Label, Placeholder, Text string
	Kind                     FieldKind
	// An empty answer in plain mode leaves an Optional field as it is, and empties a Clearable one.
	Optional, Clearable bool
}

// FieldKind says what a field takes.
type FieldKind int

// The kinds of field.
const (
	Name     FieldKind = iota
	Sentence           // longer than a name
	Link               // may be wrapped or quoted, so its line breaks are kept
	Phrase             // may be wrapped
	Path
	Secret
)

// Take returns the text and empties the field, so that a secret is not kept.
func (f *Field) Take() string {
	text := f.Text
	f.Text = ""
	return text
}

// Row is an entry of a list.
type Row struct {
	ID      string // stays the same while the list changes; the default is Label
	Heading string // shared by a run of rows
	Label   string
	Right   string
	Tone    theme.Tone // of Right
	Spoken  string     // replaces Right in plain mode
	Detail  string
	// Names are what plain mode finds it by, besides its number, ID and Label.
	Names   []string
	Choices []Choice
}

// Choice is something to do on a page or to a row.
type Choice struct {
	Key, Label string
	// Word names it in plain mode, if the first word of Label does not.
	Word string
	Do   func() Step
}

// Command returns the word that plain mode takes for the choice.
func (c Choice) Command() string {
	first, _, _ := strings.Cut(c.Label, " ")
	return cmp.Or(c.Word, strings.ToLower(first))
}

// Enter returns the single choice of a row or a form.
func Enter(label string, do func() Step) []Choice {
	return []Choice{{Key: "enter", Label: label, Do: do}}
}

// Go returns a choice's function for a step that holds no state.
func Go(step Step) func() Step { return func() Step { return step } }

// Live has a page show what read returns, afresh after every change.
func Live[T any](p *Page, read func(context.Context) (T, error), show func(T)) *Page {
	p.Load = func(ctx context.Context) (func(), error) {
		value, err := read(ctx)
		return func() { show(value) }, err
	}
	return p
}

// List is [Live] for a page with a row for each thing that is read.
func List[T any](p *Page, read func(context.Context) ([]T, error), row func(T) Row) *Page {
	return Live(p, read, func(all []T) { p.Rows = Rows(all, row) })
}

// Rows makes a row of each thing.
func Rows[T any](all []T, row func(T) Row) (rows []Row) {
	for _, one := range all {
		rows = append(rows, row(one))
	}
	return rows
}

// Text makes a body of paragraphs with a blank line between them.
func Text(paragraphs ...string) (body []Para) {
	for i, text := range paragraphs {
		if i > 0 {
			body = append(body, Para{})
		}
		body = append(body, Para{Text: text})
	}
	return body
}

// Dim makes a paragraph of secondary text.
func Dim(text string) Para { return Para{Text: text, Tone: theme.Dim} }

// Warning makes a paragraph that must not be missed.
func Warning(text string) Para {
	return Para{Text: "! " + text, Tone: theme.Warn, Spoken: "Warning: " + text}
}

// Fact makes a row of a two-column table.
func Fact(label, text string) Para { return Para{Label: label, Text: text} }
