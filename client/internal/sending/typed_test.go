package sending_test

import (
	"fmt"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// What is typed may be sealed as it is queued. It must arrive like anything else.
func TestTypedMessagesArriveInOrderAndForwardSecret(t *testing.T) {
	link := testnet.Relay(t).Link()
	alice := testclient.New(t, "Alice", link, func(o *client.Options) { o.Screen = true })
	bob := testclient.New(t, "Bob", link)
	alice.Befriend(bob)
	var want []string
	for i := range 12 {
		want = append(want, fmt.Sprint("line ", i))
		if i%4 == 3 {
			alice.Say(bob.ID, want[i]) // the next follows while this is on its way
		} else {
			alice.Deliver(bob.ID, want[i])
		}
	}
	bob.Expect(alice.ID, want...)
	alice.Expect(bob.ID, want...)
	for _, m := range bob.History(alice.ID) {
		if m.Notice == "" && !m.ForwardSecret {
			t.Errorf("%q is not forward secret", m.Text)
		}
	}
}
