package client_test

import (
	"testing"

	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestARemovedDevicesRequestIsMadeAgain(t *testing.T) {
	for name, acceptsFirst := range map[string]bool{"accepted afterwards": false, "accepted before it comes": true} {
		t.Run(name, func(t *testing.T) {
			_, alice := alone(t)
			ctx := testclient.Context(t)
			bob := testclient.New(t, "Bob", testnet.Relay(t).Link())
			laptop := alice.Link("laptop").AwaitHistory()
			_, err := laptop.AddContact(ctx, bob.InviteLink(), "from the fair")
			laptop.Must(err)
			bob.AwaitRequest(alice.ID)
			bob.Stop()
			alice.Must(alice.RemoveDevice(ctx, "laptop"))
			bob.Open(offline)
			if !acceptsFirst {
				syncNow(alice, t)
				syncNow(bob, t)
			}
			if request := bob.AwaitRequest(alice.ID); request.Note != "from the fair" {
				t.Errorf("Bob has %+v", request)
			}
			_, err = bob.Accept(ctx, alice.ID)
			bob.Must(err)
			bob.Open(online)
			alice.AwaitContact(bob.ID)
			exchange(t, alice, bob, "after")
		})
	}
}
