// Package tui is Godwit's full-screen client.
//
// The root model routes input and lays out the panes, which are packages of
// their own. Everything a user can do is an entry in one table of actions. The
// screen learns of changes by waiting on the engine's change log and status, and
// calls the engine only from commands, never while updating or drawing.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Options says what the screen opens on.
type Options struct {
	// Client is the open profile. The caller closes it.
	Client *client.Client
	// Create is used if Client is nil: the screen welcomes the user and passes on
	// their answers. It is called again if it fails. Run closes the client it returns.
	Create func(context.Context, client.Setup) (*client.Client, error)
	// Recover is like Create, for an account that comes back with a backup. If it
	// is nil, the welcome does not ask for one.
	Recover func(context.Context, client.Setup, client.Recovery) (*client.Client, error)
	// Join is like Create, for a further device of an account. If it is nil, the
	// welcome refuses a device link.
	Join func(context.Context, client.Joining) (*client.Client, error)
	// Link is a link, or an invite file's text, to act on at the start.
	Link string
	// Hint is a line of advice that stays above the chat.
	Hint string
	// SettingsFile is read at the start, and changed from the screen. If it is
	// empty the defaults apply, and changes last until the screen closes.
	SettingsFile string
}

// ErrNotTerminal is returned by [Run] if standard input or output is redirected.
var ErrNotTerminal = term.ErrNotTerminal

// Run shows the screen on standard input and output until the user quits, ctx
// ends or the process is told to stop; none of these is an error. By then the
// terminal is restored, and every message and draft is stored.
func Run(ctx context.Context, options Options) error {
	return run(ctx, options, os.Environ(), os.Stdin, os.Stdout)
}

func run(ctx context.Context, options Options, environ []string, in, out *os.File) error {
	if options.Client == nil && options.Create == nil {
		return errors.New("tui: Options needs a Client or a Create function")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(ctx, options, environ)
	defer func() { _ = os.RemoveAll(m.scratch) }()
	err := term.Run(ctx, m, in, out)
	cancel()
	m.saveDraft()
	<-m.lastWrite
	m.jobs.Wait()
	if m.created != nil {
		m.client = m.created
	}
	if m.client != nil && err == nil {
		if status, err := m.client.Status(context.WithoutCancel(ctx)); err == nil && status.Queued > 0 {
			fmt.Fprintf(out, "%s still queued. Sending goes on whenever Godwit is running.\n", words.Count(status.Queued, "message"))
		}
	}
	if m.created != nil {
		err = errors.Join(err, m.created.Close())
	}
	return errors.Join(err, m.fatal)
}
