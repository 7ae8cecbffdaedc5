package plain

import (
	"os"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// asGuest makes each session that opens on a profile a guest of the test's own client.
var asGuest bool

// TestMain runs every test twice, the second time as a guest.
func TestMain(m *testing.M) {
	code := m.Run()
	if code == 0 {
		asGuest = true
		code = m.Run()
	}
	os.Exit(code)
}

// clientOf returns the client on which plain mode runs for a user.
func clientOf(t *testing.T, u *testclient.User) *client.Client {
	if !asGuest {
		return u.Client
	}
	options := u.Options
	options.Screen = true
	c, err := client.Open(testclient.Context(t), options)
	u.Must(err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}
