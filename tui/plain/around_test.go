//go:build unix

package plain

import "testing"

func TestGettingAround(t *testing.T) {
	r, _, alice, bob := chatting(t)
	bob.Say(alice.ID, "one")
	r.hear("one")
	r.do("/unread", "Marked as unread")
	bob.Say(alice.ID, "two")
	r.hear("two")
	r.do("/chats", "1: Chat with Bob, 2 unread")
	r.do("/next-chat", "Now in .*otes")
	r.do("/read-all", "Marked 1 chat as read")
	r.do("/last-chat", "Now in chat with Bob")
	r.do("/chat 2", "Now in .*otes")
	r.do("/chat 7", "no chat number 7")
	r.do("/previous-chat", "Now in chat with Bob")
	r.do("/date yesterday", "Now in chat with Bob(?s:.*)one")
	r.do("/date 2999-01-01", "nothing from that date on")
}
