//go:build linux

package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/desktoptest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// listen has c listen until stop is called, and passes on what is its to show.
func listen(t *testing.T, c *client.Client, l client.Listener, shown chan<- string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for n, err := c.Listen(ctx, l); err == nil; n, err = c.Listen(ctx, l) {
			shown <- n.Text
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

// wantNext fails if anything else was shown first, so it also proves what was not shown.
func wantNext(t *testing.T, shown <-chan string, want string) {
	t.Helper()
	wait.Until(t, want, func() bool { return len(shown) > 0 })
	if got := <-shown; got != want {
		t.Fatalf("the notification is %q, want %q", got, want)
	}
}

func TestTheDesktopIsNotifiedOnce(t *testing.T) {
	server, alice, bob := pair(t)
	variable, desktop := desktoptest.Start(t)
	ctx, file, screens := t.Context(), filepath.Join(t.TempDir(), "settings.toml"), make(chan string, 10)
	service := client.Listener{Environ: []string{variable}, SettingsFile: file}
	stop := listen(t, alice.Client, service, screens)
	bob.Deliver(alice.ID, "secret")
	wantNext(t, desktop, "Bob: 1 new message")

	stop()
	alice.Stop()
	for i := range 30 {
		bob.Deliver(alice.ID, fmt.Sprint(i))
	}
	alice.Open()
	listen(t, alice.Client, service, screens)
	wantNext(t, desktop, "Bob: 30 new messages")

	alice.Must(os.WriteFile(file, []byte("notification_text = true\nkeywords = ['fire']"), 0o600))
	alice.Must(alice.SetNotify(ctx, bob.ID, client.NotifyMentions))
	for _, id := range []string{"one", "two"} {
		listen(t, alice.Client, client.Listener{Screen: id, Environ: service.Environ}, screens)
	}
	quiet := bob.Deliver(alice.ID, "chatter")
	bob.Deliver(alice.ID, "Fire!")
	wantNext(t, desktop, "Bob: Fire!")
	_, err := bob.Edit(ctx, quiet, "@Alice look")
	bob.Must(err)
	wantNext(t, desktop, "Bob: @Alice look")

	alice.Must(os.WriteFile(file, []byte("notifications = 'terminal'"), 0o600))
	carol := testclient.New(t, "Carol", server.Link())
	_, err = carol.AddContact(ctx, alice.InviteLink(), "")
	carol.Must(err)
	wantNext(t, screens, "Carol wants to be your contact")
	bob.Deliver(alice.ID, "Alice: hello")
	wantNext(t, screens, "Bob: 1 new message")
	if len(desktop)+len(screens) > 0 {
		t.Error("something was shown twice")
	}
}

func TestAFocusLastsAsLongAsItsCall(t *testing.T) {
	server, alice, bob := pair(t)
	carol, shown := testclient.New(t, "Carol", server.Link()), make(chan string, 10)
	alice.Befriend(carol)
	ctx, blur := context.WithCancel(t.Context())
	defer blur()
	ended := make(chan error, 1)
	go func() { ended <- alice.Focus(ctx, "one", bob.ID) }()
	bob.Deliver(alice.ID, "watched")
	alice.Expect(bob.ID, "watched")
	carol.Deliver(alice.ID, "elsewhere")
	listen(t, alice.Client, client.Listener{Screen: "two"}, shown)
	wantNext(t, shown, "Carol: 1 new message")
	blur()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the focus ended with %v", err)
	}
	bob.Deliver(alice.ID, "not watched")
	wantNext(t, shown, "Bob: 1 new message")
}

func TestTransferredHistoryIsNoNews(t *testing.T) {
	_, alice, bob := pair(t)
	bob.Deliver(alice.ID, "old")
	alice.Expect(bob.ID, "old")
	laptop, shown := alice.Link("laptop").AwaitHistory(), make(chan string, 10)
	listen(t, laptop.Client, client.Listener{Screen: "one", Mode: "bell", Quote: true}, shown)
	bob.Deliver(alice.ID, "new")
	wantNext(t, shown, "Bob: new")
}

func TestNotifyCommand(t *testing.T) {
	_, alice, bob := pair(t)
	dir := t.TempDir()
	file, out := filepath.Join(dir, "settings.toml"), filepath.Join(dir, "$(a b); c")
	alice.Must(os.WriteFile(file, fmt.Appendf(nil, "notify_command = ['tee', %q]", out), 0o600))
	listen(t, alice.Client, client.Listener{SettingsFile: file}, nil)
	bob.Deliver(alice.ID, "secret")
	var event []byte
	wait.Until(t, "the event", func() bool {
		event, _ = os.ReadFile(out)
		return len(event) > 0
	})
	if text := string(event); !strings.Contains(text, `"type":"message"`) || !strings.Contains(text, `"name":"Bob"`) || strings.Contains(text, "secret") {
		t.Errorf("the event is %s", text)
	}

	alice.Must(os.WriteFile(file, []byte("notify_command = ['false']"), 0o600))
	bob.Deliver(alice.ID, "again")
	const fault = "notify_command failed: exit status 1"
	alice.AwaitStatus(func(s client.Status) bool { return s.Fault == fault })
	findings, err := alice.Doctor(t.Context(), client.DoctorOptions{})
	if !slices.ContainsFunc(findings, func(f client.Finding) bool { return f.Detail == fault }) {
		t.Errorf("the doctor says %v, %v", findings, err)
	}
}
