package tui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/term"
)

const (
	minWidth, minHeight = 30, 8
	twoPanes            = 80 // the least width that shows the list beside the chat
	listTop             = 2  // rows above the chat list
)

// shade turns a picture into a grey patch while it lies behind a dialog.
var shade = strings.NewReplacer("▀", "░", "▄", "░")

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// listWidth is 0 while the list is out of view.
func (m *model) listWidth() int {
	switch {
	case m.width >= twoPanes:
		return min(m.width/4+5, 36)
	case m.cursor != "":
		return m.width
	}
	return 0
}

// chatWidth is 0 while the chat is out of view.
func (m *model) chatWidth() int {
	if m.width >= twoPanes {
		return m.width - m.listWidth() - 1
	}
	return m.width - m.listWidth()
}

// Frame draws the screen.
func (m *model) Frame() term.Frame {
	f := term.Frame{Lines: make([]string, m.height), Title: "Godwit", Mouse: m.settings.Mouse}
	if n := m.list.Unread + m.list.Incoming; n > 0 {
		f.Title = fmt.Sprintf("(%d) Godwit", n)
	}
	d := m.top()
	switch {
	case m.tooSmall():
		notice := cells.Wrap(fmt.Sprintf("Window too small: needs %d×%d", minWidth, minHeight), m.width)
		copy(f.Lines[max(m.height-len(notice), 0)/2:], notice)
	case m.client == nil:
		f.Cursor = m.drawWelcome(f.Lines)
	case !m.loaded && m.open == "":
	case d == nil:
		f.Cursor = m.drawPanes(f.Lines)
	default:
		m.drawPanes(f.Lines)
		above := f.Lines[:m.height-1]
		for y, line := range above {
			above[y] = m.theme.Rule.Render(shade.Replace(ansi.Strip(line)))
		}
		if d.Bare {
			above, f.Mouse, f.FlowAt = f.Lines, false, m.width
		}
		f.Cursor = d.Draw(m.theme, above, m.width)
	}
	return f
}

func (m *model) drawPanes(lines []string) (cursor *term.Point) {
	if m.listWidth() > 0 {
		copy(lines, m.listPane())
	}
	if width := m.chatWidth(); width > 0 {
		pane, divider := m.chatPane(), ""
		if width < m.width {
			divider = m.theme.Rule.Render("│")
		}
		for y, line := range pane.lines {
			lines[y] += divider + line
		}
		if m.cursor == "" && m.selected() == nil {
			cursor = &term.Point{X: m.width - width + pane.cursor.X, Y: pane.cursor.Y}
		}
	}
	lines[m.height-1] = m.statusLine()
	return cursor
}

func (m *model) listPane() []string {
	th, width := m.theme, m.listWidth()
	lines := []string{
		cells.Fit(" "+th.Title.Render("godwit")+"  "+th.Dim.Render(inert.Line(m.account.Name)), width-1) + " ",
		cells.Blank(width),
	}
	var nag []string
	if m.phraseUnsaved() && m.height >= 16 {
		nag = []string{
			cells.Fit(" "+th.Dim.Render("Recovery phrase unsaved"), width),
			cells.Fit(" "+th.Dim.Render("Type ")+th.Text.Render(m.shortcut("phrase")), width),
			cells.Blank(width),
		}
	}
	look := chatlist.Look{
		Theme: th, Width: width, Height: m.height - 1 - listTop - len(nag), Now: m.when(),
		Open: m.open, Cursor: m.open, Reveal: m.reveal,
	}
	if m.cursor != "" {
		look.Cursor, look.Focused = m.cursor, true
	}
	return append(append(lines, m.list.Lines(look)...), nag...)
}

// hints joins as many hints as fit, from the first on.
func hints(width int, all ...string) string {
	for n := len(all); n > 0; n-- {
		if line := strings.Join(all[:n], "   "); cells.Width(line) <= width {
			return line
		}
	}
	return ""
}
