package keymap

import (
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var normalModeHelp = []dialog.Para{
	{Text: "Normal mode", Tone: theme.Accent},
	{Label: "Esc", Text: "Enter it; i or a returns to writing"},
	{Label: "j, k", Text: "Next and previous message"},
	{Label: "gg, G", Text: "First and newest message"},
	{Label: "Ctrl+D, Ctrl+U", Text: "Half a page down and up"},
	{Label: "J, K, n", Text: "Next, previous and next unread chat"},
	{Label: "h, l", Text: "To the chat list, and back"},
	{Label: ":, /, Space", Text: "A command, search, the menu"},
	{Label: "I, A", Text: "The message keys i and a; the others are as below"},
}

// ShowCommandLine takes a command with no slash, and leaves the draft alone.
func (m *Map) ShowCommandLine() tea.Cmd {
	field := dialog.NewField("", "", 16*present.MaxSentence) // a link may follow
	field.Placeholder = "Such as date yesterday, or q"
	d := &dialog.Dialog{Title: "Command", Fields: []*dialog.Field{field}, Empty: "No command starts so.", Width: 60}
	run := func(name, arg string) tea.Cmd {
		a, problem := m.Resolve(name, arg)
		if a == nil {
			d.Fail(strings.TrimSuffix(problem, " To send this as a message, start it with //."))
			return nil
		}
		m.UI.Dialogs.CloseAll()
		return m.Run(a, arg)
	}
	d.Edited = func() tea.Cmd {
		name, arg := vimCommand(field.Value())
		var items []dialog.Item
		for _, e := range m.Commands(name) {
			items = append(items, dialog.Item{
				Label: strings.TrimPrefix(e.Usage(), "/"), Right: e.Title, Choices: dialog.Enter("run", func() tea.Cmd { return run(e.Name, arg) }),
			})
		}
		d.SetItems(nil) // so that the selection starts at the top
		d.SetItems(items)
		return nil
	}
	d.Edited()
	return m.UI.Dialogs.Push(d)
}

// vimCommand splits a command line, in which "q" quits and a number is that of a chat.
func vimCommand(line string) (name, arg string) {
	name, arg = words.First(strings.TrimPrefix(line, "/"))
	if _, err := strconv.Atoi(name); err == nil {
		return "chat", name
	}
	if slices.Contains([]string{"q", "q!", "qa", "qa!", "wq", "x"}, name) {
		return "quit", arg
	}
	return strings.ToLower(name), arg
}
