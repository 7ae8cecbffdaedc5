package follow

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/settings"
)

// Notifications is a screen's part in the engine's notifications: it listens for those that are its
// to show, and says which chat is being looked at. One goroutine uses it.
type Notifications struct {
	// C gets what is to be shown. While the screen is too busy to take one, later ones are dropped.
	C chan client.Notification

	listener                    client.Listener
	chat                        string
	stopListening, stopWatching context.CancelFunc
}

// NewNotifications starts nothing.
func NewNotifications(environ []string, settingsFile string, noDesktop bool) *Notifications {
	if noDesktop {
		environ = nil
	}
	return &Notifications{
		C: make(chan client.Notification, 1), listener: client.Listener{Screen: rand.Text(), Environ: environ, SettingsFile: settingsFile},
		stopListening: func() {}, stopWatching: func() {},
	}
}

// Listen listens until ctx ends. Call it again when the settings may have changed.
func (n *Notifications) Listen(ctx context.Context, c *client.Client, s settings.Settings) {
	if n.listener.Mode == s.Notifications && n.listener.Quote == s.NotificationText {
		return
	}
	n.stopListening()
	ctx, n.stopListening = context.WithCancel(ctx)
	n.listener.Mode, n.listener.Quote = s.Notifications, s.NotificationText
	listener := n.listener
	go repeat(ctx, func() error {
		next, err := c.Listen(ctx, listener)
		if err == nil {
			select {
			case n.C <- next:
			default:
			}
		}
		return err
	})
}

// Watch says which chat is being looked at, if any, until ctx ends.
func (n *Notifications) Watch(ctx context.Context, c *client.Client, chat string) {
	if chat == n.chat {
		return
	}
	n.stopWatching()
	n.chat = chat
	if screen := n.listener.Screen; chat != "" {
		ctx, n.stopWatching = context.WithCancel(ctx)
		go repeat(ctx, func() error { return c.Focus(ctx, screen, chat) })
	}
}

// repeat outlasts failures, which the screen's other calls report.
func repeat(ctx context.Context, call func() error) {
	for ctx.Err() == nil {
		if call() != nil {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}
