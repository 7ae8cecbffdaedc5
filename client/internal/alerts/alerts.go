// Package alerts notifies the user of what arrives, once, while a screen or a service listens.
//
// It follows the change log, and stores how far it has got before it notifies. So the profile's next
// owner neither repeats a notification nor skips what had yet to be told.
package alerts

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

// Arrivals are told together once they pause, or after a while if they do not. A backlog comes in
// pages and from several relays, so it gets longer.
const (
	pause, maxWait               = 400 * time.Millisecond, 10 * time.Second
	backlogPause, backlogMaxWait = 1500 * time.Millisecond, time.Minute
	// rest keeps a stream of commits from being looked at one by one.
	rest = 50 * time.Millisecond
)

// told is the change log's cursor up to which everything has been told, or passed over.
const told = profile.Cell[uint64]("alerts_told")

// page is how many changes are read at once.
const page = 1000

// Alerts is one profile's notifications.
type Alerts struct {
	*core.Core
	Audience Audience
	Command  *Command
	// catchingUp reports whether what waited elsewhere is still being fetched.
	catchingUp func(*profile.Tx) bool
}

// New starts nothing.
func New(c *core.Core, catchingUp func(*profile.Tx) bool) *Alerts {
	return &Alerts{Core: c, Command: newCommand(c), catchingUp: catchingUp}
}

// Listen has the user notified until ctx ends, or until there is a notification for this screen to show.
func (a *Alerts) Listen(ctx context.Context, l Listener) (Notification, error) {
	a.Preferences.Use(l.SettingsFile)
	return a.Audience.join(ctx, l)
}

// batch is what has arrived since the last notification.
type batch struct {
	// stored is the value of told, and cursor how far the log has been read.
	stored, cursor uint64
	news           []history.Change
	// passedOver is set if something that is still unread is not to be told.
	passedOver          bool
	first, latest       time.Time
	backlog, catchingUp bool
}

// wait returns how long the news should yet be held.
func (b *batch) wait(now time.Time) time.Duration {
	switch {
	case b.catchingUp:
		return min(pause, b.first.Add(backlogMaxWait).Sub(now))
	case b.backlog:
		return min(b.latest.Add(backlogPause).Sub(now), b.first.Add(backlogMaxWait).Sub(now))
	case len(b.news) > 3:
		return min(b.latest.Add(backlogPause).Sub(now), b.first.Add(maxWait).Sub(now))
	}
	return b.latest.Add(pause).Sub(now)
}

// Run notifies until ctx ends. While nobody listens it does nothing.
func (a *Alerts) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { a.Command.run(ctx) })
	var b batch
	for failures := 0; a.Audience.await(ctx) == nil; {
		committed := a.Committed.C()
		wait, err := a.step(ctx, &b)
		if err != nil {
			a.Log.Error("notifying failed", "error", err)
			failures++
			wait, committed = wake.Backoff(failures), nil
		}
		if !wake.Sleep(ctx, wait, committed) || !wake.Sleep(ctx, rest, nil) {
			return
		}
	}
}

// step reads on, notifies if it is time, and returns how long nothing more is due.
func (a *Alerts) step(ctx context.Context, b *batch) (time.Duration, error) {
	for more := true; more; {
		var err error
		more, err = profile.Read(a.Store, func(tx *profile.Tx) bool { return a.gather(tx, b) })
		if err != nil || ctx.Err() != nil {
			return 0, err
		}
	}
	if len(b.news) == 0 && !b.passedOver && b.cursor-b.stored < page {
		return wake.Forever, nil
	}
	if wait := b.wait(time.Now()); len(b.news) > 0 && wait > 0 {
		return wait, nil
	}
	listeners := a.Audience.present()
	if len(listeners) == 0 {
		return 0, nil
	}
	chosen, _ := a.Preferences.Get() // the screen and the doctor report a mistake
	if lead := listeners[0]; lead.SettingsFile == "" && lead.Mode != "" {
		chosen.Notifications, chosen.NotificationText = lead.Mode, lead.Quote
	}
	event, err := profile.Read(a.Store, func(tx *profile.Tx) Event { return a.describe(tx, b.news, chosen.NotificationText) })
	if err != nil {
		return 0, err
	}
	cursor := b.cursor
	*b = batch{stored: cursor, cursor: cursor}
	err = a.Store.Update(func(tx *profile.Tx) error {
		told.Put(tx, cursor)
		return nil
	})
	if event.Type != "" { // even on a full disk
		a.Command.queue(chosen.NotifyCommand, event)
		a.Audience.tell(ctx, listeners, chosen.Notifications, event.Summary)
	}
	return wake.Forever, err
}

// gather adds a page of the change log to b, and reports whether there is more.
func (a *Alerts) gather(tx *profile.Tx, b *batch) bool {
	latest, now := history.Cursor(tx), time.Now()
	if b.cursor == 0 {
		b.stored, _ = told.Get(tx)
	}
	b.cursor = min(max(b.cursor, b.stored, latest-min(latest, history.LogSize)), latest)
	changes, _ := history.Changes(tx, b.cursor, page)
	b.cursor += uint64(len(changes))
	for _, change := range changes {
		if !change.News {
			continue
		}
		switch found, open := a.look(tx, change); {
		case found != nil:
			if len(b.news) == 0 {
				b.first = now
			}
			b.news, b.latest = append(b.news, change), now
		case open:
			b.passedOver = true
		}
	}
	if b.catchingUp { // the pause counts from its end
		b.latest = now
	}
	b.catchingUp = len(b.news) > 0 && a.catchingUp(tx)
	b.backlog = b.backlog || b.catchingUp
	return len(changes) == page
}

// item is a message with its chat, or a request.
type item struct {
	chat    history.Chat
	message history.Message
	request history.Request
}

// look returns what a change is about, if that is to be told as things now stand. open says whether
// it is still unread or unanswered.
func (a *Alerts) look(tx *profile.Tx, change history.Change) (_ *item, open bool) {
	if change.Type == history.RequestChanged {
		if r, _ := history.GetRequest(tx, change.Chat); r.Incoming {
			return &item{request: r}, true
		}
		return nil, false
	}
	m, _ := history.Get(tx, change.Message)
	if !m.Unread {
		return nil, false
	}
	chat, _ := history.GetChat(tx, m.Chat)
	if level := chat.Prefs.Level(); level == history.NotifyNone || level == history.NotifyMentions && !m.Mention || a.Audience.watches(chat.ID) {
		return nil, true
	}
	return &item{chat: chat, message: m}, true
}
