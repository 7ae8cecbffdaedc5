package hosthealth

import (
	"testing"
	"time"
)

func TestOnlyTimeBetweenMissesCounts(t *testing.T) {
	const offline = -1
	for name, c := range map[string]struct {
		hours []int
		long  bool
	}{
		"one try after a week off":  {[]int{168}, false},
		"less than a day":           {[]int{0, 12, 23}, false},
		"a command a day":           {[]int{0, 24}, true},
		"a day offline":             {[]int{0, offline, 30}, false},
		"a day besides":             {[]int{0, 12, offline, 40, 52}, true},
		"a clock that was set back": {[]int{100, 0, 23}, false},
	} {
		var s silence
		for _, hour := range c.hours {
			if hour == offline {
				s = s.offline()
			} else {
				s = s.missed(time.Unix(1e9, 0).Add(time.Duration(hour) * time.Hour))
			}
		}
		if s.long() != c.long {
			t.Errorf("%s: %+v", name, s)
		}
	}
}
