package courier

import (
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol/group"
)

func TestRepeatsGrowAndStayWithinTheRetention(t *testing.T) {
	const day = 24 * time.Hour
	for retention, want := range map[time.Duration][]time.Duration{
		30 * day: {day, 2 * day, 4 * day, 7 * day, 7 * day},
		6 * day:  {day, 2 * day, 3 * day, 3 * day, 3 * day},
	} {
		var got []time.Duration
		s := schedule{}.about([]group.ID{"first"}, time.Unix(0, 0))
		for range want {
			now := s.Due
			s = s.sent(now, retention).about([]group.ID{"first"}, now)
			got = append(got, s.Due.Sub(now))
		}
		if !slices.Equal(got, want) {
			t.Errorf("with a retention of %v the pauses are %v", retention, got)
		}
		if now := time.Unix(1, 0); !s.about([]group.ID{"second"}, now).Due.Equal(now) {
			t.Error("a second move does not start over")
		}
	}
}
