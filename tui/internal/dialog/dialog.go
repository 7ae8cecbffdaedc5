// Package dialog is the one kind of window that opens over the chats.
//
// A dialog is described, not drawn: some paragraphs, some fields, a list and a
// few one-key choices, each optional. Every string in the description is plain
// text and is made inert here, so callers may put other people's words in it.
//
// Bubbles' list is not used, as its items have one height and no headings; nor is
// its spinner, as a screen at rest must write nothing.
package dialog

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/editor"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// Dialog is a window. Its exported fields may be changed at any time.
type Dialog struct {
	Title   string
	Body    []Para
	Fields  []*Field
	Choices []Choice // offered whichever item is selected

	Empty  string // said in place of a list with no items
	Filter bool   // the first field narrows the list
	Spills bool   // what the filter finds nothing for may be a message, which the owner keeps
	Width  int    // the preferred width of the contents; 0 is the usual one
	Bare   bool   // fills the screen with no border, so that its text can be selected
	Escape string // what Esc does, if not "close"
	Pinned bool   // Esc does not close it, and is not offered
	Busy   string // work in progress; input is ignored meanwhile
	Note   Para   // the outcome of the last choice; the next key clears it

	// Art draws a picture in the place of Body, in at most the given size.
	Art func(th *theme.Theme, width, height int) []string
	// Edited is called after each change to a field, for a list that follows it.
	Edited func() tea.Cmd
	// Dismissed is called by the owner when the user closes the dialog unanswered.
	Dismissed func() tea.Cmd
	// Reload is called by the owner whenever what the dialog shows may have changed.
	Reload func() tea.Cmd

	all, items []Item // items is what the filter leaves of all
	selected   int
	focus      int  // the field that has the cursor
	paged      bool // the reader scrolled away from the cursor
	bodyTop    int
	listTop    int
	page       int // the height of the last view
	zones      []zone
}

// Para is a paragraph. One with a Label is a row of a two-column table.
type Para struct {
	Label string
	Text  string
	Tone  theme.Tone
}

// Field is a line of input.
type Field struct {
	Label       string
	Placeholder string
	editor.Editor
}

// NewField returns a field of at most limit bytes that starts with text.
func NewField(label, text string, limit int) *Field {
	f := &Field{Label: label, Editor: editor.Editor{Limit: limit}}
	f.SetText(text)
	return f
}

// Value returns the text without the spaces around it.
func (f *Field) Value() string { return strings.TrimSpace(f.Text()) }

// Item is an entry of the list.
type Item struct {
	ID      string // keeps the selection on it while the list changes; the default is Label
	Heading string // shown above the first of the items that share it
	Label   string
	Right   string
	Tone    theme.Tone // of Right
	Detail  string     // further lines
	Marks   []string   // words to pick out in Detail
	Also    string     // further words that the filter finds it by
	Choices []Choice
}

// Choice is something that one key does. One without a Label is not advertised.
type Choice struct {
	Key   term.Key
	Label string
	Run   func() tea.Cmd
}

// Enter returns the single choice of an item or a form.
func Enter(label string, run func() tea.Cmd) []Choice { return []Choice{{"enter", label, run}} }

// SetItems replaces the list. The selection stays on the same item, so that an
// arrival can never change what the next key acts on.
func (d *Dialog) SetItems(items []Item) {
	same := func(Item) bool { return false }
	if d.selected < len(d.items) {
		was := d.items[d.selected]
		same = func(it Item) bool { return it.ID == was.ID && (it.ID != "" || it.Label == was.Label) }
	}
	d.all = items
	d.filter()
	if i := slices.IndexFunc(d.items, same); i >= 0 {
		d.selected = i
	}
	d.move(0)
}

// Select puts the selection on the item with an ID, if there is one.
func (d *Dialog) Select(id string) {
	if i := slices.IndexFunc(d.items, func(it Item) bool { return it.ID == id }); i >= 0 {
		d.selected = i
	}
}

// Focus puts the cursor in a field.
func (d *Dialog) Focus(field int) { d.focus, d.paged = field, false }

// Fail shows why a choice did not work, and takes input again.
func (d *Dialog) Fail(why string) { d.Busy, d.Note = "", Para{Text: why, Tone: theme.Bad} }

// choices returns what can be done now, the selected item's first.
func (d *Dialog) choices() []Choice {
	if d.selected >= len(d.items) {
		return d.Choices
	}
	own := d.items[d.selected].Choices
	return slices.Concat(own, slices.DeleteFunc(slices.Clone(d.Choices), func(c Choice) bool {
		return slices.ContainsFunc(own, func(o Choice) bool { return o.Key == c.Key })
	}))
}

// Takes reports whether a key is one of the dialog's choices now.
func (d *Dialog) Takes(k term.Key) bool {
	return slices.ContainsFunc(d.choices(), func(c Choice) bool { return c.Key == k })
}

// searching reports whether the list changes with each key.
func (d *Dialog) searching() bool { return d.Filter || d.Edited != nil }

// Unmatched returns the text of a filter that spills, if no item matches it.
func (d *Dialog) Unmatched() string {
	if !d.Spills || len(d.items) > 0 {
		return ""
	}
	return d.Fields[0].Text()
}
