package thread

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// sideBySide is the least width that shows a thread beside its chat.
const sideBySide = 84

// View draws exactly height lines, and says how many lie above [Pane.Timeline].
func (p *Pane) View(chat client.Chat, width, height int) (lines []string, timelineTop int) {
	p.chatWidth = 0
	if p.open == nil {
		return p.Model.View(chat, width, height)
	}
	if width < sideBySide {
		return p.column(chat, width, height), 1
	}
	p.chatWidth = width / 2
	lines, p.chatTop = p.Model.View(chat, p.chatWidth, height)
	divider := p.ui.Theme.Rule.Render("│")
	for y, line := range p.column(chat, width-p.chatWidth-1, height) {
		lines[y] = cells.Fit(lines[y], p.chatWidth) + divider + line
	}
	return lines, 1
}

// TimelineAt returns the timeline in a column of the pane.
func (p *Pane) TimelineAt(x int) *timeline.Timeline {
	if x < p.chatWidth {
		return p.Model.Timeline()
	}
	return p.Timeline()
}

// Click selects the message at a point. One in the chat beside a thread is selected there, and the thread closes.
func (p *Pane) Click(x, y, timelineTop int) tea.Cmd {
	if x >= p.chatWidth {
		p.Timeline().SelectAt(y - timelineTop)
		return nil
	}
	p.Model.Timeline().SelectAt(y - p.chatTop)
	if p.Model.Timeline().Selected() == nil {
		return nil
	}
	return p.Close()
}

func (p *Pane) column(chat client.Chat, width, height int) []string {
	th, t := p.ui.Theme, p.open
	title := "Thread"
	if p.chatWidth == 0 {
		title += " in " + words.ChatName(chat)
	}
	count := words.Replies(len(t.messages) - 1)
	switch {
	case !t.timeline.Loaded():
		count = ""
	case len(t.messages) == 0:
		count = "deleted"
	case t.messages[0].ID != t.root:
		count = words.Replies(len(t.messages)) + " to a message that is not here"
	}
	right := th.Dim.Render(p.ui.Env.Shortcut("menu") + " closes")
	header := th.Selected.Under(cells.Spread(" "+th.Strong.Render(title)+"  "+th.Dim.Render(count), right, width-1) + " ")
	return slices.Concat([]string{header}, t.timeline.Lines(p.Look(width), height-1))
}
