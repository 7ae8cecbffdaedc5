package tui

import (
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestPinningAMessage(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob, ctx := others[0], t.Context()
	id := must(bob.c.Send(ctx, alice.id, client.Outgoing{Text: "the code is 1234"})).ID
	alice.sit().open("Bob")
	alice.See("│ the code is 1234")
	alice.do(up+"p", "Pinned Bob: the code is 1234", "You pinned a message")
	must(bob.c.Edit(ctx, id, "the code is 5678"))
	alice.See("Pinned Bob: the code is 5678")
	alice.do("/pins\r", "Pinned messages", "show it")
	alice.do("\r", "▌the code is 5678")
	alice.do("p", "You unpinned a message")
	alice.Gone("Pinned Bob")
}
