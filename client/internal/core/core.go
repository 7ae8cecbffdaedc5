// Package core is what every feature of the client is built on: the account with its store, the
// outbox, the inbox, and word of each commit. Whatever else a feature needs, its constructor names.
package core

import (
	"log/slog"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Core is the common parts of one open profile.
type Core struct {
	*account.Self
	Outbox *outbox.Outbox
	Inbox  *inbox.Inbox
	Log    *slog.Logger
	// Preferences is the user's settings file.
	Preferences settings.Live
	Mentions    mention.Reader
	// Committed fires after every commit, so whenever the change log may have grown, and when the
	// status may have changed without one.
	Committed wake.Signal

	mu        sync.Mutex
	commitErr error
}

// Connectivity is for a feature that acts for a person who is waiting, as a client may start offline.
type Connectivity interface {
	// GoOnline starts the workers, if they are not running.
	GoOnline()
	Online() bool
}

// New reads the account from an open store. beforeCommit is the tests' hook, or nil.
func New(store *profile.Store, now func() time.Time, log *slog.Logger, beforeCommit func() error) (*Core, error) {
	self, err := account.Load(store, now)
	if err != nil {
		return nil, err
	}
	c := &Core{Self: self, Outbox: outbox.New(store, now, self, log), Inbox: inbox.New(self, log), Log: log}
	c.Mentions = mention.Reader{Me: self.Account, Keywords: func() []string {
		s, _ := c.Preferences.Get() // the screen reports a mistake
		return s.Keywords
	}}
	store.BeforeCommit, store.AfterCommit = beforeCommit, c.afterCommit
	return c, nil
}

// MentionedDirectly reports whether a text in a direct chat mentions the user.
func (c *Core) MentionedDirectly(text string, from protocol.AccountID) bool {
	return c.Mentions.Mentioned(text, from, nil, func() []mention.Member { return []mention.Member{{Account: c.Account, Name: c.State().Name}} })
}

// CommitErr returns why the last commit failed, if it did.
func (c *Core) CommitErr() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.commitErr
}

func (c *Core) afterCommit(err error) {
	c.mu.Lock()
	c.commitErr = err
	c.mu.Unlock()
	c.Committed.Fire()
}
