package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/search"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// presenter is the screen's part in an action that is more than a flow of pages.
type presenter struct {
	run func(action.Target) tea.Cmd // nil leaves it to the action's own flow
	// when narrows the action's own condition by what is on the screen.
	when func() bool
}

func (m *model) newPresenters() map[string]presenter {
	do := func(run func() tea.Cmd) presenter {
		return presenter{run: func(action.Target) tea.Cmd { return run() }}
	}
	send := func(cmd tea.Cmd) presenter { return do(func() tea.Cmd { return cmd }) }
	withArg := func(run func(string) tea.Cmd) presenter {
		return presenter{run: func(t action.Target) tea.Cmd { return run(t.Arg) }}
	}
	onMessage := func(run func(client.Message) tea.Cmd) presenter {
		return presenter{run: func(t action.Target) tea.Cmd {
			m.focusComposer()
			return run(*t.Message)
		}}
	}
	message := func(account string) tea.Cmd { return m.present.Start(m.table.People.Message(account)) }
	return map[string]presenter{
		"send":     do(m.submit),
		"new-line": do(func() tea.Cmd { return m.composer.Edited(m.composer.Replace(0, "\n")) }),
		"complete": do(m.tab),
		"menu":     do(m.escape),
		"select": {when: m.composer.Empty, run: func(action.Target) tea.Cmd {
			m.pane.Timeline().Select(-1)
			return nil
		}},
		"newest": {when: func() bool { return !m.pane.Timeline().Following() }, run: func(action.Target) tea.Cmd {
			m.pane.Timeline().Follow()
			return nil
		}},
		"attach": {when: func() bool { return !m.composer.Editing() }, run: withArg(m.composer.Attach).run},
		"editor": do(func() tea.Cmd {
			m.focusComposer()
			return m.composer.OpenEditor()
		}),
		"go":          withArg(func(query string) tea.Cmd { return m.keys.ShowPalette(query, m.goTo, message) }),
		"search":      withArg(func(text string) tea.Cmd { return search.Show(m.ui, text, m.table.Rooms.Group.Members, m.jumpTo) }),
		"next":        do(m.nextUnread),
		"scroll-up":   do(func() tea.Cmd { return m.scroll(-1) }),
		"scroll-down": do(func() tea.Cmd { return m.scroll(1) }),
		"preferences": {run: m.showPreferences},
		"help":        do(m.keys.ShowHelp),
		"redraw":      send(term.Redraw),
		"suspend": {run: func(action.Target) tea.Cmd {
			m.alerts.Suspended = true
			return term.Suspend
		}},
		"quit":   send(tea.Quit),
		"thread": {when: func() bool { return !m.pane.InThread() }, run: onMessage(m.pane.Open).run},
		"reply":  onMessage(m.composer.Reply),
		"edit":   onMessage(m.composer.Edit),
		"retry": {run: func(t action.Target) tea.Cmd {
			m.pane.Timeline().Follow()
			return m.present.Start(m.table.Find("retry").Start(t))
		}},
		"open": {
			when: func() bool {
				return len(m.pane.Timeline().Links()) > 0 || !m.selected().Mine && action.IsLink(m.selected().Text)
			},
			run: func(t action.Target) tea.Cmd {
				addresses := m.pane.Timeline().Links()
				m.focusComposer()
				return m.present.Start(messages.OpenLink(t.Message.Text, addresses))
			},
		},
	}
}

func (m *model) target(a *action.Action, arg string) action.Target {
	t := action.Target{Arg: arg, Chat: m.ui.Chat()}
	if a.On == action.OnMessage && m.selected() != nil {
		t.Message = new(*m.selected())
	}
	return t
}

func (m *model) offered(a *action.Action) bool {
	when := m.presenters[a.Name].when
	return a.Available(m.target(a, "")) && (when == nil || when())
}

func (m *model) run(a *action.Action, arg string) tea.Cmd {
	t := m.target(a, arg)
	m.typing.acted = t.Message != nil
	m.vim.started(a)
	if run := m.presenters[a.Name].run; run != nil {
		return run(t)
	}
	step := a.Start(t)
	if page, ok := step.(*action.Page); t.Message != nil && (!ok || !page.View) { // looking at a message keeps it selected
		m.focusComposer()
	}
	return m.present.Start(step)
}

func (m *model) runNamed(name, arg string) tea.Cmd {
	if name == editSettingsStep {
		return m.editSettings()
	}
	return m.run(m.table.Find(name), arg)
}

func (m *model) submit() tea.Cmd {
	cmd, sent := m.composer.Submit()
	if sent {
		m.navigator.keptUnread = ""
		m.pane.Timeline().Follow()
		m.pane.Timeline().ClearNewLine()
	}
	return cmd
}

// tab completes, or with nothing typed goes to the chat list.
func (m *model) tab() tea.Cmd {
	if !m.composer.Empty() {
		return m.composer.Complete()
	}
	m.cursor, m.reveal = m.ui.Open, true
	return nil
}

// escape closes the innermost thing that is open, or else opens the menu.
func (m *model) escape() tea.Cmd {
	if cmd, ok := m.composer.Cancel(); ok {
		return cmd
	}
	if m.pane.InThread() {
		return m.pane.Close()
	}
	return m.keys.ShowMenu()
}

func (m *model) nextUnread() tea.Cmd {
	if id := m.ui.Chats.NextUnread(m.ui.Open); id != "" {
		return m.goTo(id)
	}
	m.ui.Dialogs.Tell(theme.Dim, "No other chat has unread messages.")
	return nil
}

// jumpTo shows a message in its place, selected.
func (m *model) jumpTo(message client.Message) tea.Cmd {
	cmd := tea.Batch(m.pane.Close(), m.goTo(message.Chat))
	m.pane.JumpTo(message.ID)
	return cmd
}
