package dialog

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const usualWidth = 62

// row is a line of a dialog's contents.
type row struct {
	text   string
	cursor int    // 1 + the cursor's column, if it is in this row
	zones  []zone // with y unset
}

// Draw lays the dialog over a screen of the given width, and returns where the
// cursor belongs, if anywhere.
func (d *Dialog) Draw(th *theme.Theme, screen []string, width int) *term.Point {
	if d.Bare {
		return d.drawBare(th, screen, width)
	}
	inner := min(cmp.Or(d.Width, usualWidth), width-4)
	height := len(screen) - 2
	if height >= 20 { // room for a margin outside the border, and one inside it
		height -= 3
	}
	rows, more := d.contents(th, inner, height)
	if len(rows)+3 <= len(screen) {
		rows = append([]row{{}}, rows...)
	}
	x, y := (width-inner-4)/2, (len(screen)-len(rows)-2)/2
	if d.searching() { // stay put while the list shrinks
		y = min(y, max(len(screen)-maxFiltered-7, 2)/2)
	}
	put := func(y int, line string) {
		if x < 4 { // slivers of what lies beneath would only be noise
			screen[y] = cells.Center(line, width)
		} else {
			screen[y] = cells.Overlay(screen[y], " "+line+" ", x-1)
		}
	}
	edge := func(left, label, right string) string {
		return th.Accent.Render(left) + label + th.Accent.Render(cells.Repeat("─", inner+1-cells.Width(label))+right)
	}
	put(y, edge("╭─", th.Title.Render(" "+cells.Clip(inert.Line(d.Title), inner-2)+" "), "╮"))
	side := th.Accent.Render("│")
	for i, r := range rows {
		put(y+1+i, side+" "+cells.Fit(r.text, inner)+" "+side)
	}
	put(y+1+len(rows), edge("╰─", th.Dim.Render(more), "╯"))
	return d.place(rows, x+2, y+1)
}

func (d *Dialog) drawBare(th *theme.Theme, screen []string, width int) *term.Point {
	rows, more := d.contents(th, width, len(screen)-1)
	clear(screen)
	screen[0] = cells.Spread(th.Title.Render(inert.Line(d.Title)), th.Dim.Render(more), width)
	if len(rows)+2 <= len(screen) {
		rows = append([]row{{}}, rows...)
	}
	for i, r := range rows {
		screen[1+i] = cells.Clip(r.text, width)
	}
	return d.place(rows, 0, 1)
}

// place notes where the rows landed on the screen, and finds the cursor.
func (d *Dialog) place(rows []row, x, y int) (cursor *term.Point) {
	d.zones = d.zones[:0]
	for i, r := range rows {
		for _, z := range r.zones {
			d.zones = append(d.zones, zone{y + i, x + z.from, x + z.to, z.click})
		}
		if r.cursor > 0 && d.Busy == "" {
			cursor = &term.Point{X: x + r.cursor - 1, Y: y + i}
		}
	}
	return cursor
}

// contents shares the height out: the footer is always whole if it can be, the
// list keeps a few rows, and the body scrolls. more says what is out of view.
func (d *Dialog) contents(th *theme.Theme, width, height int) (rows []row, more string) {
	foot := d.footer(th, width)
	foot = foot[:min(len(foot), height-2)]
	height -= len(foot)
	if height > 4 {
		foot, height = append([]row{{}}, foot...), height-1
	}
	head := d.head(th, width, height)
	hasList := len(d.items) > 0 || d.Empty != ""
	if hasList && len(head) > 0 && height > 4 {
		head = append(head, row{})
	}
	listRoom := max(height-len(head), min(height/2, 2*len(d.items)))
	list, listMore := d.list(th, width, listRoom)

	room := height - len(list)
	d.page = max(room, listRoom)
	d.bodyTop = max(min(d.bodyTop, len(head)-room), 0)
	for i, r := range head {
		if r.cursor > 0 && !d.paged {
			d.bodyTop = cells.Window(d.bodyTop, i, i, len(head), room)
		}
	}
	end := min(d.bodyTop+room, len(head))
	switch {
	case listMore || end < len(head):
		more = " ↓ more "
	case d.bodyTop > 0 || d.listTop > 0:
		more = " ↑ more "
	}
	return append(append(head[d.bodyTop:end:end], list...), foot...), more
}

// head is the body and the fields.
func (d *Dialog) head(th *theme.Theme, width, height int) []row {
	var rows []row
	if d.Art != nil {
		for _, line := range d.Art(th, width, height) {
			rows = append(rows, row{text: line})
		}
	}
	column := 0
	for _, p := range d.Body {
		if w := cells.Width(inert.Line(p.Label)); w <= width/3 { // a longer label gets a row to itself
			column = max(column, w)
		}
	}
	for _, p := range d.Body {
		rows = append(rows, paragraph(th, p, column, width)...)
	}
	for i, f := range d.Fields {
		if len(rows) > 0 {
			rows = append(rows, row{})
		}
		if f.Label != "" {
			rows = append(rows, row{text: th.Strong.Render(inert.Line(f.Label))})
		}
		rows = append(rows, d.field(th, i, width)...)
	}
	return rows
}

func paragraph(th *theme.Theme, p Para, column, width int) []row {
	var rows []row
	label := th.Dim.Render(inert.Line(p.Label))
	indent := column + 2
	if p.Label == "" {
		indent = 0
	} else if cells.Width(label) > column {
		rows, label = []row{{text: label}}, ""
	}
	for _, line := range cells.Wrap(inert.Text(p.Text), width-indent) {
		rows = append(rows, row{text: cells.Fit(label, indent) + th.In(p.Tone).Render(line)})
		label = ""
	}
	return rows
}

func (d *Dialog) field(th *theme.Theme, i, width int) []row {
	const maxRows = 4
	f, prompt := d.Fields[i], th.Rule.Render("› ")
	if i == d.focus {
		prompt = th.Title.Render("› ")
	}
	height := maxRows
	if d.searching() {
		height = 1
	}
	lines, cursor := f.View(width-2, height)
	rows := make([]row, len(lines))
	for y, line := range lines {
		rows[y].text = prompt + th.Text.Render(line)
		rows[y].zones = []zone{{to: width, click: func() tea.Cmd { d.focus = i; return nil }}}
		if f.Text() == "" {
			rows[y].text = prompt + th.Dim.Render(inert.Line(f.Placeholder))
		}
		prompt = "  "
	}
	if i == d.focus {
		rows[cursor.Y].cursor = 1 + 2 + cursor.X
	}
	return rows
}

// footer is the note and the keys, wrapped between choices.
func (d *Dialog) footer(th *theme.Theme, width int) []row {
	if d.Busy != "" {
		return paragraph(th, Para{Text: "◌ " + d.Busy, Tone: theme.Accent}, 0, width)
	}
	var rows []row
	if d.Note.Text != "" {
		rows = paragraph(th, d.Note, 0, width)
	}
	var line row
	for _, c := range slices.Concat(d.choices(), []Choice{{Key: "esc", Label: cmp.Or(d.Escape, "close")}}) {
		if c.Label == "" || c.Key == "esc" && d.Pinned {
			continue
		}
		if c.Key == "enter" && d.focus+1 < len(d.Fields) {
			c.Label, c.Run = "next", nil
		}
		hint := Hint(th, words.Key(string(c.Key)), inert.Line(c.Label))
		if line.text != "" {
			line.text += "   "
		}
		x := cells.Width(line.text)
		if x > 0 && x+cells.Width(hint) > width {
			rows, line, x = append(rows, line), row{}, 0
		}
		line.text += hint
		if c.Run != nil {
			line.zones = append(line.zones, zone{from: x, to: x + cells.Width(hint), click: c.Run})
		}
	}
	return append(rows, line)
}

// Hint shows a key with what it does.
func Hint(th *theme.Theme, key, label string) string {
	return th.Strong.Render(key) + " " + th.Dim.Render(label)
}
