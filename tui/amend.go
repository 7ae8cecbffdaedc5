package tui

import (
	"context"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/emoji"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// amendable reports whether the selected message can be changed for everyone.
func amendable(m *model) bool {
	if inChannel(m) {
		return isPost(m) && m.room.channel.Role != client.ChannelReader && !m.room.channel.Closed
	}
	return m.selected().Mine && answerable(m)
}

func (m *model) editSelected(string) tea.Cmd {
	message, cmd := m.take(), m.saveDraft()
	m.composer.editing = &message
	m.composer.SetText(message.Text)
	return cmd
}

// saveEdit leaves the new text in the composer until it is stored, which for a
// channel's post takes its host.
func (m *model) saveEdit() tea.Cmd {
	message, text := m.composer.editing, strings.TrimRight(m.composer.Text(), " \t\n")
	if text == message.Text {
		return m.stopEditing()
	}
	if inChannel(m) {
		m.toast = dim("◌ Asking the host…")
	}
	save := func(ctx context.Context) (string, error) { return m.client.Edit(ctx, message.ID, text) }
	return call(m.ctx, timed(save), func(_ string, err error) tea.Cmd {
		if err != nil {
			m.complain(words.Error(err))
		} else if m.toast = (dialog.Para{}); m.composer.editing == message {
			return m.stopEditing()
		}
		return nil
	})
}

func (m *model) deleteSelected(string) tea.Cmd {
	everywhere, message := amendable(m), m.take()
	d := &dialog.Dialog{Title: "Delete this message?", Escape: "cancel", Body: []dialog.Para{dim(words.Gist(message.Text)), {}}}
	if everywhere {
		d.Body = append(d.Body, text("Everyone's Godwit erases it, but other apps may not, and copies may have been made.")...)
		d.Choices = []dialog.Choice{{Key: "y", Label: "for everyone", Run: func() tea.Cmd {
			return m.finish(d, "Deleted.", func(ctx context.Context) error {
				_, err := m.client.Delete(ctx, message.ID)
				return err
			})
		}}}
	} else {
		d.Body = append(d.Body, text("It is erased from this device for good. Others keep theirs.")...)
	}
	d.Choices = append(d.Choices, dialog.Choice{Key: "h", Label: "only here", Run: func() tea.Cmd {
		return m.finish(d, "Erased from this device.", func(ctx context.Context) error { return m.client.Erase(ctx, message.ID) })
	}})
	read := func(ctx context.Context) (string, error) {
		now, err := m.client.Message(ctx, message.ID)
		if client.ErrorCode(err) == client.CodeNotFound {
			return "It is gone.", nil
		}
		return words.Gist(now.Text), err
	}
	return live(m, d, read, func(gist string) { d.Body[0] = dim(gist) })
}

var usualReactions = []emoji.Emoji{
	{Text: "👍", Name: "yes"}, {Text: "❤️", Name: "love"}, {Text: "😂", Name: "laugh"},
	{Text: "🎉", Name: "party"}, {Text: "👀", Name: "looking"}, {Text: "🙏", Name: "thanks"},
}

// react offers the message's reactions and the usual ones, and any emoji by name or as typed.
func (m *model) react(string) tea.Cmd {
	message, field := m.take(), dialog.NewField("", "", maxName)
	field.Placeholder = "An emoji's name"
	d := &dialog.Dialog{Title: "React", Fields: []*dialog.Field{field}, Empty: "No emoji has that name.", Width: 40}
	d.Edited = func() tea.Cmd {
		typed := strings.Trim(field.Value(), ":")
		var offer []emoji.Emoji
		switch {
		case typed == "":
			for _, r := range message.Reactions {
				offer = append(offer, emoji.Emoji{Text: r.Emoji, Name: strings.Join(r.Names, ", ")})
			}
			offer = append(offer, usualReactions...)
		case typed[0] > '~':
			offer = []emoji.Emoji{{Text: typed}}
		default:
			offer = emoji.Find(typed, 20)
		}
		var items []dialog.Item
		for _, e := range offer {
			if slices.ContainsFunc(items, func(it dialog.Item) bool { return it.ID == e.Text }) {
				continue
			}
			on, label := true, "react"
			if slices.ContainsFunc(message.Reactions, func(r client.Reaction) bool { return r.Mine && r.Emoji == e.Text }) {
				on, label = false, "take it back"
			}
			items = append(items, dialog.Item{ID: e.Text, Label: e.Text + "  " + e.Name, Choices: dialog.Enter(label, func() tea.Cmd {
				return m.finish(d, "", func(ctx context.Context) error {
					_, err := m.client.React(ctx, message.ID, e.Text, on)
					return err
				})
			})})
		}
		d.SetItems(nil) // so that the selection starts at the top
		d.SetItems(items)
		return nil
	}
	return tea.Batch(d.Edited(), m.push(d))
}
