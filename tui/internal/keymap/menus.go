package keymap

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/ui"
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

// commandItems lists the commands that are on offer.
func (m *Map) commandItems() (items []dialog.Item) {
	for _, e := range m.Commands("") {
		items = append(items, dialog.Item{
			Heading: e.Section, Label: e.Title, Right: cmp.Or(e.Key(), "/"+e.Name), Also: e.Name + " /" + e.Name,
			Choices: dialog.Enter("choose", m.chosen(e)),
		})
	}
	return items
}

// picker returns a list that typing narrows.
func picker(title, placeholder, query string, items []dialog.Item) *dialog.Dialog {
	field := dialog.NewField("", query, client.MaxTextSize)
	field.Placeholder = placeholder
	d := &dialog.Dialog{Title: title, Fields: []*dialog.Field{field}, Filter: true, Spills: true, Width: 54}
	d.Empty = "Nothing matches. Enter or Esc moves it to your draft."
	d.SetItems(items)
	return d
}

// ShowMenu lists the commands.
func (m *Map) ShowMenu() tea.Cmd {
	return m.UI.Dialogs.Push(picker("Menu", "Type to narrow, or use the arrows", "", m.commandItems()))
}

// ShowPalette lists the chats, the commands, and then the members of the user's groups who have no
// chat yet. Those are read once, while it is open already.
func (m *Map) ShowPalette(query string, open, message func(id string) tea.Cmd) tea.Cmd {
	var items []dialog.Item
	for _, c := range m.UI.Chats.Chats {
		item := dialog.Item{ID: c.ID, Heading: "Chats", Label: words.ChatName(c), Right: words.Flag(c), Also: words.Flag(c)}
		if c.Unread > 0 {
			item.Right, item.Tone = strconv.Itoa(c.Unread)+" unread", theme.Accent
		}
		item.Choices = dialog.Enter("open", func() tea.Cmd { return open(item.ID) })
		items = append(items, item)
	}
	items = append(items, m.commandItems()...)
	d := picker("Go to", "A chat, a person or an action", query, items)
	return tea.Batch(m.UI.Dialogs.Push(d), ui.Call(m.UI.Loop.Ctx, m.UI.Env.Client.Members, func(members []client.Member, _ error) tea.Cmd { // the rest works without them
		if len(members) == 0 {
			return nil
		}
		for _, who := range members {
			items = append(items, dialog.Item{
				ID: who.Account, Heading: "Members of your groups", Label: inert.Line(who.Name),
				Right:   "# " + cells.Clip(inert.Line(who.GroupName), 16) + "  " + client.ShortID(who.Account),
				Choices: dialog.Enter("message", func() tea.Cmd { return message(who.Account) }),
			})
		}
		if d.Fields[0].Value() != "" { // the best match may be among them, so the selection starts anew
			d.SetItems(nil)
		}
		d.SetItems(items)
		return nil
	}))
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
	if m.UI.Env.Settings.Keymap == "vim" {
		body = slices.Clone(normalModeHelp)
	}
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
