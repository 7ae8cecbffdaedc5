//go:build unix

package tui

import "testing"

func TestATeamsRoomsOnTheScreen(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob := others[0].sit()
	alice.sit().do("/team acme\r", "New team")
	alice.do("\t\t\r", "Message # acme", "1 member")
	alice.do("/room design\r", "For everyone in the team")
	alice.do("\r", "Message # design", "▌  # design")
	alice.open("acme")
	alice.do("/share\r", "One of my contacts")
	alice.pick("One of my contacts")
	alice.do("\r", "▌ Bob")
	alice.do("\r", "Invited Bob")
	bob.See("Alice invites you to # acme")
	bob.do(ctrlR+"a", "Message # acme", "   # design")

	bob.do("/rooms\r", "member", "l leave")
	bob.do("l", "You have left", "Enter join")
	bob.do("\r", "Message # design", "2 members")
	bob.do("back again\r", "✓✓")
	alice.See("next unread")
	alice.do(ctrlN, "back again")
}
