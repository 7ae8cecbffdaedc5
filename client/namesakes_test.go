package client_test

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestLookAlikeNamesAreTagged(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	tagOf := func(u *testclient.User) string { return sure(alice.Chat(ctx, u.ID)).Tag }
	if got := tagOf(bob); got != "" {
		t.Errorf("the only Bob has the tag %q", got)
	}
	double := testclient.New(t, "B\u043e\u200bb", server.Link())
	sure(double.AddContact(ctx, alice.InviteLink(), ""))
	if got := alice.AwaitRequest(double.ID).Tag; got != client.ShortID(double.ID) || tagOf(bob) != client.ShortID(bob.ID) {
		t.Errorf("the request has the tag %q, and Bob %q", got, tagOf(bob))
	}
	sure(alice.Accept(ctx, double.ID))
	for _, contact := range sure(alice.Contacts(ctx)) {
		if contact.Tag != client.ShortID(contact.Account) {
			t.Errorf("contact = %+v", contact)
		}
	}
	alice.Must(alice.SetAlias(ctx, double.ID, "Somebody else"))
	if tagOf(bob) != "" || tagOf(double) != "" {
		t.Errorf("after renaming, the tags are %q and %q", tagOf(bob), tagOf(double))
	}
	wantHealthy(t, alice)
}
