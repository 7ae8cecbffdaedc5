//go:build unix

package plain

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestMessagingAMember(t *testing.T) {
	r, server, alice, _ := chatting(t)
	ctx := testclient.Context(t)
	r.do("/group crew", "Now in group crew")
	link := r.do("/share", linkLine)
	join := func(name string) *testclient.User {
		u := testclient.New(t, name, server.Link())
		group, err := u.JoinGroup(ctx, link)
		u.Must(err)
		r.hear(name + ".* asks to join")
		r.do("/accept "+name, "Accepted "+name)
		_, err = u.Sync(ctx)
		u.Must(err)
		u.Deliver(group.ID, name+" is here")
		r.hear(name + " is here")
		return u
	}
	carol, dave, erin := join("Carol"), join("Dave"), join("Erin")
	r.do("/message", "Now in chat with Erin")
	r.do("/go carol", "Now in chat with Carol")
	r.do("/go crew", "Now in group crew")
	r.do("/members message Dave", "Now in chat with Dave")
	for _, u := range []*testclient.User{carol, dave, erin} {
		if request := u.AwaitRequest(alice.ID); request.Kind != client.ContactRequest || request.GroupName != "crew" {
			t.Errorf("request: %+v", request)
		}
	}
}
