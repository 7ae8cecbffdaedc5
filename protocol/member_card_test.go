package protocol_test

import (
	"testing"

	"github.com/godwit-im/godwit/protocol"
)

func TestAMembersInviteCannotBeHidden(t *testing.T) {
	var auth protocol.Authorization
	if err := auth.Covers(protocol.Header{}); err != nil {
		t.Errorf("without a member's invite: %v", err)
	}
	auth.Invite.Member = true
	if auth.Covers(protocol.Header{}) == nil || auth.Covers(protocol.Header{Member: true}) != nil {
		t.Error("a member's invite must cover only an envelope that says so")
	}
}
