package report

import (
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	ours, theirs := []float64{1, 2, 9}, []float64{1, 1, 1}
	for want, line := range map[string]Line{
		"2.00 1.00 2.00× 1.00–9.00 ≤ 2× met":    {Target: 2, Peer: theirs},
		"2.00 1.00 2.00× 1.00–9.00 ≥ 3× MISSED": {Target: 3, Peer: theirs, AtLeast: true},
		"4.00 1.00 4.00× 1.00–9.00 ≤ 3× MISSED": {Target: 3, Peer: theirs, Mean: true},
		"2.00 not installed - - ≤ 3× unknown":   {Target: 3},
	} {
		var out strings.Builder
		line.Godwit = ours
		err := Write(&out, []Line{line})
		if _, row, _ := strings.Cut(out.String(), "\n"); err != nil || strings.Join(strings.Fields(row), " ") != want {
			t.Errorf("got %q, %v; want %q", row, err, want)
		}
	}
}
