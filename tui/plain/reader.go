package plain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/follow"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/table"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
)

const (
	// How many messages are read out: when a chat with none unread opens, for a page, and at most.
	recent   = 3
	pageSize = 10
	maxPage  = 200
	// flood is how many arrivals outside the open chat are read out at once. More are only counted.
	flood = 5
)

// reader has the open chat, and reads messages out.
type reader struct {
	console  *console.Console
	env      *action.Env
	table    *table.Table
	messages *narrator.Messages
	entered  func() // is called whenever a chat opens

	chat client.Chat
	// last is the ID of the one that was open before.
	last string
	// keptUnread is set once the user has marked it unread, which what arrives must not undo.
	keptUnread bool
	// oldest is the first of its messages that has been read out.
	oldest string
	// gone is set once the user has heard that it is no more.
	gone  bool
	query client.Query
}

func (r *reader) enter(ctx context.Context, id string) error {
	chat, err := r.env.Client.Chat(ctx, id)
	if err != nil {
		return err
	}
	if id != r.chat.ID {
		r.last = r.chat.ID
	}
	r.chat, r.oldest, r.gone, r.keptUnread = chat, "", false, false
	r.entered()
	r.console.Say("Now in %s.", narrator.Chat(chat))
	group := r.groupOf(ctx, chat)
	if group.Description != "" {
		r.console.Say("Description: %s", words.Gist(group.Description))
	}
	if secrecy := words.ChatSecrecy(chat, r.env.Account.ID, group.Members); secrecy.HeldBack() {
		r.console.Say("%s", secrecy.Why())
	}
	if chat.Note != "" {
		r.console.Say("This chat: %s", words.Sentence(chat.Note))
	}
	if pin := chat.LatestPin; pin != nil {
		r.console.Say("/pins lists %s. The latest is from %s: %s", words.Count(chat.Pins, "pinned message"), messages.PinSender(*pin), messages.PinGist(*pin))
	}
	return nil
}

// groupOf returns the zero value for any other chat, or if the group cannot be read.
func (r *reader) groupOf(ctx context.Context, chat client.Chat) (group client.GroupInfo) {
	if chat.Kind == client.Group {
		group, _ = r.env.Client.Group(ctx, chat.ID)
	}
	return group
}

// tellSecrecy tells when others come to hold the open chat back, or nobody does any more.
func (r *reader) tellSecrecy(ctx context.Context, chat client.Chat) {
	switch {
	case chat.ForwardSecret == r.chat.ForwardSecret && slices.Equal(chat.HeldBackBy, r.chat.HeldBackBy):
	case len(chat.HeldBackBy) > 0:
		r.console.Say("%s", words.ChatSecrecy(chat, r.env.Account.ID, r.groupOf(ctx, chat).Members).Why())
	case len(r.chat.HeldBackBy) > 0 && chat.ForwardSecret && chat.PostQuantum:
		r.console.Say("This chat is now forward secret and post-quantum.")
	}
}

// open enters a chat, and reads out what is unread, or else the last few messages.
func (r *reader) open(ctx context.Context, id string) error {
	if err := r.enter(ctx, id); err != nil {
		return err
	}
	count := min(max(r.chat.Unread, recent), 5*pageSize)
	if r.chat.Unread > count {
		r.console.Say("The last %d follow. /scroll-up reads earlier ones.", count)
	}
	_, err := r.readPage(ctx, client.Page{Limit: count})
	return err
}

// refresh keeps the open chat up to date, and tells when its note or its secrecy changes.
func (r *reader) refresh(ctx context.Context) error {
	chat, err := r.env.Client.Chat(ctx, r.chat.ID)
	switch {
	case client.ErrorCode(err) == client.CodeNotFound:
		if !r.gone { // it stays open, so that what is being typed does not go to another chat
			r.console.Say("The %s is gone. /chats lists the others.", narrator.ChatName(r.chat))
		}
		r.gone, r.chat.Can = true, nil
		return nil
	case err != nil:
		return err
	case chat.Note != r.chat.Note && chat.Note != "":
		r.console.Say("This chat: %s", words.Sentence(chat.Note))
	}
	r.tellSecrecy(ctx, chat)
	r.chat, r.gone = chat, false
	return nil
}

// readPage reads out a page of the open chat, from where [reader.earlier] then goes back.
func (r *reader) readPage(ctx context.Context, page client.Page) (int, error) {
	list, err := r.env.Client.Messages(ctx, r.chat.ID, page)
	if err != nil || len(list) == 0 {
		return 0, err
	}
	r.oldest = list[0].ID
	return len(list), r.readOut(ctx, list)
}

// readOut tells messages of the open chat, which makes them read.
func (r *reader) readOut(ctx context.Context, list []client.Message) error {
	var unread string
	for _, m := range list {
		r.messages.Tell(m, "")
		if m.Unread {
			unread = m.ID
		}
	}
	if unread == "" || r.keptUnread {
		return nil
	}
	if err := r.env.Client.MarkRead(ctx, unread); client.ErrorCode(err) != client.CodeNotFound {
		return err
	}
	return nil
}

// announce tells of the messages that have come or changed.
func (r *reader) announce(ctx context.Context, n follow.News) error {
	byID := map[string]client.Chat{}
	for _, chat := range n.Chats {
		byID[chat.ID] = chat
	}
	var here, elsewhere []client.Message
	for _, c := range n.Changes {
		known := r.messages.Update(c)
		m, chat := c.Message, byID[c.Chat]
		switch {
		case known || m == nil || c.Type != client.MessageAdded:
		case c.Chat == r.chat.ID:
			here = append(here, *m)
		case m.Mine, m.Blocked, chat.ID == "", chat.Muted, m.Notice == client.NoticeEvent && chat.Kind != client.Direct:
		case chat.Notify == client.NotifyMentions && !m.Mention:
		default:
			elsewhere = append(elsewhere, *m)
		}
	}
	err := errors.Join(r.readOut(ctx, here), r.refresh(ctx))
	if len(elsewhere) > flood {
		r.console.Say("%s in other chats. /next opens the next one.", words.Count(len(elsewhere), "new message"))
		return err
	}
	for _, m := range elsewhere {
		r.messages.Tell(m, narrator.ChatName(byID[m.Chat]))
	}
	return err
}

// message returns the one with a number, or for 0 the open chat's newest, or newest own.
func (r *reader) message(ctx context.Context, number int, own bool) (client.Message, error) {
	if id := r.messages.ID(number); id != "" {
		return r.env.Client.Message(ctx, id)
	} else if number > 0 {
		return client.Message{}, refusal(fmt.Sprintf("no message has the number %d", number), "")
	}
	list, err := r.env.Client.Messages(ctx, r.chat.ID, client.Page{})
	for _, m := range slices.Backward(list) {
		// One that has not been read out yet cannot be the one that is meant.
		if m.Notice == "" && (m.Mine || !own) && r.messages.Number(m.ID) > 0 {
			return m, nil
		}
	}
	return client.Message{}, cmp.Or(err, refusal("there is no message here for that", "give a message's number"))
}
