// Package testclient runs real clients on throw-away profiles, for tests.
package testclient

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
)

// Patience is how long a test waits for anything. It is generous, as machines that run tests are busy.
const Patience = wait.Timeout

// User is a client that a test can close and open again.
type User struct {
	*client.Client
	// ID is the account's.
	ID, Name string
	// Options is what [User.Open] uses.
	Options client.Options

	t testing.TB
}

// Option changes a client's options.
type Option = func(*client.Options)

// Context returns a context that ends with the test, or after [Patience].
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Options returns the options for a new profile that may run the embedded relay. With
// GODWIT_TEST_LOG set, it logs to the test.
func Options(t testing.TB, name string, opts ...Option) client.Options {
	options := client.Options{
		Dir:        t.TempDir(),
		StartRelay: func(dir string, lan bool) (client.EmbeddedRelay, error) { return relay.Embed(dir, lan) },
	}
	if os.Getenv("GODWIT_TEST_LOG") != "" {
		options.Logger = slog.New(slog.NewTextHandler(t.Output(), nil)).With("user", name)
	}
	for _, opt := range opts {
		opt(&options)
	}
	return options
}

// New creates an account on the relay in link, or on its embedded one if link is empty.
func New(t testing.TB, name, link string, opts ...Option) *User {
	t.Helper()
	return Create(t, client.Setup{Name: name, Link: link}, opts...)
}

// Create is [New] for any setup.
func Create(t testing.TB, setup client.Setup, opts ...Option) *User {
	t.Helper()
	u := &User{Name: setup.Name, Options: Options(t, setup.Name, opts...), t: t}
	var err error
	u.Client, err = client.Create(Context(t), u.Options, setup)
	u.Must(err)
	t.Cleanup(u.Stop)
	account, err := u.Account(t.Context())
	u.Must(err)
	u.ID = account.ID
	return u
}

// Must ends the test if err is not nil.
func (u *User) Must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatalf("%s: %v", u.Name, err)
	}
}

// Stop closes the client, if it is open.
func (u *User) Stop() {
	if err := u.Close(); err != nil {
		u.t.Errorf("%s: %v", u.Name, err)
	}
}

// Open closes the client and opens it again, with further options.
func (u *User) Open(opts ...Option) {
	u.t.Helper()
	u.Stop()
	for _, opt := range opts {
		opt(&u.Options)
	}
	c, err := client.Open(Context(u.t), u.Options)
	u.Must(err)
	u.Client = c
}

// InviteLink returns a new invite.
func (u *User) InviteLink() string {
	u.t.Helper()
	invite, err := u.Invite(Context(u.t), client.InviteOptions{})
	u.Must(err)
	return invite.Link
}

// Befriend makes two users contacts: other uses u's invite, and u accepts.
func (u *User) Befriend(other *User) {
	u.t.Helper()
	_, err := other.AddContact(u.t.Context(), u.InviteLink(), "")
	other.Must(err)
	u.AwaitRequest(other.ID)
	_, err = u.Accept(u.t.Context(), other.ID)
	u.Must(err)
	other.AwaitContact(u.ID)
	wait.Until(u.t, u.Name+" knows that the acceptance has arrived", func() bool {
		list, err := u.Outbox(u.t.Context())
		u.Must(err)
		return !slices.ContainsFunc(list, func(p client.Pending) bool { return p.Chat == other.ID && p.Text == "acceptance" })
	})
}

// AwaitRequest returns the first incoming request from an account, once there is one.
func (u *User) AwaitRequest(account string) (request client.Request) {
	u.t.Helper()
	wait.Until(u.t, u.Name+" has a request", func() bool {
		list, err := u.Requests(u.t.Context())
		u.Must(err)
		i := slices.IndexFunc(list, func(r client.Request) bool { return r.Incoming && r.Account == account })
		if i >= 0 {
			request = list[i]
		}
		return i >= 0
	})
	return request
}

// AwaitContact waits until an account is a contact.
func (u *User) AwaitContact(account string) {
	u.t.Helper()
	wait.Until(u.t, u.Name+" has the contact", func() bool {
		list, err := u.Contacts(u.t.Context())
		u.Must(err)
		return slices.ContainsFunc(list, func(c client.Contact) bool { return c.Account == account })
	})
}

// Say queues a message, and returns its ID.
func (u *User) Say(chat, text string) string {
	u.t.Helper()
	m, err := u.Send(u.t.Context(), chat, client.Outgoing{Text: text})
	u.Must(err)
	return m.ID
}

// Deliver sends a message, and waits until the other side's relay has it.
func (u *User) Deliver(chat, text string) string {
	u.t.Helper()
	id := u.Say(chat, text)
	_, err := u.Wait(Context(u.t), id, client.TargetAccepted)
	u.Must(err)
	return id
}

// History returns all of a chat's entries, notices included, or nothing if there is no such chat.
func (u *User) History(chat string) []client.Message {
	u.t.Helper()
	list, err := u.Messages(u.t.Context(), chat, client.Page{Limit: 1 << 30})
	if client.ErrorCode(err) != client.CodeNotFound {
		u.Must(err)
	}
	return list
}

// Texts returns what was said in a chat, in order.
func (u *User) Texts(chat string) []string {
	u.t.Helper()
	var texts []string
	for _, m := range u.History(chat) {
		if m.Notice == "" {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Expect waits until a chat has as many messages as want, and demands that they are exactly those.
func (u *User) Expect(chat string, want ...string) {
	u.t.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			u.t.Fatalf("%s has %q, want %q", u.Name, got, want)
		}
	}()
	wait.Until(u.t, u.Name+" has the messages", func() bool {
		got = u.Texts(chat)
		return len(got) >= len(want) && !slices.Contains(got, "")
	})
}

// AwaitStatus waits for a status of which done holds.
func (u *User) AwaitStatus(done func(client.Status) bool) client.Status {
	u.t.Helper()
	ctx := Context(u.t)
	status, err := u.Status(ctx)
	for err == nil && !done(status) {
		var next client.Status
		next, err = u.NextStatus(ctx, status)
		if err == nil {
			status = next
		}
	}
	if err != nil {
		u.t.Fatalf("%s: %v; the last status was %+v, with the move %+v", u.Name, err, status, status.Move)
	}
	return status
}
