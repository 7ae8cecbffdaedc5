//go:build unix

package plain

import "testing"

func TestThreadsMentionsAndFiles(t *testing.T) {
	r, _, alice, bob := chatting(t)
	bob.Say(alice.ID, "@Alice lunch? https://example.org/menu")
	asked := r.hear(`(\d+)\. Bob, .*lunch\?`)
	r.do("/thread "+asked, "A thread with no replies(?s:.*)goes into this thread")
	r.do("yes", `Message \d+: delivered`)
	r.do("/thread", "You have left the thread")
	r.do("unrelated", `Message \d+: delivered`)
	r.do("/thread "+asked, `A thread with 1 reply(?s:.*)1 reply: @Alice lunch(?s:.*)replying to Bob.*: yes`)
	r.do("/files", "https://example.org/menu")
	r.do("/mentions", `lunch\?`)
	r.do("/mentions show 1", "Now in chat with Bob")
}
