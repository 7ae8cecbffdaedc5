package timeline

import (
	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// maxNameWidth is the most that the compact layout's column of names takes.
const maxNameWidth = 16

// Indent returns how many cells the time and the name take before a message's text.
func (t *Timeline) Indent() int {
	if !t.view.Compact {
		return 0
	}
	return t.view.clockWidth() + t.nameWidth() + 2
}

func (l Look) clockWidth() int {
	if l.Today.Twelve {
		return len("12:00am")
	}
	return len("12:00")
}

func (t *Timeline) nameWidth() int { return max(min(t.longestName, t.view.Width/5), 1) }

// fitName widens the column of names for a sender. It never narrows, so the text stays where it is.
func (t *Timeline) fitName(e *entry) {
	width := min(cells.Width(words.Sender(e.Name, e.Mine)), maxNameWidth)
	if e.spoken() && width > t.longestName {
		t.longestName = width
		t.forgetBodies()
	}
}

// columns draws the time and the name that start a message's first row.
func (t *Timeline) columns(e *entry) string {
	look, name := t.view.Look, ""
	clock := alignRight(words.Clock(e.SentAt, look.Today), look.clockWidth())
	if e.spoken() {
		name = look.nameStyle(e).Render(shorten(words.Sender(e.Name, e.Mine), t.nameWidth()))
	}
	style := look.Theme.Dim
	if e.Mention {
		style = look.Theme.Mention
	}
	return style.Render(clock) + " " + alignRight(name, t.nameWidth()) + " "
}

func alignRight(text string, width int) string { return cells.Blank(width-cells.Width(text)) + text }

// shorten cuts the middle out of a long name, because namesakes differ at the end.
func shorten(name string, width int) string {
	whole := cells.Width(name)
	if whole <= width {
		return name
	}
	end := ansi.TruncateLeft(name, whole-min(width/2-1, 5), "")
	return cells.Clip(cells.Clip(name, width-cells.Width(end))+end, width)
}
