//go:build unix

package tui

import (
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestForwardsActionsAndPathsInAChat(t *testing.T) {
	_, alice, others := friends(t, "Bob", "Carol")
	bob, carol := others[0], others[1]
	must(bob.c.Send(t.Context(), alice.id, client.Outgoing{Text: "meet at **nine**", Markdown: true}))
	alice.sit().open("Bob")
	alice.See("meet at nine")
	alice.Gone("**")
	alice.do(up+"f", "Forward to")
	alice.do("Carol\r", "Forwarded to Carol.")
	carol.awaitSaid(alice.id, "Forwarded from Bob:\n\nmeet at **nine**")
	alice.open("Carol")
	alice.See("↪ Forwarded from Bob")
	alice.do("/me waves\r", "* Alice waves")
	alice.do("run `dir` in C:\\pat\\.ssh\r")
	carol.awaitSaid(alice.id, "Forwarded from Bob:\n\nmeet at **nine**", "/me waves", "run `dir` in C:\\pat\\.ssh")
	alice.See(`in C:\pat\.ssh`)
}
