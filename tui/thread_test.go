package tui

import (
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestWritingIntoAThread(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob, ctx := others[0], t.Context()
	id := must(bob.c.Send(ctx, alice.id, client.Outgoing{Text: "lunch at https://example.org/menu"})).ID
	alice.sit().open("Bob")
	alice.See("lunch at")
	alice.do(up+"T", "Thread", "no replies", "Reply in the thread")
	alice.do("yes please\r", "1 reply", "yes please")
	must(bob.c.Send(ctx, alice.id, client.Outgoing{Text: "at noon", ReplyTo: id}))
	alice.See("2 replies", "at noon")
	alice.do("half a thought", "half a thought")
	alice.do(esc, "Message Bob", "2 replies")
	alice.Gone("half a thought")
	alice.do(up+"T", "Thread", "half a thought")
	alice.do(esc, "Message Bob")
	alice.do("/files\r", "Files and links", "https://example.org/menu")
	alice.do("\r", "▌", "lunch at")
}

func TestJumpingToAMention(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	alice.sit().open("Notes")
	must(others[0].c.Send(t.Context(), alice.id, client.Outgoing{Text: "@Alice the door is open"}))
	alice.do("/mentions\r", "Mentions and replies", "unread, ", "the door is open")
	alice.do("\r", "▌", "Message Bob")
}

func TestAThreadsDraftOutlivesTheScreen(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	must(others[0].c.Send(t.Context(), alice.id, client.Outgoing{Text: "lunch?"}))
	alice.sit().open("Bob")
	alice.See("lunch?")
	alice.do(up+"T", "no replies")
	alice.do("half a thought", "half a thought")
	alice.restart()
	alice.See("Replying to Bob: lunch?", "half a thought")
}
