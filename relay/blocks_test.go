package relay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestABlockedAccountUsesUpNoRoom(t *testing.T) {
	for name, database := range map[string]func(*testing.T) string{
		"bbolt":      func(*testing.T) string { return "" },
		"PostgreSQL": func(t *testing.T) string { return pgtest.Shared(t).URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			url, ctx := database(t), testclient.Context(t)
			hers := testnet.Relay(t, func(o *relay.Options) { o.Database, o.Limits.Mailbox, o.UploadSpace = url, 150_000, 300_000 })
			alice, bob := testclient.New(t, "Alice", hers.Link()), testclient.New(t, "Bob", testnet.Relay(t).Link())
			alice.Befriend(bob)
			alice.Must(alice.Block(ctx, bob.ID))
			_, err := alice.Sync(ctx)
			alice.Must(err)
			sendFile := func(fill string) string {
				path := filepath.Join(t.TempDir(), "file")
				bob.Must(os.WriteFile(path, []byte(strings.Repeat(fill, 200_000)), 0o600))
				m, err := bob.SendFiles(ctx, alice.ID, client.Outgoing{Text: "a file"}, path)
				bob.Must(err)
				_, err = bob.Wait(ctx, m.ID, client.TargetAccepted)
				bob.Must(err)
				return m.ID
			}
			for _, fill := range []string{"a", "b", "c", "d", "e"} {
				bob.Deliver(alice.ID, strings.Repeat(fill, 30_000))
				sendFile(fill)
			}

			alice.Must(alice.Unblock(ctx, bob.ID))
			_, err = alice.Sync(ctx)
			alice.Must(err)
			sendFile("z")
			alice.Expect(bob.ID, "a file")
			history := alice.History(bob.ID)
			if content, err := alice.ReadFile(ctx, history[len(history)-1].ID, 0); len(content) != 200_000 || content[0] != 'z' {
				t.Errorf("the file has %d bytes: %v", len(content), err)
			}
		})
	}
}
