package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/alerts"
	"github.com/godwit-im/godwit/internal/notify"
)

// Listener is a process that wants the user notified.
type Listener struct {
	// Screen is an ID that a screen has made up for itself, or "" for a process that shows nothing.
	Screen string
	// Environ is its environment, as from [os.Environ]. The engine calls only a desktop that is named there.
	Environ []string
	// SettingsFile, if it is set, replaces the [Options.SettingsFile] of the profile's owner. Without
	// one, Mode and Quote may stand for the settings notifications and notification_text.
	SettingsFile string
	Mode         string
	Quote        bool
}

// Notification is one for a screen to show in its terminal:
//
//	Text string // one line, without control characters
//	Mode string // the setting notifications
type Notification = alerts.Notification

// Listen has the engine notify the user, which it does only during such a call, and once however many
// there are. It calls the desktop and notify_command itself. Listen returns when ctx ends, or with a
// notification that is this screen's to show, and is then to be called again.
func (c *Client) Listen(ctx context.Context, l Listener) (Notification, error) {
	return call(ctx, c, listenOp, alerts.Listener{Screen: l.Screen, Place: notify.PlaceOf(l.Environ), SettingsFile: l.SettingsFile, Mode: l.Mode, Quote: l.Quote})
}

var listenOp = define("alerts.listen", func(o *owner, ctx context.Context, l alerts.Listener) (Notification, error) {
	return o.Alerts.Listen(ctx, l)
})

// Focus says that the user is looking at a chat on a screen, so that it does not notify. That holds,
// and the call lasts, until ctx or the process ends.
func (c *Client) Focus(ctx context.Context, screen, chat string) error {
	return do(ctx, c, focusOp, focusParams{screen, chat})
}

var focusOp = defineDo("alerts.focus", func(o *owner, ctx context.Context, p focusParams) error {
	return o.Alerts.Audience.Focus(ctx, p.Screen, p.Chat)
})

type focusParams struct{ Screen, Chat string }
