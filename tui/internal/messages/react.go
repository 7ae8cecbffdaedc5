package messages

import (
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/emoji"
)

var usualReactions = []emoji.Emoji{
	{Text: "👍", Name: "yes"}, {Text: "❤️", Name: "love"}, {Text: "😂", Name: "laugh"},
	{Text: "🎉", Name: "party"}, {Text: "👀", Name: "looking"}, {Text: "🙏", Name: "thanks"},
}

// React offers the message's reactions and the usual ones, and any emoji by name or as typed.
func (m *Model) React(t action.Target) action.Step {
	field := &action.Field{Placeholder: "An emoji's name"}
	p := &action.Page{Title: "React", Fields: []*action.Field{field}, Empty: "No emoji has that name.", Width: 40}
	p.Edited = func() {
		p.Rows = nil
		for _, e := range reactions(t.Message, strings.Trim(field.Text, ":")) {
			if slices.ContainsFunc(p.Rows, func(row action.Row) bool { return row.ID == e.Text }) {
				continue
			}
			on, label := true, "react"
			if slices.ContainsFunc(t.Message.Reactions, func(r client.Reaction) bool { return r.Mine && r.Emoji == e.Text }) {
				on, label = false, "take it back"
			}
			p.Rows = append(p.Rows, action.Row{ID: e.Text, Label: e.Text + "  " + e.Name, Choices: action.Enter(label, func() action.Step {
				return action.Do("", func(ctx context.Context) error {
					_, err := m.env.Client.React(ctx, t.Message.ID, e.Text, on)
					return err
				})
			})})
		}
	}
	p.Edited()
	return p
}

func reactions(message *client.Message, typed string) (offer []emoji.Emoji) {
	switch {
	case typed == "":
		for _, r := range message.Reactions {
			offer = append(offer, emoji.Emoji{Text: r.Emoji, Name: strings.Join(r.Names, ", ")})
		}
		return append(offer, usualReactions...)
	case typed[0] > '~':
		return []emoji.Emoji{{Text: typed}}
	}
	return emoji.Find(strings.ReplaceAll(typed, " ", "_"), 20)
}
