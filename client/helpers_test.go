package client_test

import (
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// pair returns a relay with two contacts on it.
func pair(t *testing.T, opts ...testnet.Option) (server *testnet.Server, alice, bob *testclient.User) {
	t.Helper()
	t.Parallel()
	server = testnet.Relay(t, opts...)
	alice, bob = testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	return server, alice, bob
}

func wantError(t *testing.T, err error, code, text string) {
	t.Helper()
	if client.ErrorCode(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%s), want %s with %q", err, client.ErrorCode(err), code, text)
	}
}

func isOffline(s client.Status) bool { return s.Connection == client.Offline && s.Reason != "" }
func isOnline(s client.Status) bool  { return s.Connection == client.Online }

func offline(o *client.Options) { o.Offline = true }
func online(o *client.Options)  { o.Offline = false }

func receiptOf(u *testclient.User, t *testing.T, id string) client.Receipt {
	t.Helper()
	m, err := u.Message(t.Context(), id)
	u.Must(err)
	return m.Receipt
}

func awaitState(u *testclient.User, t *testing.T, id string, state client.State) {
	t.Helper()
	wait.Until(t, "the message is "+string(state), func() bool { return receiptOf(u, t, id).State == state })
}

func unreadOf(u *testclient.User, t *testing.T) client.Unread {
	t.Helper()
	unread, err := u.Unread(t.Context())
	u.Must(err)
	return unread
}

func syncNow(u *testclient.User, t *testing.T) client.Synced {
	t.Helper()
	synced, err := u.Sync(testclient.Context(t))
	u.Must(err)
	return synced
}
