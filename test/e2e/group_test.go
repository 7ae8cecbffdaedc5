//go:build unix

package e2e

import "testing"

func TestCreateInviteApproveAndPost(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("Estuary"), "Alice")
	w.people(w.serve("Mudflat"), "Bob")
	alice, bob := w.open("Alice"), w.open("Bob")
	alice.See("● online")
	bob.See("● online")

	alice.answer("/group crew", "New private group", "You can move it")
	alice.press(tab)
	alice.press(tab)
	alice.press(enter, "1 member")
	alice.answer("/invite", "A link to this group")
	alice.press(enter)
	link := alice.copyLink()
	alice.press(esc, "1 member")

	bob.answer("/join", "Join a group")
	bob.paste(link)
	bob.press(enter, "pending")

	alice.See("Bob asks to join")
	alice.press(ctrlR, "accept")
	alice.press("a", "2 members")
	bob.See("2 members")

	alice.answer("welcome aboard")
	alice.seeState("welcome aboard", "✓✓")
	bob.See("welcome aboard")
	bob.answer("glad to be here")
	alice.seeInOrder("welcome aboard", "Bob", "glad to be here")
}
