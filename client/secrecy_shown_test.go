package client_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestAnOwnOlderDeviceShowsInEveryChatAndInTheDoctor(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	exchange(t, alice, bob, "hello")
	finding := func() client.Finding {
		all := sure(alice.Doctor(t.Context(), client.DoctorOptions{}))
		return all[slices.IndexFunc(all, func(f client.Finding) bool { return f.Check == "secrecy" })]
	}
	// awaitNews follows the change log as a screen does. Nothing but the devices changes the notes to self.
	cursor := sure(alice.FirstNews(t.Context(), 0)).Changes[0].Cursor
	awaitNews := func(holders ...string) {
		t.Helper()
		for seen := false; !seen; {
			news, err := alice.News(testclient.Context(t), cursor)
			alice.Must(err)
			cursor = news.Changes[len(news.Changes)-1].Cursor
			seen = slices.ContainsFunc(news.Chats, func(c client.Chat) bool { return c.Self && slices.Equal(c.HeldBackBy, holders) })
		}
	}

	laptop := alice.Link("laptop", beforeLayers).AwaitHistory()
	awaitNews(alice.ID)
	if c := chatOf(alice, t, bob.ID); !c.ForwardSecret || c.PostQuantum || !slices.Equal(c.HeldBackBy, []string{alice.ID}) {
		t.Errorf("with the older device: %+v", c)
	}
	if f := finding(); !f.OK || !strings.Contains(f.Detail, devicesOf(alice, t)[1].ID) || !strings.Contains(f.Advice, "upgrading") {
		t.Errorf("with the older device: %+v", f)
	}

	laptop.Open(withLayers)
	awaitNews()
	wait.Until(t, "the chat is post-quantum", func() bool { return chatOf(alice, t, bob.ID).PostQuantum })
	if f := finding(); f.Advice != "" {
		t.Errorf("after the upgrade: %+v", f)
	}
}

func TestAChannelAndAPendingGroupClaimNothing(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t)
	ctx := testclient.Context(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	news := sure(alice.CreateChannel(ctx, client.NewChannel{Name: "news"})).ID
	crew := sure(alice.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	sure(bob.JoinGroup(ctx, sure(alice.InviteToGroup(ctx, crew, client.GroupInviteOptions{})).Link))
	for _, c := range []client.Chat{chatOf(alice, t, news), chatOf(bob, t, crew)} {
		if c.ForwardSecret || c.PostQuantum || c.HeldBackBy != nil {
			t.Errorf("%+v", c)
		}
	}
}

func TestAContactsUpgradeShowsBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link(), beforeLayers)
	alice.Befriend(bob)
	exchange(t, alice, bob, "hello")
	syncEach(t, alice, bob, alice, bob)
	alice.Open(offline)
	if c := chatOf(alice, t, bob.ID); c.PostQuantum || !slices.Equal(c.HeldBackBy, []string{bob.ID}) {
		t.Errorf("before: %+v", c)
	}
	withLayers(&bob.Options)
	aLittleLater(&alice.Options)
	syncEach(t, bob, alice)
	alice.Open(offline)
	if c := chatOf(alice, t, bob.ID); !c.PostQuantum || c.HeldBackBy != nil {
		t.Errorf("after: %+v", c)
	}
}
