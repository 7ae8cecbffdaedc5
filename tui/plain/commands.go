package plain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/rooms"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
)

// presenter is plain mode's part in an action that is more than a flow of pages.
type presenter struct {
	run func(context.Context, action.Target) error // nil leaves it to the action's own flow
	// first sees what follows the command before any target is chosen, and says whether it has dealt with it.
	first func(ctx context.Context, arg string) (bool, error)
	// own makes the user's own newest message the one that is meant without a number.
	own bool
}

func (s *session) newPresenters() map[string]presenter {
	r, w := s.reader, s.writer
	return map[string]presenter{
		"send": {run: w.sendDraft}, "draft": {run: w.startDraft}, "discard": {run: w.discardDraft},
		"reply": {run: w.reply}, "edit": {run: w.edit, own: true}, "attach": {run: w.attach},
		"delete": {own: true}, "cancel": {own: true}, "retry": {first: w.retryAll, own: true},
		"newest": {run: r.newest}, "scroll-up": {run: r.earlier}, "chats": {run: r.listChats}, "go": {run: r.goTo},
		"next": {run: r.nextUnread}, "search": {run: r.search}, "show": {run: r.show},
		"accept":  {first: func(ctx context.Context, arg string) (bool, error) { return true, s.requests.accept(ctx, r.chat, arg) }},
		"dismiss": {run: s.requests.dismiss},
		"block":   {first: s.requests.block},
		"open":    {run: s.openLink},
		"thread":  {run: s.openThread, first: s.leaveThread},
		"status":  {run: s.sayStatus},
		"help":    {run: s.help},
		"quit":    {run: func(context.Context, action.Target) error { return console.ErrQuit }},
	}
}

// typed acts on a line, or on several that were pasted together. Those are never sent or run,
// unless they are one wrapped link.
func (s *session) typed(ctx context.Context, lines []string) error {
	text := strings.Join(lines, "\n")
	name, arg := words.First(strings.TrimSpace(text))
	isCommand := strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "//")
	switch {
	case len(lines) > 1 && (!isCommand || !action.IsLink(arg)):
		return s.writer.addToDraft(ctx, lines, true)
	case name == "/me" && arg != "":
		text = prose.ActionPrefix + arg
	case isCommand:
		return s.runCommand(ctx, name[1:], arg)
	case strings.HasPrefix(name, "//"):
		text = prose.NoAction(strings.Replace(text, "/", "", 1))
	}
	return s.writer.write(ctx, text)
}

// runCommand starts the first action of a name that is available.
func (s *session) runCommand(ctx context.Context, name, arg string) error {
	named := s.actions(func(a *action.Action) bool { return a.Name == name })
	if named == nil {
		return refusal("there is no command /"+name, "/help lists them, and a message that starts with a slash needs two")
	}
	if arg != "" && !slices.ContainsFunc(named, func(a *action.Action) bool { return a.Arg+a.LineArg != "" }) {
		return refusal("/"+name+" takes nothing after it", "a message that starts with a slash needs two")
	}
	if err := s.refresh(ctx); err != nil {
		return err
	}
	p := s.presenters[name]
	if p.first != nil {
		if handled, err := p.first(ctx, arg); handled || err != nil {
			return err
		}
	}
	t, err := s.target(ctx, named[0].On, p.own, arg)
	if err != nil {
		return err
	}
	switch i := slices.IndexFunc(named, func(a *action.Action) bool { return a.Available(t) }); {
	case i < 0 && t.Message != nil:
		return refusal(fmt.Sprintf("/%s does not apply to message %d", name, s.messages.Number(t.Message.ID)), "")
	case i < 0:
		return refusal("/"+name+" does not apply here", "you are in "+narrator.ChatName(s.reader.chat))
	case p.run != nil:
		return p.run(ctx, t)
	default:
		return s.pages.Start(ctx, "/"+name, t.Arg, named[i].Start(t))
	}
}

func (s *session) actions(match func(*action.Action) bool) (found []*action.Action) {
	for i := range s.table.Actions {
		if a := &s.table.Actions[i]; a.In(action.Lines) && match(a) {
			found = append(found, a)
		}
	}
	return found
}

// refresh reads what decides whether an action is available, as its changes may not have been heard of yet.
func (s *session) refresh(ctx context.Context) error {
	c := s.env.Client
	own, accountErr := c.Account(ctx)
	status, statusErr := c.Status(ctx)
	open, requestsErr := c.Requests(ctx)
	if err := errors.Join(accountErr, statusErr, requestsErr, s.reader.refresh(ctx)); err != nil {
		return err
	}
	s.env.Account, s.env.Status = own, status
	s.table.People.SetRequests(open)
	s.table.Rooms.Room, _ = rooms.Read(ctx, c, s.reader.chat) // on a failure its actions are not on offer
	return nil
}

// target finds the message or the person that a command names.
func (s *session) target(ctx context.Context, on action.Subject, own bool, arg string) (t action.Target, err error) {
	t = action.Target{Arg: arg, Chat: s.reader.chat}
	switch {
	case on == action.OnMessage:
		number, rest := leadingNumber(arg)
		m, err := s.reader.message(ctx, number, own)
		if err != nil {
			return t, err
		}
		t.Arg, t.Message = rest, &m
		t.Chat, err = s.env.Client.Chat(ctx, m.Chat)
		return t, err
	case on == action.OnPerson && arg != "":
		id, err := s.env.Client.FindPerson(ctx, arg)
		if err != nil {
			return t, err
		}
		t.Arg = ""
		t.Chat, err = s.env.Client.Chat(ctx, id)
		if client.ErrorCode(err) == client.CodeNotFound { // a stranger
			t.Chat, err = client.Chat{ID: id, Name: arg, Can: client.Abilities{client.CanBlock, client.CanUnblock}}, nil
		}
		return t, err
	}
	return t, nil
}

// leadingNumber splits a number off the start of text. It is 0 if there is none.
func leadingNumber(text string) (number int, rest string) {
	first, rest := words.First(text)
	if number, err := strconv.Atoi(strings.TrimSuffix(first, ".")); err == nil && number > 0 {
		return number, rest
	}
	return 0, text
}

func (s *session) openLink(ctx context.Context, t action.Target) error {
	if kind, err := client.LinkKind(t.Message.Text); err == nil {
		return s.offerLink(ctx, "Use the "+kind+" link in that message?", t.Message.Text)
	}
	return s.pages.Start(ctx, "/open", "", messages.Addresses(links.InText(inert.Text(t.Message.Text))...))
}

func (s *session) sayStatus(ctx context.Context, t action.Target) error {
	unread, err := s.env.Client.Unread(ctx)
	if err != nil {
		return err
	}
	s.console.Say("You are in %s. %s, and %s.", narrator.ChatName(t.Chat), words.Count(unread.Total, "unread message"), words.Count(unread.Requests, "request"))
	s.status.Tell()
	return nil
}
