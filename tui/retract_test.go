package tui

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

func TestQuotesFollowTheirMessage(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob, ctx := others[0], t.Context()
	id := must(bob.c.Send(ctx, alice.id, client.Outgoing{Text: "the code is 1234"})).ID
	alice.sit().open("Bob")
	alice.See("│ the code is 1234")
	alice.do(up+"r", "Replying to Bob: the code is 1234")
	alice.do("noted\r", "│ noted")
	alice.Gone("Replying to")
	alice.do(up+up+"rand then", "Replying to Bob: the code is 1234", "and then")

	must(bob.c.Edit(ctx, id, "the code is 5678"))
	alice.See("│ ┃ Bob: the code is 5678", "Replying to Bob: the code is 5678")
	alice.Gone("1234")
	must(bob.c.Delete(ctx, id))
	alice.See("a message that is not here", "and then")
	alice.Gone("5678")
	alice.Gone("Replying to")
}

func TestADisappearedMessageLeavesItsQuoteAndTheDraft(t *testing.T) {
	_, alice, _ := friends(t)
	ctx := t.Context()
	alice.sit()
	must(alice.c.SetDisappearing(ctx, alice.id, 5*time.Second))
	id := must(alice.c.Send(ctx, alice.id, client.Outgoing{Text: "fleeting"})).ID
	must(alice.c.SetDisappearing(ctx, alice.id, 0))
	must(alice.c.Send(ctx, alice.id, client.Outgoing{Text: "lasting", ReplyTo: id}))
	alice.check(alice.c.SaveDraft(ctx, alice.id, client.Draft{Text: "unsent", ReplyTo: id}))
	alice.See("a message that is not here", "lasting")
	alice.Gone("fleeting")
	if draft := must(alice.c.Chat(ctx, alice.id)).Draft; draft != (client.Draft{Text: "unsent"}) {
		t.Errorf("the draft is %+v", draft)
	}
}

func TestSearchResultsAndPreviewsFollowTheirMessage(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob, ctx := others[0], t.Context()
	alice.sit().open("Notes")
	id := must(bob.c.Send(ctx, alice.id, client.Outgoing{Text: "code 1234"})).ID
	alice.See("code 1234")
	alice.do("\x06code", "go there")
	must(bob.c.Edit(ctx, id, "code 5678"))
	alice.See("code 5678")
	alice.Gone("1234")
	must(bob.c.Delete(ctx, id))
	alice.See("Nothing found")
	alice.back("Search all")
	alice.Gone("5678")
}
