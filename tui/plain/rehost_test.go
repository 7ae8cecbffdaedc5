//go:build unix

package plain

import (
	"testing"

	"github.com/godwit-im/godwit/test/testnet"
)

func TestMovingWithGroupsAndMovingOneLater(t *testing.T) {
	r, _, _, _ := chatting(t)
	r.do("/group crew", "Now in group crew")
	r.do("/group band", "Now in group band")
	r.do("/move "+testnet.Relay(t).Link(), "1: group band, moves")
	r.hear("Type yes or no, or a number")
	r.do("1", "1: group band, stays")
	r.do("yes", "Your account now lives on .* Members follow by themselves")

	r.do("/rehost", "Group band is on|group band is on")
	r.hear("Or type a number")
	r.do("1", "invite links stop working")
	r.do("yes", "band is now on")
}
