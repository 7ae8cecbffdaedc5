package messages

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// listStep is how many messages a list has at first, and gains each time that more are asked for.
const listStep = 50

// List is a list of messages that starts with the newest. It keeps its length, so that a row's
// number means the same in plain mode's next command.
type List struct {
	*Model
	more int
}

type lister func(ctx context.Context, limit int) ([]client.Listed, error)

func (l *List) page(title, noun, empty string, read lister, row func(client.Listed) action.Row) action.Step {
	p, limit := &action.Page{Title: title, Noun: noun, Empty: empty, View: true}, listStep+l.more
	more := action.Choice{Key: "m", Label: "more", Do: func() action.Step {
		l.more += listStep
		return action.Steps{action.Close{Page: p}, l.page(title, noun, empty, read, row)}
	}}
	return action.Live(p, func(ctx context.Context) ([]client.Listed, error) { return read(ctx, limit+1) }, func(all []client.Listed) {
		p.Rows, p.Choices = action.Rows(all[:min(len(all), limit)], row), nil
		if len(all) > limit {
			p.Choices = []action.Choice{more}
		}
	})
}

func (l *List) row(m client.Message, label, detail string) action.Row {
	return action.Row{
		ID: m.ID, Label: label, Right: l.env.Moment(m.SentAt), Detail: cells.Clip(detail, 120),
		Choices: action.Enter("show it", action.Go(action.Show{Message: m})),
	}
}

// Mentions lists what mentions or answers the user, in all chats.
func (l *List) Mentions(action.Target) action.Step {
	return l.page("Mentions and replies", "message", "Nobody has mentioned or answered you.", l.env.Client.Mentions, func(entry client.Listed) action.Row {
		m := entry.Message
		label := PinSender(m)
		if m.Chat != m.From {
			label += " in " + entry.ChatName
		}
		row := l.row(m, label, PinGist(m))
		if m.Unread {
			row.Right, row.Tone = "unread, "+row.Right, theme.Warn
		}
		return row
	})
}

// Shared lists a chat's files and links.
func (l *List) Shared(t action.Target) action.Step {
	read := func(ctx context.Context, limit int) ([]client.Listed, error) {
		return l.env.Client.Shared(ctx, t.Chat.ID, limit)
	}
	return l.page("Files and links", "message", "No files or links here.", read, func(entry client.Listed) action.Row {
		m, addresses := entry.Message, links.InText(inert.Text(strings.Join(entry.Links, " ")))
		var things []string
		for _, file := range m.Files {
			things = append(things, file.Name+" ("+words.Size(file.Size)+")")
		}
		row := l.row(m, PinSender(m), strings.Join(append(things, addresses...), ", "))
		if target := (action.Target{Message: &m}); len(m.Files) > 0 {
			row.Choices = append(row.Choices, action.Choice{Key: "s", Label: "save", Do: func() action.Step {
				if !l.Savable(target) {
					return action.Refuse("those files are being fetched already", "")
				}
				return l.Save(target)
			}})
		}
		if len(addresses) > 0 {
			row.Choices = append(row.Choices, action.Choice{Key: "o", Label: "open", Do: func() action.Step { return Addresses(addresses...) }})
		}
		return row
	})
}
