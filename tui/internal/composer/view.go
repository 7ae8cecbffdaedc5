package composer

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Tray is what sits on the composer: an outcome, completions, or what is being answered.
func (m *Model) Tray(width int) (lines []string) {
	th, toast := m.ui.Theme, m.ui.Dialogs.Toast
	if toast.Text != "" {
		for _, line := range cells.Wrap(inert.Line(toast.Text), width-2) {
			lines = append(lines, " "+th.In(toast.Tone).Render(line))
		}
	}
	lines = append(lines, m.candidateLines(width)...)
	hint := dialog.Hint(th, m.keys.Shortcut("menu"), "cancel") // beside whatever that key would cancel first
	pending := func(about string) {
		lines, hint = append(lines, " "+cells.Spread(th.Accent.Render("┃ ")+th.Dim.Render(inert.Line(about)), hint, width-2)), ""
	}
	if m.editing != nil {
		pending("Editing a message")
		return lines
	}
	if staged := m.staged[m.ui.Open]; len(staged) > 0 {
		pending("With " + fileNames(staged))
	}
	if m.replyTo != "" {
		pending("Replying to " + m.quote)
	}
	return lines
}

func (m *Model) candidateLines(width int) (lines []string) {
	const maxCandidates = 6
	th, found, at := m.ui.Theme, m.candidates(), 0
	if m.cycle != nil {
		at = m.cycle.at
	}
	top := cells.Window(0, at, at, len(found), maxCandidates)
	for i := top; i < min(top+maxCandidates, len(found)); i++ {
		line := th.Text.Render(found[i].label)
		if found[i].about != "" {
			line = cells.Fit(line, 20) + th.Dim.Render(found[i].about)
		}
		if i == at {
			lines = append(lines, th.Selected.Under("  "+cells.Spread(line, th.Dim.Render("Tab"), width-4)+"  "))
		} else {
			lines = append(lines, "  "+cells.Fit(line, width-4)+"  ")
		}
	}
	return lines
}

func fileNames(staged []messages.File) string {
	var names []string
	for _, file := range staged {
		about := words.Size(file.Size)
		if file.Original {
			about += ", original"
		}
		names = append(names, filepath.Base(file.Path)+" ("+about+")")
	}
	return strings.Join(names, ", ")
}

// Box draws the composer with up to height rows of text. Its first line is left for [Model.Top].
func (m *Model) Box(chat client.Chat, edge theme.Style, width, height int) ([]string, term.Point) {
	rows, cursor := m.View(width-4, height)
	style := m.ui.Theme.Text
	if m.Empty() {
		style, rows = m.ui.Theme.Dim, []string{placeholder(chat)}
		if m.table.Messages.Thread != "" && chat.Can.Has(client.CanSend) {
			rows[0] = "Reply in the thread"
		}
	}
	box, side := []string{""}, edge.Render("│")
	cursor = term.Point{X: cursor.X + 2, Y: cursor.Y + 1}
	if m.ui.Env.Compact() {
		prompt := edge.Render("› ")
		for _, row := range rows {
			box, prompt = append(box, prompt+cells.Fit(style.Render(row), width-2)), "  "
		}
		return box, cursor
	}
	for _, row := range rows {
		box = append(box, side+" "+cells.Fit(style.Render(row), width-4)+" "+side)
	}
	box = append(box, edge.Render("╰"+cells.Repeat("─", width-2)+"╯"))
	return box, cursor
}

// Top is the upper border, which carries what must not be missed while writing.
func (m *Model) Top(chat client.Chat, edge theme.Style, width int, following bool) string {
	th := m.ui.Theme
	var left, right string
	if words.Public(chat) && chat.Can.Has(client.CanSend) {
		left = th.Warn.Render(" public ")
	}
	if m.table.Messages.Thread != "" {
		left += th.Accent.Render(" thread ")
	}
	if !following {
		right = th.Dim.Render(" ↓ " + m.keys.Shortcut("newest") + " for the newest ")
		if chat.Unread > 0 {
			right = th.Badge.Render(fmt.Sprintf(" ↓ %d new below ", chat.Unread))
		}
		right = cells.Clip(right, width-4-cells.Width(left))
	}
	start, end := "╭─", "─╮"
	if m.ui.Env.Compact() {
		start, end = "──", "──"
	}
	return edge.Render(start) + left + edge.Render(cells.Repeat("─", width-4-cells.Width(left+right))) + right + edge.Render(end)
}

func placeholder(chat client.Chat) string {
	switch {
	case chat.Listening:
		return "Only administrators post here; you can react"
	case !chat.Can.Has(client.CanSend):
		return "Read only; /commands still work"
	case chat.Self:
		return "Write a note"
	case words.Public(chat):
		return "Post to " + words.ChatName(chat) + ", for anyone to read"
	}
	return "Message " + words.ChatName(chat)
}
