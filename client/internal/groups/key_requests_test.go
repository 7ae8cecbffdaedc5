package groups

import (
	"testing"
	"time"
)

func TestAMemberCausesFewRotations(t *testing.T) {
	var k keyRequests
	start, granted := time.Unix(1_800_000_000, 0), 0
	for now := start; now.Before(start.Add(10 * keyInterval)); now = now.Add(time.Minute) {
		if k.allowed(now) {
			k, granted = k.granted(now), granted+1
		}
	}
	if want := keyBurst + 9; granted != want {
		t.Errorf("asking every minute for ten days got %d rotations, want %d", granted, want)
	}
}
