package alerts

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/notify"
)

// desktopTimeout bounds a call to the desktop.
const desktopTimeout = 3 * time.Second

// Listener is a process for whose sake the engine notifies.
type Listener struct {
	// Screen is the ID of a screen, or "" for a process that cannot show anything.
	Screen       string
	Place        notify.Place
	SettingsFile string
	// Mode and Quote stand for the settings of a screen that has no file.
	Mode  string
	Quote bool
}

// Notification is one that a screen is to show in its terminal.
type Notification struct {
	// Text is one inert line.
	Text string
	// Mode is the value of the setting "notifications".
	Mode string
}

type listening struct {
	Listener
	show chan Notification
}

type focus struct{ chat string }

// Audience is who listens, and what they look at. Each lasts only as long as its call. The zero
// value is ready.
type Audience struct {
	joined wake.Signal

	mu        sync.Mutex
	listeners []*listening
	focused   []*focus
	// lastUsed is the screen that last took the focus.
	lastUsed string
}

func (au *Audience) join(ctx context.Context, l Listener) (Notification, error) {
	me := &listening{l, make(chan Notification, 1)}
	defer enter(au, &au.listeners, me)()
	au.joined.Fire()
	select {
	case n := <-me.show:
		return n, nil
	case <-ctx.Done():
		return Notification{}, ctx.Err()
	}
}

// Focus keeps a chat from notifying until ctx ends.
func (au *Audience) Focus(ctx context.Context, screen, chat string) error {
	au.mu.Lock()
	au.lastUsed = screen
	au.mu.Unlock()
	defer enter(au, &au.focused, &focus{chat})()
	<-ctx.Done()
	return ctx.Err()
}

// enter adds an entry to one of the audience's lists.
func enter[T comparable](au *Audience, list *[]T, entry T) (leave func()) {
	au.mu.Lock()
	defer au.mu.Unlock()
	*list = append(*list, entry)
	return func() {
		au.mu.Lock()
		defer au.mu.Unlock()
		*list = slices.DeleteFunc(*list, func(other T) bool { return other == entry })
	}
}

func (au *Audience) watches(chat string) bool {
	au.mu.Lock()
	defer au.mu.Unlock()
	return slices.ContainsFunc(au.focused, func(f *focus) bool { return f.chat == chat })
}

// await returns once somebody listens.
func (au *Audience) await(ctx context.Context) error {
	return au.joined.Until(ctx, func() (bool, error) { return len(au.present()) > 0, ctx.Err() })
}

// present lists the listeners, the one nearest to the user first: the screen that was last used,
// other screens from the newest, and then the rest.
func (au *Audience) present() []*listening {
	au.mu.Lock()
	defer au.mu.Unlock()
	distance := func(l *listening) int {
		switch l.Screen {
		case "":
			return 2
		case au.lastUsed:
			return 0
		}
		return 1
	}
	list := slices.Clone(au.listeners)
	slices.Reverse(list)
	slices.SortStableFunc(list, func(a, b *listening) int { return distance(a) - distance(b) })
	return list
}

// tell notifies in one place: a listener's desktop if the mode allows it and that works, else a screen.
func (au *Audience) tell(ctx context.Context, listeners []*listening, mode, text string) {
	if mode == "off" {
		return
	}
	// The news is marked as told, so an owner that is closing still tells it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), desktopTimeout)
	defer cancel()
	lead := listeners[0]
	overSSH := lead.Screen != "" && lead.Place.Remote
	for _, l := range listeners {
		if (mode == "desktop" || mode == "auto" && !overSSH && l.Place.HasDesktop) && notify.Desktop(ctx, l.Place, text) == nil {
			return
		}
	}
	for _, l := range au.present() { // some may have left meanwhile
		if l.Screen != "" && len(l.show) == 0 {
			l.show <- Notification{text, mode}
			return
		}
	}
}
