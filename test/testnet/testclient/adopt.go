package testclient

import (
	"testing"

	"github.com/godwit-im/godwit/client"
)

// Adopt makes a user of a client that was opened with options. It is closed when the test ends.
func Adopt(t testing.TB, c *client.Client, options client.Options) *User {
	t.Helper()
	u := &User{Client: c, Options: options, t: t}
	t.Cleanup(u.Stop)
	account, err := u.Account(t.Context())
	u.Must(err)
	u.ID, u.Name = account.ID, account.Name
	return u
}
