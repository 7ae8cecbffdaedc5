// Package search is the dialog that finds messages as the user types.
package search

import (
	"context"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/chats"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const (
	hitsPerPage = 30
	width       = 72
)

type model struct {
	dialog.Dialog
	ui      *ui.Context
	members []client.GroupMember
	jump    func(client.Message) tea.Cmd

	here   bool // only the open chat
	hits   []client.Hit
	more   bool               // there may be further hits
	cancel context.CancelFunc // ends the search under way, so that only the last is shown
	// looking is set while one is under way, and stale if the history has changed since it began.
	looking, stale bool
}

// Show opens the dialog. from: also finds the members, and jump is given the hit that is chosen.
func Show(c *ui.Context, text string, members []client.GroupMember, jump func(client.Message) tea.Cmd) tea.Cmd {
	s := &model{ui: c, members: members, jump: jump, cancel: func() {}}
	s.Dialog = dialog.Dialog{Fields: []*dialog.Field{dialog.NewField("", text, present.MaxName)}, Width: width}
	s.Edited = func() tea.Cmd { return s.look(nil) }
	c.Dialogs.Push(&s.Dialog)
	s.Reload = s.refresh
	return s.look(nil)
}

// look finds the page of hits that follows those kept.
func (s *model) look(kept []client.Hit) tea.Cmd {
	s.cancel()
	s.looking, s.Title = false, "Search all chats"
	other := "only this chat"
	if s.here {
		s.Title, other = "Search "+words.ChatName(s.ui.Chat()), "all chats"
	}
	s.Choices = []dialog.Choice{{Key: "tab", Label: other, Run: func() tea.Cmd {
		s.here = !s.here
		return s.look(nil)
	}}}
	query, problem := s.query()
	s.Empty = problem
	if problem != "" {
		s.hits = nil
		s.SetItems(nil)
		return nil
	}
	if len(kept) > 0 {
		query.After = kept[len(kept)-1].Cursor
	}
	return s.find(query, func(hits []client.Hit) {
		s.hits, s.more = append(kept, hits...), len(hits) == hitsPerPage
		if kept == nil {
			s.SetItems(nil) // so that the selection starts at the top
		}
	})
}

// refresh finds again as many hits as are shown, as their messages may have changed or gone.
func (s *model) refresh() tea.Cmd {
	query, problem := s.query()
	s.stale = s.looking
	if s.looking || problem != "" {
		return nil
	}
	query.Limit = max(len(s.hits), hitsPerPage)
	return s.find(query, func(hits []client.Hit) {
		s.hits, s.more = hits, len(hits) == query.Limit && (s.more || len(hits) > len(s.hits))
	})
}

// find runs a query, and shows the hits once take has put them in place.
func (s *model) find(query client.Query, take func([]client.Hit)) tea.Cmd {
	ctx, cancel := context.WithCancel(s.ui.Loop.Ctx)
	s.cancel, s.looking = cancel, true
	find := func(ctx context.Context) ([]client.Hit, error) { return s.ui.Env.Client.Search(ctx, query) }
	return ui.Call(ctx, find, func(hits []client.Hit, err error) tea.Cmd {
		if ctx.Err() != nil {
			return nil
		}
		s.looking = false
		cancel()
		if err != nil {
			s.Fail(words.Error(err))
			return nil
		}
		take(hits)
		s.Empty = "Nothing found."
		s.SetItems(s.items())
		if s.stale {
			return s.refresh()
		}
		return nil
	})
}

// query reads the field, or says why there is nothing to look for.
func (s *model) query() (client.Query, string) {
	q, problem := chats.ParseQuery(s.Fields[0].Text(), s.ui.Env.Account.ID, s.ui.Chats.Chats, s.members)
	q.Limit = hitsPerPage
	if s.here && q.Chat == "" {
		q.Chat = s.ui.Open
	}
	return q, problem
}

func (s *model) items() (items []dialog.Item) {
	for i, hit := range s.hits {
		message := hit.Message
		item := dialog.Item{
			ID: strconv.Itoa(i), Label: words.Sender(message.Name, message.Mine), Right: s.ui.Env.Moment(message.SentAt),
			Choices: dialog.Enter("go there", func() tea.Cmd { return s.jump(message) }),
		}
		if chat := s.ui.Chats.Find(message.Chat); chat != nil && (message.Mine || chat.Kind != client.Direct) {
			item.Label += " in " + words.ChatName(*chat)
		}
		item.Detail, item.Marks = detail(hit)
		items = append(items, item)
	}
	if s.more {
		items = append(items, dialog.Item{ID: strconv.Itoa(len(items)), Label: "More…", Choices: dialog.Enter("find more", func() tea.Cmd { return s.look(s.hits) })})
	}
	return items
}

// excerpt returns a line of a hit from just before its first match, and the words that matched.
func excerpt(hit client.Hit) (line string, marks []string) {
	const lead = 24 // bytes
	line = hit.Message.Text
	for _, span := range hit.Matches[:min(len(hit.Matches), 8)] {
		marks = append(marks, line[span.Start:span.End])
	}
	line = prose.Preview(hit.Message.Name, line, hit.Message.Markdown)
	start := 0
	if len(marks) > 0 {
		start = matchIn(line, hit)
	}
	if start < 0 { // the match is in what is not drawn, such as a link's target
		line, start = hit.Message.Text, hit.Matches[0].Start
	}
	if start > lead {
		if space := strings.IndexAny(line[start-lead:start], " \n"); space >= 0 {
			start += space + 1 - lead
		}
		line = "…" + line[start:]
	}
	return cells.Clip(words.Gist(line), width-4), marks
}

// matchIn returns where a hit's first match lies in the plain form of its text, or -1.
func matchIn(plain string, hit client.Hit) int {
	first := hit.Matches[0]
	if plain == hit.Message.Text {
		return first.Start
	}
	return strings.Index(plain, hit.Message.Text[first.Start:first.End])
}
