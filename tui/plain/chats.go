package plain

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// How many messages are read out: when a chat with none unread opens, for a page, and at most.
const (
	glance   = 3
	pageSize = 10
	maxPage  = 200
)

func chatWords(c client.Chat) string {
	return chatName(c) + when{
		{c.Unread > 0, strconv.Itoa(c.Unread) + " unread"}, {c.Mentioned, "mentions you"}, {c.Verified, "verified"},
		{c.Pinned, "pinned"}, {c.Muted, "muted"}, {c.Archived, "archived"}, {c.Draft.Text != "", "has a draft"},
		{c.DisappearAfter > 0, "messages disappear after " + words.Span(time.Duration(c.DisappearAfter)*time.Second)},
	}.words()
}

func (s *session) listChats(ctx context.Context, _ string) error {
	chats, err := s.client.Chats(ctx, 0)
	for _, c := range chats {
		s.say("%s.", words.Capital(chatWords(c)))
	}
	if err == nil {
		s.say("%s. /go and a name opens one.", words.Count(len(chats), "chat"))
	}
	return err
}

// enter makes a chat the open one. A draft stays with the chat that it was begun in.
func (s *session) enter(ctx context.Context, id string) error {
	chat, err := s.client.Chat(ctx, id)
	if err != nil {
		return err
	}
	s.chat, s.oldest, s.gone, s.draft = chat, "", false, nil
	s.say("Now in %s.", chatWords(chat))
	if chat.Note != "" {
		s.say("This chat: %s", words.Sentence(chat.Note))
	}
	return nil
}

// open enters a chat, and reads out what is unread, or else the last few messages.
func (s *session) open(ctx context.Context, id string) error {
	if err := s.enter(ctx, id); err != nil {
		return err
	}
	count := min(max(s.chat.Unread, glance), 5*pageSize)
	if s.chat.Unread > count {
		s.say("The last %d follow. /scroll-up reads earlier ones.", count)
	}
	_, err := s.readPage(ctx, client.Page{Limit: count})
	return err
}

// readPage reads out a page of the open chat, from where [session.earlier] then goes back.
func (s *session) readPage(ctx context.Context, page client.Page) (int, error) {
	list, err := s.client.Messages(ctx, s.chat.ID, page)
	if err != nil || len(list) == 0 {
		return 0, err
	}
	s.oldest = list[0].ID
	return len(list), s.readOut(ctx, list)
}

func pageLength(arg string) int {
	count, _ := leadingNumber(arg)
	return min(cmp.Or(count, pageSize), maxPage)
}

func (s *session) newest(ctx context.Context, arg string) error {
	count, err := s.readPage(ctx, client.Page{Limit: pageLength(arg)})
	if count == 0 && err == nil {
		s.say("There are no messages yet.")
	}
	return err
}

func (s *session) earlier(ctx context.Context, arg string) error {
	page := client.Page{Before: s.oldest, Limit: pageLength(arg)}
	count, err := s.readPage(ctx, page)
	if count == 0 && err == nil && s.chat.Kind == client.Channel {
		if _, err = within(ctx, func(ctx context.Context) (bool, error) { return s.client.LoadOlderPosts(ctx, s.chat.ID) }); err == nil {
			count, err = s.readPage(ctx, page)
		}
	}
	if count == 0 && err == nil {
		s.say("There is nothing earlier.")
	}
	return err
}

// goTo also takes the start of a name, and what is said before a name, such as "group".
func (s *session) goTo(ctx context.Context, arg string) error {
	name, err := s.needed(arg, "Which chat?")
	if err != nil {
		return err
	}
	id, err := s.client.FindChat(ctx, name)
	if client.ErrorCode(err) == client.CodeNotFound {
		chats, _ := s.client.Chats(ctx, 0) // failing that, the first refusal stands
		chats = slices.DeleteFunc(chats, func(c client.Chat) bool { return !strings.Contains(" "+words.Fold(chatName(c)), " "+words.Fold(name)) })
		if len(chats) == 1 {
			id, err = chats[0].ID, nil
		}
	}
	if err != nil {
		return err
	}
	return s.open(ctx, id)
}

func (s *session) nextUnread(ctx context.Context, _ string) error {
	chats, err := s.client.Chats(ctx, 0)
	if i := slices.IndexFunc(chats, func(c client.Chat) bool { return c.Unread > 0 }); i >= 0 {
		return s.open(ctx, chats[i].ID)
	}
	if err == nil {
		s.say("Nothing is unread.")
	}
	return err
}

func (s *session) find(ctx context.Context, arg string) (err error) {
	if arg != "" || s.search.After == 0 {
		s.search = client.Query{Limit: pageSize}
		if s.search.Words, err = s.needed(arg, "What are you looking for?"); err != nil {
			return err
		}
	}
	hits, err := s.client.Search(ctx, s.search)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		s.tell(hit.Message, hit.ChatName)
		s.search.After = hit.Cursor
	}
	switch len(hits) {
	case 0:
		s.say("Nothing was found.")
	case pageSize:
		s.say("/search alone reads more. /show and a number opens one.")
		return nil
	default:
		s.say("%s. /show and a number opens one.", words.Count(len(hits), "result"))
	}
	s.search.After = 0
	return nil
}

func (s *session) show(ctx context.Context, m client.Message, _ string) error {
	if err := s.enter(ctx, m.Chat); err != nil {
		return err
	}
	s.oldest = m.ID
	if _, err := s.readPage(ctx, client.Page{Before: m.ID, Limit: glance}); err != nil {
		return err
	}
	after, err := s.client.Messages(ctx, m.Chat, client.Page{After: m.ID, Limit: glance})
	return cmp.Or(err, s.readOut(ctx, append([]client.Message{m}, after...)))
}

func organize(state string, change client.Organizing) handler {
	return func(s *session, ctx context.Context, _ string) error {
		return s.do(ctx, "This chat is now "+state+".", func(ctx context.Context) error { return s.client.Organize(ctx, s.chat.ID, change) })
	}
}

func (s *session) disappear(ctx context.Context, arg string) error {
	arg, err := s.needed(arg, "After how long? For example 5m, 1h or 7d, or off.")
	if err != nil {
		return err
	}
	arg = strings.ToLower(strings.ReplaceAll(arg, " ", ""))
	after, err := time.ParseDuration(arg)
	if days, isDays := strings.CutSuffix(arg, "d"); isDays {
		after, err = time.ParseDuration(days + "h")
		after = 24 * min(after, 9999*time.Hour)
	}
	if err != nil && arg != "off" {
		return refusal("that is not a length of time", "give one such as 5m, 1h or 7d, or off")
	}
	if after == time.Duration(s.chat.DisappearAfter)*time.Second {
		return errDeclined
	}
	_, err = s.client.SetDisappearing(ctx, s.chat.ID, after) // the chat gets a notice
	return err
}

func (s *session) export(ctx context.Context, arg string) error {
	arg, err := s.needed(arg, "To which file? It will not be encrypted.")
	if err != nil {
		return err
	}
	format := map[string]client.ExportFormat{".md": client.ExportMarkdown, ".json": client.ExportJSON}[strings.ToLower(filepath.Ext(arg))]
	var count int
	path, err := files.Create(s.environ, arg, func(w io.Writer) (err error) {
		count, err = s.client.Export(ctx, s.chat.ID, cmp.Or(format, client.ExportText), w)
		return err
	})
	if err == nil {
		s.say("Wrote %s to %s", words.Count(count, "message"), path)
	}
	return err
}
