package plain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chats"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
	"github.com/godwit-im/godwit/tui/plain/internal/pages"
)

func (r *reader) listChats(ctx context.Context, _ action.Target) error {
	all, err := r.env.Client.Chats(ctx, 0)
	for i, c := range all {
		r.console.Say("%d: %s.", i+1, words.Capital(narrator.Chat(c)))
	}
	if err == nil {
		r.console.Say("%s. /go and a name opens one, as does /chat and a number.", words.Count(len(all), "chat"))
	}
	return err
}

func pageLength(arg string) int {
	count, _ := leadingNumber(arg)
	return min(cmp.Or(count, pageSize), maxPage)
}

func (r *reader) newest(ctx context.Context, t action.Target) error {
	count, err := r.readPage(ctx, client.Page{Limit: pageLength(t.Arg)})
	if count == 0 && err == nil {
		r.console.Say("There are no messages yet.")
	}
	return err
}

func (r *reader) earlier(ctx context.Context, t action.Target) error {
	page := client.Page{Before: r.oldest, Limit: pageLength(t.Arg)}
	count, err := r.readPage(ctx, page)
	if count == 0 && err == nil && r.table.Rooms.Channel.Can.Has(client.CanLoadOlder) {
		fetch := func(ctx context.Context) (bool, error) { return r.env.Client.LoadOlderPosts(ctx, r.chat.ID) }
		if _, err := pages.Within(ctx, fetch); err != nil {
			return err
		}
		count, err = r.readPage(ctx, page)
	}
	if count == 0 && err == nil {
		r.console.Say("There is nothing earlier.")
	}
	return err
}

// goTo also takes the start of a name, and what is said before a name, such as "group".
func (r *reader) goTo(ctx context.Context, t action.Target) error {
	name, err := r.console.Required(t.Arg, "Which chat?")
	if err != nil {
		return err
	}
	id, err := r.env.Client.FindChat(ctx, name)
	if client.ErrorCode(err) == client.CodeNotFound && r.isMember(ctx, name) {
		id, err = pages.Within(ctx, func(ctx context.Context) (string, error) { return r.env.Client.StartChat(ctx, name) })
	}
	if client.ErrorCode(err) == client.CodeNotFound {
		all, _ := r.env.Client.Chats(ctx, 0) // failing that, the first refusal stands
		all = slices.DeleteFunc(all, func(c client.Chat) bool {
			return !strings.Contains(" "+words.Fold(narrator.ChatName(c)), " "+words.Fold(name))
		})
		if len(all) == 1 {
			id, err = all[0].ID, nil
		}
	}
	if err != nil {
		return err
	}
	return r.open(ctx, id)
}

// isMember reports whether a name or an ID is that of a member with whom there is no chat yet.
func (r *reader) isMember(ctx context.Context, name string) bool {
	members, _ := r.env.Client.Members(ctx) // failing that, it is not
	return slices.ContainsFunc(members, func(who client.Member) bool { return who.Account == name || words.Fold(who.Name) == words.Fold(name) })
}

func (r *reader) nextUnread(ctx context.Context, _ action.Target) error {
	all, err := r.env.Client.Chats(ctx, 0)
	all = slices.DeleteFunc(all, func(c client.Chat) bool { return c.Unread == 0 })
	if len(all) > 1 && all[0].ID == r.chat.ID { // it was marked unread, for later
		all = all[1:]
	}
	if len(all) > 0 {
		mentioned := slices.IndexFunc(all, func(c client.Chat) bool { return c.Mentioned && !c.Muted && c.ID != r.chat.ID })
		return r.open(ctx, all[max(mentioned, 0)].ID)
	}
	if err == nil {
		r.console.Say("Nothing is unread.")
	}
	return err
}

func (r *reader) search(ctx context.Context, t action.Target) error {
	if t.Arg != "" || r.query.After == 0 {
		if err := r.newQuery(ctx, t.Arg); err != nil {
			return err
		}
	}
	hits, err := r.env.Client.Search(ctx, r.query)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		r.messages.Tell(hit.Message, hit.ChatName)
		r.query.After = hit.Cursor
	}
	switch len(hits) {
	case 0:
		r.console.Say("Nothing was found.")
	case pageSize:
		r.console.Say("/search alone reads more. /show and a number opens one.")
		return nil
	default:
		r.console.Say("%s. /show and a number opens one.", words.Count(len(hits), "result"))
	}
	r.query.After = 0
	return nil
}

func (r *reader) newQuery(ctx context.Context, arg string) error {
	text, err := r.console.Required(arg, "What are you looking for?")
	if err != nil {
		return err
	}
	all, err := r.env.Client.Chats(ctx, 0)
	if err != nil {
		return err
	}
	query, problem := chats.ParseQuery(text, r.env.Account.ID, all, r.table.Rooms.Group.Members)
	if problem != "" {
		return refusal(problem, "")
	}
	r.query = query
	r.query.Limit = pageSize
	return nil
}

func (r *reader) show(ctx context.Context, t action.Target) error {
	m := *t.Message
	if err := r.enter(ctx, m.Chat); err != nil {
		return err
	}
	r.oldest = m.ID
	if _, err := r.readPage(ctx, client.Page{Before: m.ID, Limit: recent}); err != nil {
		return err
	}
	after, err := r.env.Client.Messages(ctx, m.Chat, client.Page{After: m.ID, Limit: recent})
	return cmp.Or(err, r.readOut(ctx, append([]client.Message{m}, after...)))
}
