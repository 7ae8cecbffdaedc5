// Package plain is Godwit for screen readers and braille displays. It only ever appends whole
// lines, says every state in words, and leaves line editing to the terminal. What is typed is a
// message, or a command from the table of actions that the screen shares.
package plain

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/notify"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/follow"
	"github.com/godwit-im/godwit/tui/internal/table"
	"github.com/godwit-im/godwit/tui/internal/welcome"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
	"github.com/godwit-im/godwit/tui/plain/internal/pages"
)

// Run is [tui.Run] in plain lines. Input and output need not be a terminal. It returns when the user
// quits, input ends or ctx does; none of these is an error.
func Run(ctx context.Context, options tui.Options) error {
	return run(ctx, options, os.Environ(), os.Stdin, os.Stdout)
}

// session routes what is typed and what arrives. One goroutine uses it.
type session struct {
	console *console.Console
	env     *action.Env
	table   *table.Table

	presenters map[string]presenter
	pages      *pages.Presenter
	messages   *narrator.Messages
	status     *narrator.Status
	reader     *reader
	writer     *writer
	requests   *requests
	// rows holds the numbers of the rows that have been read out, by command and ID.
	rows map[string]map[string]int
}

func newSession(c *console.Console, options tui.Options, environ []string) *session {
	s := &session{console: c, rows: map[string]map[string]int{}}
	s.env = &action.Env{
		Client: options.Client, Environ: environ, Clock: time.Now, SettingsFile: options.SettingsFile, SettingsChanged: func() {},
		Shortcut: func(name string) string { return "/" + name }, ChatName: narrator.ChatName, Service: options.Service,
	}
	s.env.Settings, s.env.Mistake = settings.Load(options.SettingsFile)
	s.table = table.New(s.env)
	s.messages, s.status = narrator.NewMessages(c, s.env), &narrator.Status{Out: c, Env: s.env}
	s.reader = &reader{console: c, env: s.env, table: s.table, messages: s.messages, entered: func() { s.writer.drafting, s.table.Messages.Thread = false, "" }}
	s.pages = &pages.Presenter{Console: c, Run: s.runCommand, Number: s.rowNumber, Show: s.reader.show, Open: func(ctx context.Context, chat client.Chat) error {
		return s.reader.open(ctx, chat.ID)
	}}
	s.writer = &writer{console: c, env: s.env, table: s.table, messages: s.messages, pages: s.pages, chat: &s.reader.chat}
	s.requests = &requests{console: c, env: s.env, people: s.table.People, pages: s.pages}
	s.presenters = s.newPresenters()
	maps.Copy(s.presenters, navigator{s.reader, s.pages}.presenters())
	return s
}

func run(ctx context.Context, options tui.Options, environ []string, in *os.File, out io.Writer) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newSession(console.New(ctx, in, out), options, environ)
	if s.env.Mistake != nil {
		s.console.Say("The default settings apply, because of a mistake in %s.", s.env.Mistake)
	}
	if options.Client == nil {
		w := &welcome.Model{Env: s.env, Create: options.Create, Recover: options.Recover, Join: options.Join, Link: options.Link}
		if !w.Complete() {
			return welcome.ErrIncomplete
		}
		if err := s.pages.Start(ctx, "", "", w.Start()); w.Created == nil {
			return unlessQuit(ctx, err)
		}
		defer func() { err = errors.Join(err, w.Created.Close()) }()
		s.env.Client, options.Link = w.Created, w.Link
	}
	err = unlessQuit(ctx, s.converse(ctx, options))
	if farewell := follow.Farewell(ctx, s.env.Client, options.Service); farewell != "" {
		s.console.Say("%s", farewell)
	}
	return err
}

// unlessQuit drops the errors that are ways to quit.
func unlessQuit(ctx context.Context, err error) error {
	if errors.Is(err, console.ErrQuit) || ctx.Err() != nil {
		return nil
	}
	return err
}

// converse takes turns between what is typed and what arrives.
func (s *session) converse(ctx context.Context, options tui.Options) error {
	follower := follow.New(s.env.Client)
	first, status, err := follower.Start(ctx, 2)
	if err != nil {
		return err
	}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	news, statuses, failed := make(chan follow.News), make(chan client.Status, 1), make(chan error, 2)
	statuses <- status
	watchers.Go(func() { failed <- forward(watching, follower.Changes, news) })
	watchers.Go(func() { failed <- forward(watching, s.nextStatus(follower), statuses) })

	// The open chat needs no focus, as what arrives there is read at once.
	notifications := follow.NewNotifications(s.env.Environ, options.SettingsFile, options.NoDesktop)

	s.env.Account = *first.Account
	err = s.greet(ctx, options, first)
	for s.report(ctx, err) {
		if staying := s.table.Staying; !s.writer.drafting && staying.OfferIsDue() && s.env.Service.FirstOffer() {
			s.console.Say("%s.", staying.Offer())
		}
		notifications.Listen(watching, s.env.Client, s.env.Settings)
		if lines := s.console.TakeLines(); lines != nil {
			err = s.typed(ctx, lines)
			continue
		}
		err = nil
		select {
		case chunk, ok := <-s.console.Input:
			err = s.console.Feed(chunk, ok)
		case n := <-news:
			err = s.announce(ctx, n)
		case status := <-statuses:
			s.status.Update(status)
		case n := <-notifications.C:
			if n.Mode == "terminal" || n.Mode == "bell" { // otherwise the line that has been said is enough
				s.console.Signal(notify.InTerminal(s.env.Environ, n.Mode, n.Text))
			}
		case <-s.messages.Settled:
			s.messages.TellStates()
		case err := <-failed:
			return err
		}
	}
	return errors.Join(err, s.console.Broken)
}

// nextStatus tells of a stalled owner at once, as the conversation may be waiting for that very process.
func (s *session) nextStatus(follower *follow.Follower) func(context.Context) (client.Status, error) {
	return func(ctx context.Context) (client.Status, error) {
		status, err := follower.Status(ctx)
		if err != nil || !status.Stalled {
			return status, err
		}
		s.console.Interject("Problem: " + words.Sentence(status.Fault))
		return follower.Status(ctx)
	}
}

// forward sends on all that next returns, until it fails.
func forward[T any](ctx context.Context, next func(context.Context) (T, error), to chan<- T) error {
	for {
		value, err := next(ctx)
		if err != nil {
			return err
		}
		select {
		case to <- value:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// report tells of an error, and says whether to go on.
func (s *session) report(ctx context.Context, err error) bool {
	switch {
	case errors.Is(err, console.ErrQuit), ctx.Err() != nil:
		return false
	case errors.Is(err, console.ErrDeclined):
		s.console.Say("Nothing was changed.")
	case err != nil:
		s.console.Say("Error: %s", words.Error(err))
	}
	return s.console.Broken == nil
}

// announce tells what has changed. Nothing that arrives changes the open chat.
func (s *session) announce(ctx context.Context, n follow.News) error {
	err := s.reader.announce(ctx, n)
	if n.Requests != nil {
		s.requests.announce(ctx, *n.Requests)
	}
	return err
}

func (s *session) greet(ctx context.Context, options tui.Options, first follow.News) error {
	unread, err := s.env.Client.Unread(ctx)
	if err != nil {
		return err
	}
	s.console.Say("Godwit. You are %s. Type a message and press Enter, or /help for the commands.", s.env.Account.Name)
	if options.Client == nil && s.env.Account.Home.Embedded {
		s.console.Say("%s", words.OwnRelay)
	}
	if options.Hint != "" {
		s.console.Say("%s", options.Hint)
	}
	if s.table.Account.PhraseUnsaved() {
		s.console.Say("Your recovery phrase is not written down yet. /phrase shows it.")
	}
	if unread.Total > 0 {
		s.console.Say("%s in %s. /next opens the next one.", words.Count(unread.Total, "unread message"), words.Count(unread.Chats, "chat"))
	}
	if len(first.AllChats) == 1 {
		s.console.Say("You have no contacts yet. /invite makes a link to give to someone, and /add takes theirs.")
	}
	err = s.reader.open(ctx, first.AllChats[0].ID)
	s.requests.announce(ctx, *first.Requests)
	if err != nil || options.Link == "" {
		return err
	}
	return s.offerLink(ctx, "Use the link that Godwit was started with?", options.Link)
}

// offerLink asks first, because a command that is given a link acts on it at once.
func (s *session) offerLink(ctx context.Context, question, link string) error {
	if err := s.console.Confirm(question); err != nil {
		return err
	}
	return s.pages.Start(ctx, "", "", action.UseLink(link))
}

// rowNumber numbers a list's rows. The outbox shares its numbers with the messages.
func (s *session) rowNumber(ctx context.Context, command, id string) int {
	if command == "/outbox" {
		if number := s.messages.Number(id); number > 0 {
			return number
		}
		m, _ := s.env.Client.Message(ctx, id) // not all that is sent is a message
		m.ID = id
		return s.messages.Note(m)
	}
	if s.rows[command] == nil {
		s.rows[command] = map[string]int{}
	}
	numbers := s.rows[command]
	if numbers[id] == 0 {
		numbers[id] = len(numbers) + 1
	}
	return numbers[id]
}

// refusal is an error in how a command was used.
func refusal(message, hint string) error { return action.Refuse(message, hint).Err }
