package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// chosen closes the menu that an action was picked from, and runs it if it still applies.
func (m *model) chosen(a action) func() tea.Cmd {
	return func() tea.Cmd {
		if m.dialogs = nil; !a.offered(m) {
			return nil
		}
		return a.run(m, "")
	}
}

func (m *model) commandItems() (items []dialog.Item) {
	for _, a := range m.commands("") {
		items = append(items, dialog.Item{
			Heading: a.section, Label: a.title, Right: cmp.Or(a.key(), "/"+a.command), Also: a.command + " /" + a.command,
			Choices: dialog.Enter("choose", m.chosen(a)),
		})
	}
	return items
}

// picker opens a list that typing narrows.
func (m *model) picker(title, placeholder, query string, items []dialog.Item) tea.Cmd {
	field := dialog.NewField("", query, maxName)
	field.Placeholder = placeholder
	d := &dialog.Dialog{Title: title, Fields: []*dialog.Field{field}, Filter: true, Empty: "Nothing matches.", Width: 54}
	d.SetItems(items)
	return m.push(d)
}

func (m *model) showMenu(string) tea.Cmd {
	return m.picker("Menu", "Type to narrow, or use the arrows", "", m.commandItems())
}

func (m *model) showPalette(query string) tea.Cmd {
	var items []dialog.Item
	for _, c := range m.list.Chats {
		item := dialog.Item{ID: c.ID, Heading: "Chats", Label: words.ChatName(c), Right: words.Flag(c), Also: words.Flag(c)}
		if c.Unread > 0 {
			item.Right, item.Tone = strconv.Itoa(c.Unread)+" unread", theme.Accent
		}
		item.Choices = dialog.Enter("open", func() tea.Cmd { return m.goTo(item.ID) })
		items = append(items, item)
	}
	return m.picker("Go to", "A chat or an action", query, append(items, m.commandItems()...))
}

func (m *model) nextUnread(string) tea.Cmd {
	if id := m.list.NextUnread(m.open); id != "" {
		return m.goTo(id)
	}
	m.toast = dim("No other chat has unread messages.")
	return nil
}

// messageActions returns what can be done with the selected message.
func (m *model) messageActions() []action {
	return slices.DeleteFunc(slices.Clone(m.actions), func(a action) bool { return a.scope != onMessage || !a.offered(m) })
}

func (m *model) showMessageMenu() tea.Cmd {
	d := &dialog.Dialog{Title: "This message", Width: 36}
	var items []dialog.Item
	for _, a := range m.messageActions() {
		items = append(items, dialog.Item{Label: a.title, Right: a.key(), Choices: dialog.Enter("choose", m.chosen(a))})
		d.Choices = append(d.Choices, dialog.Choice{Key: term.Key(a.keys.Keys()[0]), Run: m.chosen(a)})
	}
	d.SetItems(items)
	return m.push(d)
}

func (m *model) showHelp(string) tea.Cmd {
	body := []dialog.Para{dim("Just type to write. Everything else is in the menu (Esc), and has a /command.")}
	heading := func(title string) { body = append(body, dialog.Para{}, dialog.Para{Text: title, Tone: theme.Accent}) }
	for i, a := range m.actions {
		if i == 0 || a.section != m.actions[i-1].section {
			heading(a.section)
		}
		body = append(body, fact(strings.Join(a.ways(), ", "), a.title))
	}
	heading("Beside your messages")
	for _, state := range words.States {
		body = append(body, fact(words.StateOf(state).Mark, words.StateOf(state).Meaning))
	}
	return m.push(&dialog.Dialog{Title: "Help", Body: body, Width: 72})
}

// ways lists how an action is started: its main key, and its command.
func (a *action) ways() (ways []string) {
	if a.key() != "" {
		ways = append(ways, a.key())
	}
	if a.command != "" {
		ways = append(ways, a.usage())
	}
	return ways
}
