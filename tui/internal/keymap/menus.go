package keymap

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// chosen closes the menu that an action was picked from, and runs it if it still applies.
func (m *Map) chosen(e Entry) func() tea.Cmd {
	return func() tea.Cmd {
		m.UI.Dialogs.CloseAll()
		if !m.Offered(e.Action) {
			return nil
		}
		return m.Run(e.Action, "")
	}
}

// picker opens a list of items and all commands, which typing narrows.
func (m *Map) picker(title, placeholder, query string, items []dialog.Item) tea.Cmd {
	for _, e := range m.Commands("") {
		items = append(items, dialog.Item{
			Heading: e.Section, Label: e.Title, Right: cmp.Or(e.Key(), "/"+e.Name), Also: e.Name + " /" + e.Name,
			Choices: dialog.Enter("choose", m.chosen(e)),
		})
	}
	field := dialog.NewField("", query, present.MaxName)
	field.Placeholder = placeholder
	d := &dialog.Dialog{Title: title, Fields: []*dialog.Field{field}, Filter: true, Empty: "Nothing matches.", Width: 54}
	d.SetItems(items)
	return m.UI.Dialogs.Push(d)
}

// ShowMenu lists the commands.
func (m *Map) ShowMenu() tea.Cmd {
	return m.picker("Menu", "Type to narrow, or use the arrows", "", nil)
}

// ShowPalette lists the chats and the commands.
func (m *Map) ShowPalette(query string, open func(chat string) tea.Cmd) tea.Cmd {
	var items []dialog.Item
	for _, c := range m.UI.Chats.Chats {
		item := dialog.Item{ID: c.ID, Heading: "Chats", Label: words.ChatName(c), Right: words.Flag(c), Also: words.Flag(c)}
		if c.Unread > 0 {
			item.Right, item.Tone = strconv.Itoa(c.Unread)+" unread", theme.Accent
		}
		item.Choices = dialog.Enter("open", func() tea.Cmd { return open(item.ID) })
		items = append(items, item)
	}
	return m.picker("Go to", "A chat or an action", query, items)
}

// ShowMessageMenu lists what can be done with the selected message.
func (m *Map) ShowMessageMenu() tea.Cmd {
	d := &dialog.Dialog{Title: "This message", Width: 36}
	var items []dialog.Item
	for _, e := range m.OnSelection() {
		items = append(items, dialog.Item{Label: e.Title, Right: e.Key(), Choices: dialog.Enter("choose", m.chosen(e))})
		d.Choices = append(d.Choices, dialog.Choice{Key: term.Key(e.Binding.Keys()[0]), Run: m.chosen(e)})
	}
	d.SetItems(items)
	return m.UI.Dialogs.Push(d)
}

// ShowHelp lists every action, and the marks beside messages.
func (m *Map) ShowHelp() tea.Cmd {
	body := []dialog.Para{{Text: "Just type to write. Everything else is in the menu (Esc), and has a /command.", Tone: theme.Dim}}
	heading := func(title string) { body = append(body, dialog.Para{}, dialog.Para{Text: title, Tone: theme.Accent}) }
	for i, e := range m.Entries {
		if i == 0 || e.Section != m.Entries[i-1].Section {
			heading(e.Section)
		}
		ways := slices.DeleteFunc([]string{e.Key(), e.Usage()}, func(way string) bool { return way == "" })
		body = append(body, dialog.Para{Label: strings.Join(ways, ", "), Text: e.Title})
	}
	heading("Beside your messages")
	for _, state := range words.States {
		body = append(body, dialog.Para{Label: words.StateOf(state).Mark, Text: words.StateOf(state).Meaning})
	}
	return m.UI.Dialogs.Push(&dialog.Dialog{Title: "Help", Body: body, Width: 72})
}
