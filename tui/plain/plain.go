// Package plain is Godwit for screen readers and braille displays. It only ever appends whole
// lines, says every state in words, and leaves line editing to the terminal. What is typed is a
// message, or a command with the name that it has on the screen.
package plain

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Run is [tui.Run] in plain lines. Input and output need not be a terminal. It returns when the user
// quits, input ends or ctx does; none of these is an error.
func Run(ctx context.Context, options tui.Options) error {
	return run(ctx, options, os.Environ(), os.Stdin, os.Stdout)
}

// patience bounds a command that needs the network, as the next one waits for it. A link
// through Tor gets torPatience.
const patience, torPatience = 30 * time.Second, 4 * time.Minute

// session is all that plain mode knows. One goroutine uses it.
type session struct {
	*console
	client  *client.Client
	options tui.Options
	environ env.Env
	chosen  settings.Settings

	// chat is the open one, and oldest the first of its messages that has been read out.
	chat   client.Chat
	oldest string
	// gone is set once the user has heard that the open chat is no more.
	gone bool
	// draft holds the lines of a message in the making, and is nil otherwise.
	draft []string

	numbers numbering
	// requests holds those that have been read out, in the order of their numbers.
	requests []client.Request
	search   client.Query

	status client.Status
	// announced holds the IDs of the incoming requests that the user has heard of.
	announced map[string]bool
	// unsettled holds the user's messages whose state has changed and has not been told yet.
	unsettled map[string]client.Receipt
	settle    <-chan time.Time
}

func run(ctx context.Context, options tui.Options, environ []string, in *os.File, out io.Writer) (err error) {
	if options.Client == nil && options.Create == nil {
		return errors.New("plain: Options needs a Client or a Create function")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &session{
		console: newConsole(ctx, in, out), client: options.Client, options: options, environ: environ,
		announced: map[string]bool{}, unsettled: map[string]client.Receipt{},
	}
	var mistake error
	if s.chosen, mistake = settings.Load(options.SettingsFile); mistake != nil {
		s.say("The default settings apply, because of a mistake in %s.", mistake)
	}
	if s.client == nil {
		if err := s.welcome(ctx); err != nil {
			return s.outcome(ctx, err)
		}
		defer func() { err = errors.Join(err, s.client.Close()) }()
	}
	err = s.outcome(ctx, s.converse(ctx))
	if status, failure := s.client.Status(context.WithoutCancel(ctx)); failure == nil && status.Queued > 0 {
		s.say("%s still queued. Sending goes on whenever Godwit is running.", words.Count(status.Queued, "message"))
	}
	return err
}

// outcome drops the errors that are ways to quit.
func (s *session) outcome(ctx context.Context, err error) error {
	if errors.Is(err, errQuit) || ctx.Err() != nil {
		return nil
	}
	return err
}

// converse takes turns between what is typed and what arrives.
func (s *session) converse(ctx context.Context) error {
	cursor, err := s.client.Cursor(ctx)
	if err != nil {
		return err
	}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes, statuses, failed := make(chan []client.Change), make(chan client.Status), make(chan error, 2)
	watchers.Go(func() { failed <- s.watchChanges(watching, cursor, changes) })
	watchers.Go(func() { failed <- s.watchStatus(watching, statuses) })

	for err = s.greet(ctx); s.report(ctx, err); {
		if lines := s.takeAhead(); lines != nil {
			err = s.typed(ctx, lines)
			continue
		}
		select {
		case chunk, ok := <-s.input:
			err = s.take(chunk, ok)
		case list := <-changes:
			err = s.announce(ctx, list)
		case status := <-statuses:
			err = nil
			s.announceStatus(status)
		case <-s.settle:
			err = nil
			s.announceStates()
		case err = <-failed:
			return err
		}
	}
	return errors.Join(err, s.broken)
}

// report tells of an error, and says whether to go on.
func (s *session) report(ctx context.Context, err error) bool {
	switch {
	case errors.Is(err, errQuit), ctx.Err() != nil:
		return false
	case errors.Is(err, errDeclined):
		s.say("Nothing was changed.")
	case err != nil:
		s.say("Error: %s", words.Error(err))
	}
	return s.broken == nil
}

func (s *session) greet(ctx context.Context) error {
	account, err := s.client.Account(ctx)
	if err != nil {
		return err
	}
	unread, err := s.client.Unread(ctx)
	if err != nil {
		return err
	}
	s.say("Godwit. You are %s. Type a message and press Enter, or /help for the commands.", account.Name)
	if s.options.Hint != "" {
		s.say("%s", s.options.Hint)
	}
	if account.HasPhrase && !account.PhraseSaved {
		s.say("Your recovery phrase is not written down yet. /phrase shows it.")
	}
	if unread.Total > 0 {
		s.say("%s in %s. /next opens the next one.", words.Count(unread.Total, "unread message"), words.Count(unread.Chats, "chat"))
	}
	chats, err := s.client.Chats(ctx, 2)
	if err != nil {
		return err
	}
	if len(chats) == 1 {
		s.say("You have no contacts yet. /invite makes a link to give to someone, and /add takes theirs.")
	}
	if err := errors.Join(s.open(ctx, chats[0].ID), s.announceRequests(ctx)); err != nil || s.options.Link == "" {
		return err
	}
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.confirm("Use the link that Godwit was started with?"); err != nil {
		return err
	}
	return s.useLink(timed, s.options.Link)
}

// refusal is an error in how a command was used.
func refusal(message, hint string) error {
	return &client.Error{Code: client.CodeBadInput, Message: message, Hint: hint}
}
