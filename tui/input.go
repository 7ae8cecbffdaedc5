package tui

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/term"
)

const wheelRows = 3

// input routes a key, a paste or the mouse to whatever has the focus.
func (m *model) input(msg tea.Msg) tea.Cmd {
	k, _ := msg.(term.Key)
	if a := m.bound(k, always); a != nil {
		return a.run(m, "")
	}
	if m.client != nil && !m.loaded {
		m.early = append(m.early, msg)
		return nil
	}
	if m.tooSmall() {
		return nil
	}
	if d := m.top(); d != nil {
		return m.dialogInput(d, msg)
	}
	m.toast = dialog.Para{}
	switch msg := msg.(type) {
	case term.Key:
		return m.key(msg)
	case term.Paste:
		m.focusComposer()
		return tea.Batch(m.edited(m.composer.Paste(msg)), m.offerToAttach())
	case term.Click:
		return m.click(term.Point(msg))
	case term.Wheel:
		if msg.X < m.listWidth() {
			m.list.Scroll(msg.Step)
			m.reveal = false
		} else {
			m.timeline().Scroll(msg.Step * wheelRows)
		}
	}
	return nil
}

func (m *model) dialogInput(d *dialog.Dialog, msg tea.Msg) tea.Cmd {
	k, _ := msg.(term.Key)
	switch a := m.bound(k, anywhere); {
	case k == "esc" && !d.Pinned && (m.client != nil || d.Busy == ""): // an account half made is waited for
		if m.close(d); d.Dismissed != nil && d.Busy == "" {
			return d.Dismissed()
		}
		return nil
	case a != nil && m.client != nil && !slices.ContainsFunc(m.dialogs, holds) && !d.Takes(k) && k != "pgup" && k != "pgdown":
		m.dialogs = nil
		return a.run(m, "")
	}
	return d.Update(msg)
}

// holds reports whether something would be lost or left hanging if a dialog just vanished.
func holds(d *dialog.Dialog) bool { return len(d.Fields) > 0 || d.Dismissed != nil }

// bound returns the action that a key starts now, or nil.
func (m *model) bound(k term.Key, s scope) *action {
	for i := range m.actions {
		if a := &m.actions[i]; a.scope == s && key.Matches(k, a.keys) && a.offered(m) {
			return a
		}
	}
	return nil
}

func (m *model) key(k term.Key) tea.Cmd {
	if a := m.bound(k, anywhere); a != nil {
		return a.run(m, "")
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
	if a := m.bound(k, writing); a != nil {
		return a.run(m, "")
	}
	return m.edited(m.composer.Key(k))
}

func (m *model) focusComposer() {
	m.cursor = ""
	m.timeline().Deselect()
}

func (m *model) listKey(k term.Key) (cmd tea.Cmd, handled bool) {
	switch k {
	case "up":
		return m.mark(m.list.Step(m.cursor, -1)), true
	case "down":
		return m.mark(m.list.Step(m.cursor, 1)), true
	case "home":
		return m.mark(m.list.Step("", 0)), true
	case "end":
		return m.mark(m.list.Step("", len(m.list.Chats))), true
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
	if m.cursor = id; id == chatlist.Requests {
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
		return m.showRequests("")
	}
	return m.goTo(id)
}

func (m *model) messageKey(k term.Key) (cmd tea.Cmd, handled bool) {
	switch a := m.bound(k, onMessage); {
	case a != nil:
		return a.run(m, ""), true
	case k == "up":
		m.timeline().Select(-1)
	case k == "down":
		m.timeline().Select(1)
	case k == "enter":
		return m.showMessageMenu(), true
	case k == "esc", k == "tab":
		m.timeline().Deselect()
	default:
		return nil, false
	}
	return nil, true
}

// scroll turns the page of whichever pane has the focus.
func (m *model) scroll(pages int) tea.Cmd {
	if m.cursor != "" {
		return m.mark(m.list.Step(m.cursor, pages*max(m.height/2-2, 1)))
	}
	m.timeline().ScrollPages(pages)
	return nil
}

func (m *model) click(at term.Point) tea.Cmd {
	switch {
	case at.Y == m.height-1:
		return m.showMenu("")
	case at.X < m.listWidth():
		return m.choose(m.list.At(at.Y - listTop))
	}
	m.focusComposer()
	pane := m.chatPane()
	if at.Y < len(pane.lines) {
		if address := links.At(pane.lines[at.Y], at.X-(m.width-m.chatWidth())); address != "" {
			return m.showAddresses(address)
		}
	}
	m.timeline().SelectAt(at.Y - pane.timelineTop)
	return nil
}
