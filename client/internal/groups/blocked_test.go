package groups_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestABlockedMembersMessagesAreFolded(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol, ctx := all[0], all[1], all[2], t.Context()
	alice.say("hello")
	bob.say("@Alice early")
	alice.sees("hello", "@Alice early")
	alice.wantUnread(1, true)
	alice.Must(alice.Block(ctx, bob.ID))
	alice.wantUnread(0, false)

	alice.Must(alice.Organize(ctx, alice.group, client.Organizing{Archived: new(true)}))
	alice.Say(alice.ID, "a note, which is now on top")
	must(bob.Wait(testclient.Context(t), must(bob.React(ctx, bob.find("hello").ID, "👎", true)), client.TargetAccepted))
	bob.say("@Alice rude")
	wait.Until(t, "both are folded", func() bool { return slices.Equal(alice.Texts(alice.group), []string{"hello", "", ""}) })
	alice.wantUnread(0, false)
	if chat := alice.chat(); !chat.Archived || chat.Last.Text != "hello" || len(chat.Last.Reactions) > 0 || must(alice.Chats(ctx, 1))[0].ID != alice.ID {
		t.Errorf("the chat is %+v, and ends with %+v", chat, chat.Last)
	}
	for _, m := range alice.History(alice.group) {
		if m.Blocked != (m.From == bob.ID && m.Notice == "") || m.Mention {
			t.Errorf("got %+v", m)
		}
	}
	must(carol.Send(ctx, carol.group, client.Outgoing{Text: "stop that", ReplyTo: carol.find("@Alice rude").ID}))
	if quote, hits := alice.find("stop that").Quote, must(alice.Search(ctx, client.Query{Words: "rude"})); quote.Text != "(blocked)" || len(hits) > 0 {
		t.Errorf("the quote is %+v, and a search finds %+v", quote, hits)
	}

	alice.Must(alice.Unblock(ctx, bob.ID))
	alice.sees("hello", "@Alice early", "@Alice rude", "stop that")
	if alice.wantUnread(1, false); len(alice.find("hello").Reactions) != 1 {
		t.Error("the reaction has not come back")
	}
}

func TestTheBlocksOfAnOlderProfileReachTheRelay(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	alice.Befriend(bob.User)
	alice.Open(offline)
	alice.Must(alice.Block(t.Context(), bob.ID))
	alice.inProfile(func(tx *profile.Tx, _ *account.Self) {
		profile.Table[string]("ever_blocked").Clear(tx, nil)
		profile.Cell[bool]("ever_blocked_complete").Delete(tx)
	})
	alice.Open(online)
	alice.sync()
	bob.Deliver(alice.ID, strings.Repeat("x", 30_000))
	if got := must(relay.ListAccounts(t.Context(), host.Dir(), relay.AccountQuery{Address: alice.ID})); got[0].Bytes > 30_000 {
		t.Errorf("the relay holds %d bytes", got[0].Bytes)
	}
}
