package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/theme"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/statusline"
	"github.com/godwit-im/godwit/tui/internal/term"
)

const (
	minWidth, minHeight = 30, 8
	twoPanes            = 80 // the least width that shows the list beside the chat
	listTop             = 2  // rows above the chat list
)

// shade turns a picture into a grey patch while it lies behind a dialog.
var shade = strings.NewReplacer("▀", "░", "▄", "░")

var logo = []string{
	"          ╷       •  ╷ ",
	"╭─╮ ╭─╮ ╭─┤ ╷ ╷ ╷ ╷ ╶┼╴",
	"╰─┤ ╰─╯ ╰─╯ ╰─┴─╯ ╵  ╰╴",
	"╰─╯                    ",
}

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// listWidth is 0 while the list is out of view.
func (m *model) listWidth() int {
	switch {
	case !m.env.Settings.ChatList && m.cursor == "":
	case m.width >= twoPanes && m.env.Compact():
		return min(m.width/5+5, 30)
	case m.width >= twoPanes:
		return min(m.width/4+5, 36)
	case m.cursor != "":
		return m.width
	}
	return 0
}

// chatWidth is 0 while the chat is out of view.
func (m *model) chatWidth() int {
	if m.width >= twoPanes && m.listWidth() > 0 {
		return m.width - m.listWidth() - 1
	}
	return m.width - m.listWidth()
}

// Frame draws the screen.
func (m *model) Frame() term.Frame {
	f := term.Frame{Lines: make([]string, m.height), Title: "Godwit", Mouse: m.env.Settings.Mouse}
	if n := m.ui.Chats.Unread + m.ui.Chats.Incoming; n > 0 {
		f.Title = fmt.Sprintf("(%d) Godwit", n)
	}
	d := m.ui.Dialogs.Top()
	switch {
	case m.tooSmall():
		notice := cells.Wrap(fmt.Sprintf("Window too small: needs %d×%d", minWidth, minHeight), m.width)
		copy(f.Lines[max(m.height-len(notice), 0)/2:], notice)
	case m.env.Client == nil:
		f.Cursor = d.Draw(m.ui.Theme, drawLogo(m.ui.Theme, f.Lines, m.width), m.width)
	case !m.loaded && m.ui.Open == "":
	case d == nil:
		f.Cursor = m.drawPanes(f.Lines)
	default:
		m.drawPanes(f.Lines)
		above := f.Lines[:m.height-1]
		for y, line := range above {
			above[y] = m.ui.Theme.Rule.Render(shade.Replace(ansi.Strip(line)))
		}
		if d.Bare {
			above, f.Mouse, f.FlowAt = f.Lines, false, m.width
		}
		f.Cursor = d.Draw(m.ui.Theme, above, m.width)
	}
	return f
}

// drawLogo returns the lines that are left for the welcome.
func drawLogo(th *theme.Theme, lines []string, width int) []string {
	const roomy = 24
	if len(lines) < roomy {
		return lines
	}
	lines = lines[(len(lines)-roomy)/2:][:roomy]
	for y, line := range logo {
		lines[1+y] = cells.Center(th.Title.Render(line), width)
	}
	return lines[1+len(logo):]
}

func (m *model) writing() bool { return !m.vim.normal && m.cursor == "" && m.selected() == nil }

func (m *model) drawPanes(lines []string) (cursor *term.Point) {
	if m.listWidth() > 0 {
		copy(lines, m.listColumn())
	}
	if width := m.chatWidth(); width > 0 {
		column, divider := m.chatColumn(), ""
		if width < m.width {
			divider = m.ui.Theme.Rule.Render("│")
		}
		for y, line := range column.lines {
			lines[y] += divider + line
		}
		if m.writing() {
			cursor = &term.Point{X: m.width - width + column.cursor.X, Y: column.cursor.Y}
		}
	}
	lines[m.height-1] = m.statusLine()
	return cursor
}

func (m *model) listColumn() []string {
	th, width := m.ui.Theme, m.listWidth()
	title := cells.Fit(" "+th.Title.Render("godwit")+"  "+th.Dim.Render(inert.Line(m.env.Account.Name)), width-1) + " "
	var reminder []string
	if m.table.Account.PhraseUnsaved() && m.height >= 16 {
		reminder = []string{
			cells.Fit(" "+th.Dim.Render("Recovery phrase unsaved"), width),
			cells.Fit(" "+th.Dim.Render("Type ")+th.Text.Render(m.keys.Shortcut("phrase")), width),
			cells.Blank(width),
		}
		if m.env.Compact() {
			reminder = []string{cells.Fit(" "+th.Dim.Render("Save your ")+th.Text.Render(m.keys.Shortcut("phrase")), width)}
		}
	}
	look := chatlist.Look{
		Theme: th, Width: width, Height: m.height - 1 - listTop - len(reminder), Now: m.env.Now(),
		Open: m.ui.Open, Cursor: cmp.Or(m.cursor, m.ui.Open), Focused: m.cursor != "", Reveal: m.reveal, Compact: m.env.Compact(),
	}
	lines := m.ui.Chats.Lines(look)
	above := cells.Fit(" "+m.ui.Chats.Above().Label(th, "↑ "), width)
	return slices.Concat([]string{title, above}, lines, reminder)
}

// column is the open chat, drawn.
type column struct {
	lines       []string
	cursor      term.Point
	timelineTop int
}

// chatColumn stacks the chat pane, the tray and the composer. In a low window the tray gives way.
func (m *model) chatColumn() column {
	chat, width, height := m.ui.Chat(), m.chatWidth(), m.height-1
	edge := m.ui.Theme.Rule
	if m.writing() {
		edge = m.ui.Theme.Accent
	}
	box, cursor := m.composer.Box(chat, edge, width, max(min(m.height/4, 10), 1))
	tray := m.composer.Tray(width)
	tray = tray[:min(len(tray), height-len(box)-2)]
	pane, timelineTop := m.pane.View(chat, width, height-len(box)-len(tray))
	box[0] = m.composer.Top(chat, edge, width, m.pane.Timeline().Following()) // only now is it settled whether the view follows
	cursor.Y += height - len(box)
	return column{slices.Concat(pane, tray, box), cursor, timelineTop}
}

// statusLine names the keys that matter where the focus is.
func (m *model) statusLine() string {
	chat, line := m.ui.Chat(), statusline.Line{UI: m.ui, Width: m.width}
	unread := m.ui.Chats.Unread - chatlist.Unmuted(chat)
	if m.listWidth() == 0 && unread > 0 {
		line.Unread = m.ui.Chats.Elsewhere(m.ui.Open)
	}
	add := func(key, label string) { line.Hints = append(line.Hints, dialog.Hint(m.ui.Theme, key, label)) }
	switch {
	case m.ui.Dialogs.Top() != nil:
	case m.cursor != "":
		add("Enter", "open")
		add("↑↓", "choose")
		add("Tab", "back")
	case m.selected() != nil:
		line.Brief = true
		add("Enter", "actions")
		for _, e := range m.keys.OnSelection() {
			add(e.Key(), strings.ToLower(e.Title))
		}
		add("Esc", "back")
	default:
		add(m.keys.Shortcut("menu"), "menu")
		if m.listWidth() == 0 && m.composer.Empty() {
			add(m.keys.Shortcut("complete"), "chats")
		}
		if unread > 0 {
			add(m.keys.Shortcut("next"), "next unread")
		}
		add(m.keys.Shortcut("go"), "go to")
		if m.composer.Empty() && chat.Last != nil {
			add(m.keys.Shortcut("select"), "select")
		}
		add(m.keys.Shortcut("help"), "help")
	}
	m.vim.describe(&line)
	return line.String()
}
