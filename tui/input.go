package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/term"
)

const wheelRows = 3

// input routes a key, a paste or the mouse to whatever has the focus.
func (m *model) input(msg tea.Msg) tea.Cmd {
	k, _ := msg.(term.Key)
	if a := m.keys.Bound(k, action.Everywhere); a != nil {
		return m.run(a, "")
	}
	if m.env.Client != nil && !m.loaded {
		m.early = append(m.early, msg)
		return nil
	}
	if m.tooSmall() {
		return nil
	}
	if d := m.ui.Dialogs.Top(); d != nil {
		return m.dialogInput(d, msg)
	}
	m.ui.Dialogs.Toast = dialog.Para{}
	switch msg := msg.(type) {
	case term.Key:
		return m.key(msg)
	case term.Paste:
		m.vim.normal = false
		m.focusComposer()
		return m.composer.Pasted(msg)
	case term.Click:
		return m.click(term.Point(msg))
	case term.Wheel:
		if msg.X < m.listWidth() {
			m.ui.Chats.Scroll(msg.Step)
			m.reveal = false
		} else {
			m.pane.TimelineAt(msg.X - (m.width - m.chatWidth())).Scroll(msg.Step * wheelRows)
		}
	}
	return nil
}

func (m *model) dialogInput(d *dialog.Dialog, msg tea.Msg) tea.Cmd {
	k, _ := msg.(term.Key)
	dialogs, welcoming := &m.ui.Dialogs, m.env.Client == nil
	switch a := m.keys.Bound(k, action.InPanes); {
	case k == "esc" && !d.Pinned && (!welcoming || d.Busy == ""): // an account half made is waited for
		dialogs.Close(d)
		if d.Dismissed != nil && d.Busy == "" {
			return d.Dismissed()
		}
		return nil
	case a != nil && !welcoming && dialogs.Disposable() && !d.Takes(k) && k != "pgup" && k != "pgdown":
		dialogs.CloseAll()
		return m.run(a, m.keys.Argument(a, k))
	}
	return d.Update(msg)
}

func (m *model) key(k term.Key) tea.Cmd {
	if a := m.keys.Bound(k, action.InPanes); a != nil {
		return m.run(a, m.keys.Argument(a, k))
	}
	if cmd, ok := m.vim.key(k); ok {
		return cmd
	}
	if m.cursor != "" {
		if cmd, ok := m.listKey(k); ok {
			return cmd
		}
	} else if m.selected() != nil {
		if cmd, ok := m.messageKey(k); ok {
			return cmd
		}
	}
	m.focusComposer()
	if a := m.keys.Bound(k, action.InComposer); a != nil {
		return m.run(a, "")
	}
	return m.composer.Edited(m.composer.Key(k))
}

func (m *model) focusComposer() {
	m.cursor = ""
	m.pane.Timeline().Deselect()
}

func (m *model) listKey(k term.Key) (cmd tea.Cmd, handled bool) {
	list := &m.ui.Chats
	switch k {
	case "up":
		return m.mark(list.Step(m.cursor, -1)), true
	case "down":
		return m.mark(list.Step(m.cursor, 1)), true
	case "home":
		return m.mark(list.Step("", 0)), true
	case "end":
		return m.mark(list.Step("", len(list.Chats))), true
	case "enter", "right":
		return m.choose(m.cursor), true
	case "tab", "shift+tab", "esc":
		m.cursor = ""
		return nil, true
	}
	return nil, false
}

// mark moves the list's cursor, and shows that chat beside it.
func (m *model) mark(id string) tea.Cmd {
	m.cursor = id
	if id == chatlist.Requests {
		return nil
	}
	return m.show(id)
}

// choose opens a row of the list.
func (m *model) choose(id string) tea.Cmd {
	switch id {
	case "":
		return nil
	case chatlist.Requests:
		m.cursor = ""
		return m.runNamed("requests", "")
	}
	return m.goTo(id)
}

func (m *model) messageKey(k term.Key) (cmd tea.Cmd, handled bool) {
	switch a := m.keys.Bound(k, action.OnSelection); {
	case a != nil:
		return m.run(a, ""), true
	case k == "up":
		m.pane.Timeline().Select(-1)
	case k == "down":
		m.pane.Timeline().Select(1)
	case k == "enter":
		return m.keys.ShowMessageMenu(), true
	case k == "esc", k == "tab":
		m.pane.Timeline().Deselect()
	default:
		return nil, false
	}
	return nil, true
}

// scroll turns the page of whichever pane has the focus.
func (m *model) scroll(pages int) tea.Cmd {
	if m.cursor != "" {
		return m.mark(m.ui.Chats.Step(m.cursor, pages*max(m.height/2-2, 1)))
	}
	m.pane.Timeline().ScrollPages(pages)
	return nil
}

func (m *model) click(at term.Point) tea.Cmd {
	switch {
	case at.Y == m.height-1:
		return m.keys.ShowMenu()
	case at.X < m.listWidth():
		return m.choose(m.ui.Chats.At(at.Y - listTop))
	}
	m.focusComposer()
	column := m.chatColumn()
	if at.Y < len(column.lines) {
		if address := links.At(column.lines[at.Y], at.X-(m.width-m.chatWidth())); address != "" {
			return m.present.Start(messages.Addresses(address))
		}
	}
	return m.pane.Click(at.X-(m.width-m.chatWidth()), at.Y, column.timelineTop)
}
