package tui

import (
	"context"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const (
	hitsPerPage = 30
	searchWidth = 72
	searchHint  = "Type words to find. Narrow them with in:CHAT, from:NAME or from:me."
)

// search is the search dialog, which looks as the user types.
type search struct {
	dialog.Dialog
	m      *model
	here   bool // only the open chat
	hits   []client.Hit
	more   bool               // there may be further hits
	cancel context.CancelFunc // ends the search under way, so that only the last is shown
	// looking is set while one is under way, and stale if the history has changed since it began.
	looking, stale bool
}

func (m *model) showSearch(text string) tea.Cmd {
	s := &search{m: m, cancel: func() {}}
	s.Dialog = dialog.Dialog{Fields: []*dialog.Field{dialog.NewField("", text, maxName)}, Width: searchWidth}
	s.Edited = func() tea.Cmd { return s.look(nil) }
	cmd := m.push(&s.Dialog)
	s.Reload = s.refresh
	return tea.Batch(cmd, s.look(nil))
}

// look finds the page of hits that follows those kept.
func (s *search) look(kept []client.Hit) tea.Cmd {
	s.cancel()
	s.looking = false
	other := "only this chat"
	if s.Title = "Search all chats"; s.here {
		s.Title, other = "Search "+words.ChatName(s.m.chat()), "all chats"
	}
	s.Choices = []dialog.Choice{{Key: "tab", Label: other, Run: func() tea.Cmd {
		s.here = !s.here
		return s.look(nil)
	}}}
	query, problem := s.query()
	if s.Empty = problem; problem != "" {
		s.hits = nil
		s.SetItems(nil)
		return nil
	}
	if len(kept) > 0 {
		query.After = kept[len(kept)-1].Cursor
	}
	return s.find(query, func(hits []client.Hit) {
		if s.hits, s.more = append(kept, hits...), len(hits) == hitsPerPage; kept == nil {
			s.SetItems(nil) // so that the selection starts at the top
		}
	})
}

// refresh finds again as many hits as are shown, as their messages may have changed or gone.
func (s *search) refresh() tea.Cmd {
	query, problem := s.query()
	if s.stale = s.looking; s.looking || problem != "" {
		return nil
	}
	query.Limit = max(len(s.hits), hitsPerPage)
	return s.find(query, func(hits []client.Hit) {
		s.hits, s.more = hits, len(hits) == query.Limit && (s.more || len(hits) > len(s.hits))
	})
}

// find runs a query, and shows the hits once take has put them in place.
func (s *search) find(query client.Query, take func([]client.Hit)) tea.Cmd {
	ctx, cancel := context.WithCancel(s.m.ctx)
	s.cancel, s.looking = cancel, true
	find := func(ctx context.Context) ([]client.Hit, error) { return s.m.client.Search(ctx, query) }
	return call(ctx, find, func(hits []client.Hit, err error) tea.Cmd {
		if ctx.Err() != nil {
			return nil
		}
		s.looking = false
		if cancel(); err != nil {
			s.Fail(words.Error(err))
			return nil
		}
		take(hits)
		s.Empty = "Nothing found."
		if s.SetItems(s.items()); s.stale {
			return s.refresh()
		}
		return nil
	})
}

// query reads the field, or says why there is nothing to look for.
func (s *search) query() (q client.Query, problem string) {
	if q.Limit = hitsPerPage; s.here {
		q.Chat = s.m.open
	}
	chats, people := map[string]string{}, map[string]string{s.m.account.ID: "me"}
	for _, member := range s.m.room.group.Members {
		if !member.Me {
			people[member.Account] = member.Name + " " + member.Nickname
		}
	}
	for _, chat := range s.m.list.Chats {
		if chats[chat.ID] = words.ChatName(chat); chat.Kind == client.Direct && !chat.Self {
			people[chat.ID] = chat.Name
		}
	}
	for word := range strings.FieldsSeq(s.Fields[0].Text()) {
		switch filter, name, found := strings.Cut(word, ":"); {
		case found && strings.EqualFold(filter, "in"):
			q.Chat, problem = named(chats, name, "chat")
		case found && strings.EqualFold(filter, "from"):
			q.From, problem = named(people, name, "person")
		default:
			q.Words += word + " "
		}
		if problem != "" {
			return q, problem
		}
	}
	if q.Words == "" {
		problem = searchHint
	}
	return q, problem
}

// named returns the one ID whose name is this, or else has a word that starts so.
func named(names map[string]string, typed, noun string) (id, problem string) {
	var exact, starts []string
	folded := words.Fold(strings.TrimLeft(typed, "#@»"))
	for id, name := range names {
		if name = words.Fold(strings.Trim(name, "#» ")); name == folded {
			exact = append(exact, id)
		} else if strings.Contains(" "+name, " "+folded) {
			starts = append(starts, id)
		}
	}
	switch {
	case len(exact) == 1:
		return exact[0], ""
	case len(exact) == 0 && len(starts) == 1:
		return starts[0], ""
	case len(exact)+len(starts) == 0:
		return "", fmt.Sprintf("No %s is called “%s”.", noun, typed)
	}
	return "", fmt.Sprintf("More than one %s matches “%s”.", noun, typed)
}

func (s *search) items() (items []dialog.Item) {
	for i, hit := range s.hits {
		message := hit.Message
		item := dialog.Item{
			ID: fmt.Sprint(i), Label: words.Sender(message.Name, message.Mine), Right: words.Moment(message.SentAt, s.m.when()),
			Choices: dialog.Enter("go there", func() tea.Cmd { return s.m.jumpTo(message) }),
		}
		if chat := s.m.list.Find(message.Chat); chat != nil && (message.Mine || chat.Kind != client.Direct) {
			item.Label += " in " + words.ChatName(*chat)
		}
		item.Detail, item.Marks = excerpt(hit)
		items = append(items, item)
	}
	if s.more {
		items = append(items, dialog.Item{ID: fmt.Sprint(len(items)), Label: "More…", Choices: dialog.Enter("find more", func() tea.Cmd { return s.look(s.hits) })})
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
	if len(hit.Matches) > 0 && hit.Matches[0].Start > lead {
		start := hit.Matches[0].Start
		if space := strings.IndexAny(line[start-lead:start], " \n"); space >= 0 {
			start += space + 1 - lead
		}
		line = "…" + line[start:]
	}
	return cells.Clip(words.Gist(line), searchWidth-4), marks
}

// jumpTo shows a message in its place, selected.
func (m *model) jumpTo(message client.Message) tea.Cmd {
	cmd := m.goTo(message.Chat)
	m.timelines[message.Chat] = timeline.At(message.ID)
	return cmd
}
