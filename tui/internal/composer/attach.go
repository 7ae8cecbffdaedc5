package composer

import (
	"cmp"
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Pasted takes a paste. A path stays text until the user says otherwise, as they may have meant to
// send the name and not the file.
func (m *Model) Pasted(paste term.Paste) tea.Cmd {
	cmd, typed := m.Edited(m.Paste(paste)), m.Text()
	if !files.LooksLikePath(typed) || m.editing != nil || !m.ui.Chat().Can.Has(client.CanSend) {
		return cmd
	}
	stat := func(context.Context) ([]messages.File, error) { return messages.StatAll(m.ui.Env.Environ, typed) }
	return tea.Batch(cmd, ui.Call(m.ui.Loop.Ctx, stat, func(found []messages.File, err error) tea.Cmd {
		switch key := m.keys.Shortcut("attach"); {
		case err != nil || m.Text() != typed:
		case len(found) == 1:
			m.ui.Dialogs.Say("That is a file. Press " + key + " to attach it.")
		default:
			m.ui.Dialogs.Say("Those are " + words.Count(len(found), "file") + ". Press " + key + " to attach them.")
		}
		return nil
	}))
}

// Attach stages the files that are named, or that the draft names, or else opens the picker.
func (m *Model) Attach(arg string) tea.Cmd {
	typed, original := files.CutOriginal(arg)
	if typed == "" && !files.LooksLikePath(m.Text()) {
		return m.pickFile(original)
	}
	return m.present.Start(m.stage(cmp.Or(typed, m.Text()), original))
}

// stage returns the flow that adds files to the open chat's next message.
func (m *Model) stage(typed string, original bool) action.Step {
	chat := m.ui.Open
	return m.table.Messages.Attach(typed, original, func(found []messages.File) action.Step {
		if len(m.staged[chat])+len(found) > client.MaxFiles {
			return action.Refuse("one message can carry "+words.Count(client.MaxFiles, "file"), "")
		}
		m.staged[chat] = append(m.staged[chat], found...)
		if m.Text() == typed {
			m.SetText("")
			m.SaveDraft() // which starts at once; the next save reports any failure
		}
		return action.Close{All: true}
	})
}

// pickFile lists what the path typed so far could become.
func (m *Model) pickFile(original bool) tea.Cmd {
	field := dialog.NewField("", "", present.MaxSentence)
	field.Placeholder = "A path, such as ~/; or use the arrows"
	d := &dialog.Dialog{Title: "Attach a file", Fields: []*dialog.Field{field}, Empty: "Nothing starts with that.", Escape: "cancel"}
	take := func(typed string) []dialog.Choice {
		choice := func(key term.Key, label string, original bool) dialog.Choice {
			return dialog.Choice{Key: key, Label: label, Run: func() tea.Cmd { return m.present.Take(d, m.stage(typed, original)) }}
		}
		if original {
			return []dialog.Choice{choice("enter", "attach original", true)}
		}
		return []dialog.Choice{choice("enter", "attach", false), choice("ctrl+o", "attach original", true)}
	}
	d.Edited = func() tea.Cmd {
		typed := field.Text()
		d.Choices = append(take(typed), m.ui.PathChoice(d, field))
		d.SetItems(nil) // Enter must not take an entry of the last list
		list := func(context.Context) ([]files.Entry, error) { return files.Starting(m.ui.Env.Environ, typed, 500), nil }
		return ui.Call(m.ui.Loop.Ctx, list, func(entries []files.Entry, _ error) tea.Cmd {
			if field.Text() != typed {
				return nil
			}
			var items []dialog.Item
			for _, e := range entries {
				item := dialog.Item{Label: e.Name, Right: words.Size(e.Size), Choices: take(e.Typed)}
				if e.Folder {
					item.Right, item.Choices = "", dialog.Enter("open", func() tea.Cmd {
						field.SetText(e.Typed)
						return d.Edited()
					})
				}
				items = append(items, item)
			}
			d.SetItems(items)
			return nil
		})
	}
	return tea.Batch(d.Edited(), m.ui.Dialogs.Push(d))
}
