//go:build unix

package plain

import "testing"

func TestForwardsActionsAndLinksAreTold(t *testing.T) {
	r, _, alice, bob := chatting(t)
	bob.Say(alice.ID, bob.InviteLink())
	r.hear(`: \[Invite from Bob\]`)
	bob.Say(alice.ID, "/me waves")
	number := r.hear(`(\d+)\. Bob, \S+, action: Bob waves`)
	r.do("/forward "+number+" Bob", "Forwarded to")
	r.do("/me nods", "delivered")
	bob.Expect(alice.ID, bob.Texts(alice.ID)[0], "/me waves", "Forwarded from Bob:\n\nBob waves", "/me nods")
}
