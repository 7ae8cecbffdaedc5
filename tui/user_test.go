//go:build unix

package tui

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/tui/internal/ui"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/termtest"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
)

const (
	up, down, end, pageUp = "\x1b[A", "\x1b[B", "\x1b[F", "\x1b[5~"
	focus, blur           = "\x1b[I", "\x1b[O"
	ctrlG, ctrlK, ctrlN   = "\x07", "\x0b", "\x0e"
	ctrlR, ctrlU, esc     = "\x12", "\x15", "\x1b"
)

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// user is a real account, and the terminal that its screen is on while that is open.
type user struct {
	*termtest.Terminal
	c    *client.Client
	t    *testing.T
	id   string
	dir  string
	quit func()

	environ  []string
	settings string // the file
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (u *user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) options() client.Options {
	return client.Options{Dir: u.dir, Screen: true, FetchOnRequest: true, StartRelay: func(dir string, lan bool) (client.EmbeddedRelay, error) { return relay.Embed(dir, lan) }}
}

func newUser(t *testing.T, name string, home *testnet.Server) *user {
	u := &user{t: t, dir: t.TempDir()}
	u.c = must(client.Create(t.Context(), u.options(), client.Setup{Name: name, Link: home.Link()}))
	u.id = must(u.c.Account(t.Context())).ID
	t.Cleanup(func() { u.c.Close() })
	return u
}

// friends returns Alice and, as her contacts, the others, all on one relay.
func friends(t *testing.T, names ...string) (*testnet.Server, *user, []*user) {
	t.Parallel()
	home := testnet.Relay(t)
	alice := newUser(t, "Alice", home)
	var others []*user
	for _, name := range names {
		other := newUser(t, name, home)
		other.ask(alice, "")
		must(alice.c.Accept(t.Context(), other.id))
		other.await(func() bool { return len(must(other.c.Contacts(t.Context()))) == 1 })
		others = append(others, other)
	}
	return home, alice, others
}

// ask sends a contact request, and waits until it has arrived.
func (u *user) ask(whom *user, note string) {
	ctx := u.t.Context()
	before := must(whom.c.Unread(ctx)).Requests
	must(u.c.AddContact(ctx, must(whom.c.Invite(ctx, client.InviteOptions{})).Link, note))
	whom.await(func() bool { return must(whom.c.Unread(ctx)).Requests > before })
}

// await checks a condition after every change to the profile.
func (u *user) await(holds func() bool) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.t.Context(), 4*ui.CallTimeout)
	defer cancel()
	for cursor := must(u.c.Cursor(ctx)); !holds(); cursor = must(u.c.Cursor(ctx)) {
		_, err := u.c.Changes(ctx, cursor)
		u.check(err)
	}
}

func (u *user) send(chat string, texts ...string) {
	for _, text := range texts {
		must(u.c.Send(u.t.Context(), chat, client.Outgoing{Text: text}))
	}
}

// said returns a chat's messages, without its notices.
func (u *user) said(chat string) (texts []string) {
	for _, m := range must(u.c.Messages(u.t.Context(), chat, client.Page{Limit: 200})) {
		if m.Notice == "" {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func (u *user) awaitSaid(chat string, texts ...string) {
	u.t.Helper()
	u.await(func() bool { return strings.Join(u.said(chat), "|") == strings.Join(texts, "|") })
}

func (u *user) unread() int { return must(u.c.Unread(u.t.Context())).Total }

// sit opens the screen on a terminal that ignores every query.
func (u *user) sit() *user {
	u.start(Options{Client: u.c, SettingsFile: u.settings})
	u.See("Notes to self")
	return u
}

// welcome opens the screen with no account.
func (u *user) welcome(link string) {
	u.start(Options{
		Link: link,
		Create: func(ctx context.Context, setup client.Setup) (*client.Client, error) {
			return client.Create(ctx, u.options(), setup)
		},
		Join: func(ctx context.Context, joining client.Joining) (*client.Client, error) {
			return client.Join(ctx, u.options(), joining)
		},
		Recover: func(ctx context.Context, setup client.Setup, from client.Recovery) (*client.Client, error) {
			c, _, err := client.Recover(ctx, u.options(), setup, from)
			return c, err
		},
	})
	u.See("Your name")
}

func (u *user) start(options Options) {
	leave := func() error { return nil }
	if asGuest && options.Client != nil {
		options.Client = u.guest()
		leave = options.Client.Close
	}
	term, done := termtest.New(u.t, 110, 32, true), make(chan error)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		done <- run(ctx, options, append([]string{"TERM=xterm-256color"}, u.environ...), term.TTY, term.TTY)
	}()
	u.Terminal, u.quit = term, sync.OnceFunc(func() {
		cancel()
		if err := errors.Join(<-done, leave()); err != nil {
			u.t.Errorf("the screen ended with: %v", err)
		}
	})
	u.t.Cleanup(u.quit)
}

// restart closes the screen and the profile, and opens both again.
func (u *user) restart() {
	u.quit()
	u.check(u.c.Close())
	u.c = must(client.Open(u.t.Context(), u.options()))
	u.sit()
}

// do types keys, and waits for what they should bring up.
func (u *user) do(keys string, see ...string) {
	u.t.Helper()
	u.Type(keys)
	u.See(see...)
}

// back presses Esc, and waits until that has taken something off the screen.
func (u *user) back(from string) {
	u.t.Helper()
	u.Type(esc)
	u.Gone(from)
}

// open goes to a chat through the palette.
func (u *user) open(name string) {
	u.t.Helper()
	u.do(ctrlK+name, "› "+name)
	u.Type("\r")
	u.Gone("Go to")
}

// pick moves a dialog's selection down to the item with this label.
func (u *user) pick(label string) {
	u.t.Helper()
	selected := func() string { return regexp.MustCompile(`│ ▌ .*`).FindString(u.Text()) }
	u.See(label, "│ ▌ ")
	for before := selected(); !strings.HasPrefix(before, "│ ▌ "+label); before = selected() {
		u.Type(down)
		u.Until("the selection move", func() bool { return selected() != before && selected() != "" })
	}
}

// link reads the link off the screen, as someone who selects it would.
func (u *user) link() string {
	u.t.Helper()
	u.See("QR code")
	return regexp.MustCompile(`(?s)godwit://.*?\n\s*\n`).FindString(u.Text())
}
