//go:build unix

package tui

import (
	"fmt"
	"strings"
	"testing"
)

func TestRunningAGroup(t *testing.T) {
	home, alice, others := friends(t, "Bob")
	bob, carol := others[0].sit(), newUser(t, "Carol", home).sit()
	alice.sit().do("/group crew\r", "You can move it", "this computer only")
	alice.do("\t\t\r", "Message # crew", "1 member")

	alice.do("/invite\r", "straight to this group")
	alice.pick("One of my contacts")
	alice.do("\r", "▌ Bob")
	alice.do("\r", "Invited Bob")
	bob.See("Alice invites you to # crew")
	bob.do(ctrlR+"a", "Message # crew", "2 members")

	alice.do("/share\r", "A link to this group")
	alice.Type("\r")
	carol.do("/join "+paste(alice.link())+"\r", "Enter join")
	carol.do("\r", "# crew  pending")
	alice.back("QR code")
	alice.See("Carol asks to join # crew")
	alice.do(ctrlR+"a", "3 members")
	carol.See("3 members")

	bob.open("Notes")
	carol.do("/nick Caz\r", "nickname is changed")
	carol.do("@B\t", "││ @Bob")
	carol.do("ready?\r", "✓✓")
	bob.See("@  1")
	bob.do(ctrlN, "Caz  ", "@Bob ready?")

	alice.do("/members\r", "Owner", "Caz")
	alice.pick("Bob")
	alice.do("p", "Administrators", "d demote")
	alice.pick("Carol")
	alice.do("b", "Ban Carol?")
	alice.do("y", "2 members", "Banned")
	carol.See("Read only")
	carol.do("/forget\r", "cannot be")
	carol.do("y", "Write a note")
	alice.pick("Carol")
	alice.do("u", "may ask to join again")
	alice.back("crew: 2 members")

	alice.do("/info\r", "Only administrators", "e edit")
	alice.do("e"+"-2\t\r", "crew-2", "Saved.")
	alice.back("Group settings")
	alice.do("/rotate\r", "replace it")
	alice.do("y", "The secret is replaced")
	alice.do("/members\r", "Owner")
	alice.pick("Bob")
	alice.do("t", "Make Bob the owner?")
	alice.do("y", "Bob is the owner now")
	alice.back("crew-2: 2 members")
	alice.See("You made Bob the owner")
	alice.do("/leave\r", "Leave # crew-2?")
	alice.do("y", "Read only")
	bob.See("1 member")
	bob.do("/close\r", "close it for good")
	bob.do("y", "# crew-2  closed")
}

func TestRunningAChannel(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob := others[0].sit()
	alice.sit().do("/channel news\r", "not encrypted", "You can move it")
	alice.do("\t\t\r", "╭─ public", "for anyone to read")
	id := must(alice.c.FindChat(t.Context(), "news"))
	for i := range 130 {
		alice.send(id, fmt.Sprintf("<%d>", i+1))
	}
	alice.await(func() bool { return len(must(alice.c.Outbox(t.Context()))) == 0 })

	alice.do("/share\r", "A link to this channel")
	alice.Type("\r")
	bob.do("/join "+paste(alice.link())+"\r", "Enter join")
	alice.back("QR code")
	bob.do("\r", "│ <130>", "Read only")
	bob.Until("the first post", func() bool {
		bob.Type(pageUp)
		return strings.Contains(bob.Text(), "<1>")
	})
	bob.do(end, "│ <130>")
	bob.do(up+"!"+"spam\r", "Reported.")

	alice.do(up+"e", "Editing a message")
	alice.do(" fixed\r", "edited")
	alice.Gone("Editing a message")
	bob.See("│ <130> fixed")

	alice.do("/moderators\r", "add a contact")
	alice.do("a", "▌ Bob")
	alice.do("\r", "moderator  ")
	alice.back("They can post")
	bob.See("╭─ public")
	bob.do(up+up+"d", "Delete this message?")
	bob.Type("y")
	alice.Gone("<130>")

	alice.do("/close\r", "close it for good")
	alice.do("y", "» news  closed")
	bob.do("/unfollow\r", "Unfollow » news?")
	bob.Type("y")
	bob.Gone("» news")
}
