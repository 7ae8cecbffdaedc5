package tui

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// staged is a file that will go with a chat's next message.
type staged struct {
	client.Attachment
	size    int64
	unclean error // why it can only go as it is
}

func writable(m *model) bool { return !m.chat().ReadOnly && m.composer.editing == nil }

// examine checks that a path names a file that can be sent.
func (m *model) examine(typed string) func(context.Context) (staged, error) {
	return func(context.Context) (staged, error) {
		path, err := files.Path(m.environ, typed)
		if err != nil {
			return staged{}, err
		}
		switch info, err := os.Stat(path); {
		case os.IsNotExist(err):
			return staged{}, fmt.Errorf("there is no file %s", path)
		case err != nil:
			return staged{}, err
		case !info.Mode().IsRegular():
			return staged{}, fmt.Errorf("only a plain file can be attached, and %s is not one", path)
		case info.Size() > client.MaxFileSize:
			return staged{}, fmt.Errorf("that file has %s, and the limit is %s", words.Size(info.Size()), words.Size(client.MaxFileSize))
		default:
			return staged{Attachment: client.Attachment{Path: path}, size: info.Size()}, nil
		}
	}
}

// prepare is examine, and then looks at the content.
func (m *model) prepare(typed string, original bool) func(context.Context) (staged, error) {
	examine := m.examine(typed)
	return func(ctx context.Context) (staged, error) {
		file, err := examine(ctx)
		if err != nil {
			return file, err
		}
		file.Original = original
		if err = file.Check(); client.ErrorCode(err) == client.CodeCannotClean {
			file.unclean, err = err, nil
		}
		return file, err
	}
}

// offerToAttach follows a paste. A path stays text until the user says
// otherwise, as they may have meant to send the name and not the file.
func (m *model) offerToAttach() tea.Cmd {
	typed := m.composer.Text()
	if !files.LooksLikePath(typed) || !writable(m) {
		return nil
	}
	return call(m.ctx, m.examine(typed), func(_ staged, err error) tea.Cmd {
		if err == nil && m.composer.Text() == typed {
			m.say("That is a file. Press " + m.shortcut("attach") + " to attach it.")
		}
		return nil
	})
}

// attach stages the file that is named, or that the draft names, or else opens the picker.
func (m *model) attach(typed string) tea.Cmd {
	chat, draft := m.open, m.composer.Text()
	typed, original := files.CutOriginal(typed)
	if typed == "" && !files.LooksLikePath(draft) {
		return m.pickFile(original)
	} else if typed == "" {
		typed = draft
	}
	return call(m.ctx, m.prepare(typed, original), func(file staged, err error) tea.Cmd {
		if err != nil {
			m.complain(words.Error(err))
			return nil
		}
		if m.composer.Text() == typed {
			m.composer.SetText("")
		}
		return tea.Batch(m.edited(nil), m.stage(chat, file))
	})
}

func (m *model) stage(chat string, file staged) tea.Cmd {
	switch {
	case len(m.staged[chat]) == client.MaxFiles:
		m.complain("One message can carry " + words.Count(client.MaxFiles, "file") + ".")
	case file.unclean != nil:
		return m.offerOriginal(chat, file)
	default:
		m.staged[chat] = append(m.staged[chat], file)
	}
	return nil
}

// offerOriginal asks about a file that cannot be cleaned. It takes y and not Enter, as confirm does.
func (m *model) offerOriginal(chat string, file staged) tea.Cmd {
	d := &dialog.Dialog{Title: "Attach it as it is?", Body: text(words.Error(file.unclean)), Escape: "cancel", Width: 56}
	d.Choices = []dialog.Choice{{Key: "y", Label: "attach the original", Run: func() tea.Cmd {
		m.close(d)
		file.Original, file.unclean = true, nil
		return m.stage(chat, file)
	}}}
	return m.push(d)
}

// pickFile lists what the path typed so far could become.
func (m *model) pickFile(original bool) tea.Cmd {
	field, chat := dialog.NewField("", "", maxNote), m.open
	field.Placeholder = "A path, such as ~/; or use the arrows"
	d := &dialog.Dialog{Title: "Attach a file", Fields: []*dialog.Field{field}, Empty: "Nothing starts with that.", Escape: "cancel"}
	choice := func(key term.Key, label, typed string, original bool) dialog.Choice {
		return dialog.Choice{Key: key, Label: label, Run: func() tea.Cmd {
			return ask(m, d, "Looking at it…", m.prepare(typed, original), func(file staged) tea.Cmd {
				m.close(d)
				return m.stage(chat, file)
			})
		}}
	}
	take := func(typed string) []dialog.Choice {
		if original {
			return []dialog.Choice{choice("enter", "attach original", typed, true)}
		}
		return []dialog.Choice{choice("enter", "attach", typed, false), choice("ctrl+o", "attach original", typed, true)}
	}
	d.Edited = func() tea.Cmd {
		typed := field.Text()
		d.Choices = append(take(typed), m.pathChoice(d, field))
		d.SetItems(nil) // Enter must not take an entry of the last list
		list := func(context.Context) ([]files.Entry, error) { return files.Starting(m.environ, typed, 500), nil }
		return call(m.ctx, list, func(entries []files.Entry, _ error) tea.Cmd {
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
	return tea.Batch(d.Edited(), m.push(d))
}

// stagedLine says what will go with the next message, if anything.
func (m *model) stagedLine() string {
	var names []string
	for _, file := range m.staged[m.open] {
		about := words.Size(file.size)
		if file.Original {
			about += ", original"
		}
		names = append(names, filepath.Base(file.Path)+" ("+about+")")
	}
	if len(names) == 0 {
		return ""
	}
	return "With " + strings.Join(names, ", ")
}
