package dialog

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

const (
	maxFiltered = 26 // rows of a list that is narrowed by typing
	maxDetail   = 6  // rows under one item
)

// list draws the items in view, and reports whether more follow.
func (d *Dialog) list(th *theme.Theme, width, height int) (rows []row, more bool) {
	if len(d.items) == 0 {
		d.listTop = 0
		if d.Empty == "" {
			return nil, false
		}
		rows = paragraph(th, Para{Text: d.Empty, Tone: theme.Dim}, 0, width)
		return rows[:min(len(rows), max(height, 0))], false
	}
	if d.searching() {
		height = min(height, maxFiltered)
	}
	// Start at the old top if the selection fits below it, and fill any spare room from above.
	top, end := d.selected, d.selected+1
	rows = d.item(th, top, width)
	extend := func(limit int) {
		for ; top > limit; top-- {
			above := d.item(th, top-1, width)
			if len(above)+len(rows) > height {
				return
			}
			rows = append(above, rows...)
		}
	}
	extend(d.listTop)
	for ; end < len(d.items) && len(rows) < height; end++ {
		rows = append(rows, d.item(th, end, width)...)
	}
	extend(0)
	d.listTop = top
	for top == d.selected && len(rows) > height && len(rows[0].zones) == 0 && (height < 3 || rows[0].text == "") {
		rows = rows[1:] // in little room, the item matters more than what goes above it
	}
	more = end < len(d.items) || len(rows) > height
	if more || top > 0 { // keep one height while scrolling
		rows = append(rows, make([]row, height)...)[:height]
	}
	return rows, more
}

func (d *Dialog) hasHeading(i int) bool {
	return d.items[i].Heading != "" && (i == 0 || d.items[i-1].Heading != d.items[i].Heading)
}

func (d *Dialog) item(th *theme.Theme, i, width int) []row {
	it := d.items[i]
	var rows []row
	if i > 0 && (d.hasHeading(i) || it.Detail != "") {
		rows = append(rows, row{})
	}
	if d.hasHeading(i) {
		rows = append(rows, row{text: th.Dim.Render(inert.Line(it.Heading))})
	}
	label := th.Text
	if i == d.selected || it.Detail != "" {
		label = th.Strong
	}
	right := th.In(it.Tone).Render(cells.Clip(inert.Line(it.Right), width/2))
	if it.Tone == theme.Plain {
		right = th.Dim.Render(cells.Clip(inert.Line(it.Right), width/2))
	}
	lines := []string{cells.Spread(label.Render(inert.Line(it.Label)), right, width-3)}
	if it.Detail != "" {
		detail := cells.Wrap(inert.Text(it.Detail), width-3)
		if len(detail) > maxDetail {
			detail = append(detail[:maxDetail-1], "…")
		}
		for _, line := range detail {
			lines = append(lines, cells.Fit(marked(th, line, it.Marks), width-3))
		}
	}
	click := []zone{{to: width, click: func() tea.Cmd {
		d.selected = i
		if len(it.Choices) == 1 && it.Choices[0].Key == "enter" {
			return it.Choices[0].Run()
		}
		return nil
	}}}
	for _, line := range lines {
		text := "  " + line
		if i == d.selected {
			text = th.Selected.Under(th.Accent.Render("▌") + " " + line + " ")
		}
		rows = append(rows, row{text: text, zones: click})
	}
	return rows
}

// marked dims a line but for the marks in it.
func marked(th *theme.Theme, line string, marks []string) string {
	for _, mark := range marks {
		if before, after, found := strings.Cut(line, mark); found && mark != "" {
			return marked(th, before, marks) + th.Title.Render(mark) + marked(th, after, marks)
		}
	}
	return th.Dim.Render(line)
}
