package ratchet

import "testing"

func TestABoxInsideAnothersSpanShowsACopy(t *testing.T) {
	for name, c := range map[string]struct {
		late   box
		forked bool
	}{
		"written before the copy was put back": {box{Previous: 10, Number: 15}, true},
		"merely late":                          {box{Previous: 5, Number: 10}, false},
		"repeated":                             {box{Previous: 10, Number: 20}, false},
	} {
		p := peer{Received: 5}
		new(Ratchet).noteGoingBack(nil, &p, box{PreKey: true, Previous: 10, Number: 20})
		p.Received = 20
		if new(Ratchet).noteGoingBack(nil, &p, c.late); p.Forked != c.forked {
			t.Errorf("%s: forked is %v", name, p.Forked)
		}
	}
}
