package timeline

import (
	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Look is what the layout depends on besides the messages and the height.
type Look struct {
	Theme *theme.Theme
	Width int
	Today words.Now // midnight, in the reader's zone

	Compact bool // the time and the name stand before the text, not above it
	Names   *theme.Names
	Calls   *Calls
}

// view is the last layout.
type view struct {
	Look
	height      int
	fresh       bool
	lines       []string
	ids         []string // the message on each line
	start       position
	first, last int // the entries in view
	whole       int // how many entries end above the bottom edge
}

// Following reports whether the view keeps to the newest message.
func (t *Timeline) Following() bool { return t.top.id == "" }

// Follow goes to the newest message.
func (t *Timeline) Follow() {
	t.top, t.selected, t.unseen, t.view.fresh = position{}, "", false, false
}

// ClearNewLine removes the line above what was new.
func (t *Timeline) ClearNewLine() { t.firstNew, t.unseen, t.view.fresh = "", false, false }

// Lines lays the pane out: exactly height lines, none wider than look.Width.
func (t *Timeline) Lines(look Look, height int) []string {
	if t.view.Look != look {
		t.forgetBodies()
	}
	if !t.view.fresh || t.view.height != height {
		t.view = view{Look: look, height: height}
		t.layOut()
	}
	return t.view.lines
}

func (t *Timeline) forgetBodies() {
	for _, e := range t.entries {
		e.body = nil
	}
	t.view.fresh = false
}

func (t *Timeline) layOut() {
	v := &t.view
	v.fresh = true
	if len(t.entries) > 0 {
		i, row := t.settle()
		v.first, v.whole, v.start = i, i, position{t.entries[i].ID, row}
		for ; i < len(t.entries) && len(v.lines) < v.height; i, row = i+1, 0 {
			block, lead := t.block(i)
			for ; row < len(block) && len(v.lines) < v.height; row++ {
				id := t.entries[i].ID
				if row < lead {
					id = ""
				}
				v.lines, v.ids = append(v.lines, block[row]), append(v.ids, id)
			}
			v.last = i
			if row == len(block) {
				v.whole = i + 1
			}
		}
	}
	// A short chat sits next to the composer.
	spare := make([]string, v.height-len(v.lines))
	v.lines, v.ids = append(spare[:len(spare):len(spare)], v.lines...), append(spare[:len(spare):len(spare)], v.ids...)
}

// settle returns the first row in view. A view that has reached the end follows
// the newest again; one that would carry unseen messages off the top stops.
func (t *Timeline) settle() (i, row int) {
	endI, endRow := t.walk(len(t.entries), 0, -t.view.height)
	i, row = t.index(t.top.id), t.top.row
	if i < 0 && t.unseen {
		i, row = t.index(t.firstNew), 0
	}
	if i >= 0 {
		row = min(row, t.rows(i)-1)
		if t.entries[i].ID == t.target { // with some of what led up to it
			i, row = t.walk(i, 0, -t.view.height/3)
		}
	}
	t.target = ""
	if i < 0 || i > endI || i == endI && row >= endRow {
		if i < 0 || !t.newer {
			t.top = position{}
			return endI, endRow
		}
		i, row = endI, endRow
	}
	t.top = position{t.entries[i].ID, row}
	return i, row
}

func (t *Timeline) rows(i int) int {
	block, _ := t.block(i)
	return len(block)
}

// walk returns the row that lies by rows from another, stopping at either end.
func (t *Timeline) walk(i, row, by int) (int, int) {
	for row += by; row < 0 && i > 0; row += t.rows(i) {
		i--
	}
	for ; i < len(t.entries)-1 && row >= t.rows(i); i++ {
		row -= t.rows(i)
	}
	return min(i, len(t.entries)-1), max(row, 0)
}

// ready brings the layout up to date, and reports whether there is anything in it.
func (t *Timeline) ready() bool {
	if t.view.Theme == nil {
		return false
	}
	t.Lines(t.view.Look, t.view.height)
	return len(t.entries) > 0
}

// Scroll moves the view by rows, upwards if negative.
func (t *Timeline) Scroll(rows int) {
	t.wentUp = rows < 0
	if t.ready() {
		t.moveTo(t.walk(t.view.first, t.view.start.row, rows))
	}
}

// ScrollPages is [Timeline.Scroll] by the height of the view, less some overlap.
func (t *Timeline) ScrollPages(pages int) { t.Scroll(pages * max(t.view.height-2, 1)) }

func (t *Timeline) moveTo(i, row int) { t.top, t.view.fresh = position{t.entries[i].ID, row}, false }

// Selected returns the selected message, or nil.
func (t *Timeline) Selected() *client.Message {
	if t.selected == "" {
		return nil
	}
	if i := t.index(t.selected); i >= 0 {
		return &t.entries[i].Message
	}
	return nil
}

// Links returns the web links in the selected message.
func (t *Timeline) Links() []string {
	if i := t.index(t.selected); i >= 0 {
		return links.In(t.entries[i].body)
	}
	return nil
}

// Deselect ends the selection.
func (t *Timeline) Deselect() {
	if t.selected != "" {
		t.selected, t.view.fresh = "", false
	}
}

// SelectAt selects the message on a line of the view, if there is one.
func (t *Timeline) SelectAt(y int) {
	if t.ready() && y >= 0 && y < len(t.view.ids) {
		t.selected, t.view.fresh = t.view.ids[y], false
	}
}

// Select moves the selection by one message, and the view with it. It starts at
// the lowest message in view, and ends on passing the newest.
func (t *Timeline) Select(step int) {
	t.wentUp = step < 0 && t.selected != ""
	if !t.ready() {
		return
	}
	i := t.index(t.selected)
	if i < t.view.first || i > t.view.last {
		i, step = t.view.last, 0
	}
	if i+step >= len(t.entries) && !t.newer {
		t.Follow()
		return
	}
	i = max(min(i+step, len(t.entries)-1), 0)
	t.selected, t.view.fresh = t.entries[i].ID, false
	switch {
	case i <= t.view.first:
		t.moveTo(i, 0)
	case i >= t.view.whole:
		t.moveTo(t.walk(i, min(t.rows(i), t.view.height), -t.view.height))
	}
}

// rule draws a line across the pane with a label in its middle.
func rule(line, text theme.Style, label string, width int) string {
	label = " " + cells.Clip(label, width-4) + " "
	rest := width - cells.Width(label)
	return line.Render(cells.Repeat("─", rest/2)) + text.Render(label) + line.Render(cells.Repeat("─", rest-rest/2))
}
