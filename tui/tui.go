// Package tui is Godwit's full-screen client.
//
// The root model routes input and lays out the panes, which are packages of their own. Everything
// that a user can do is an entry in the table of actions, which plain mode shares. The screen calls
// the engine only from commands, never while updating or drawing.
package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/follow"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/welcome"
)

// Options says what the screen opens on.
type Options struct {
	// Client is the open profile. The caller closes it.
	Client *client.Client
	// Create, Recover and Join are all needed if Client is nil. The welcome then passes the user's
	// answers to one of them: for a new account, one that comes back with a backup, or a further
	// device. After a failure it asks again. Run closes the client that is returned.
	Create  func(context.Context, client.Setup) (*client.Client, error)
	Recover func(context.Context, client.Setup, client.Recovery) (*client.Client, error)
	Join    func(context.Context, client.Joining) (*client.Client, error)
	// Link is a link, or an invite file's text, to act on at the start.
	Link string
	// Hint is a line of advice that stays above the chat.
	Hint string
	// SettingsFile is read at the start, and changed from the screen. If it is
	// empty the defaults apply, and changes last until the screen closes.
	SettingsFile string
	// Service keeps Godwit online after the screen has closed. If it is nil, that is not on offer.
	Service Service
	// NoDesktop keeps this screen's notifications in its terminal.
	NoDesktop bool
}

// Run shows the screen on standard input and output until the user quits, ctx
// ends or the process is told to stop; none of these is an error. By then the
// terminal is restored, and every message and draft is stored.
func Run(ctx context.Context, options Options) error {
	return run(ctx, options, os.Environ(), os.Stdin, os.Stdout)
}

func run(ctx context.Context, options Options, environ []string, in, out *os.File) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(ctx, options, environ)
	if options.Client == nil && !m.welcome.Complete() {
		return welcome.ErrIncomplete
	}
	defer m.composer.RemoveScratch()
	err := term.Run(ctx, m, in, out)
	cancel()
	if m.env.Status.Stalled {
		fmt.Fprintln(out, "Waiting to store what you typed:", m.env.Status.Fault)
	}
	m.composer.SaveDraft()
	m.composer.KeepThreadDrafts()
	m.ui.Loop.Wait()
	if c := cmp.Or(options.Client, m.welcome.Created); c != nil && err == nil {
		if farewell := follow.Farewell(ctx, c, options.Service); farewell != "" {
			fmt.Fprintln(out, farewell)
		}
	}
	if m.welcome.Created != nil {
		err = errors.Join(err, m.welcome.Created.Close())
	}
	return errors.Join(err, m.fatal)
}
