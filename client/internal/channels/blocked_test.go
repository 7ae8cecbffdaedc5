package channels_test

import (
	"testing"

	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestABlockedAuthorsPostsAreFolded(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", host.Link()))
	bob.Must(bob.Block(t.Context(), alice.ID))
	alice.post("@Bob look")
	bob.sees("")
	bob.wantUnread(0, false)
	bob.Must(bob.Unblock(t.Context(), alice.ID))
	bob.sees("@Bob look")
}
