package contacts

import (
	"slices"
	"testing"
)

// lookAlike reports whether a reader could take one name for the other.
func lookAlike(a, b string) bool {
	others := shapes(b)
	return slices.ContainsFunc(shapes(a), func(shape string) bool { return slices.Contains(others, shape) })
}

func TestLookAlike(t *testing.T) {
	for _, pair := range [][2]string{
		{"Alice", "Alice"}, {"Alice", "ALICE"}, {"Alice", "\u0410lic\u0435"}, {"Alice", "AIice"}, {"Alice", "A1ice"},
		{"Bob", "B0b"}, {"Bob", "\u0392ob"}, {"Bob", "B\u200bo\u200db\ufe0f"}, {"Bob", "Bob\u3164"}, {"Bob", "\u202eBob "}, {"Bob", "Ｂｏｂ"}, {"Bob", "𝐁𝐨𝐛"},
		{"Tom", "Torn"}, {"José", "Jose\u0301"}, {"José", "Jose"}, {"Ann Lee", "Ann\u00a0 Lee"}, {"ВЕРА", "вера"}, {"Strauß", "STRAUSS"},
	} {
		if !lookAlike(pair[0], pair[1]) || !lookAlike(pair[1], pair[0]) {
			t.Errorf("%+q and %+q pass as different", pair[0], pair[1])
		}
	}
	for _, pair := range [][2]string{{"Alice", "Alicia"}, {"Bob", "Rob"}, {"Bob", "Bob 2"}, {"田中", "中田"}, {"Вера", "Vera"}, {"🐱", "🐶"}} {
		if lookAlike(pair[0], pair[1]) {
			t.Errorf("%+q and %+q are taken as alike", pair[0], pair[1])
		}
	}
}
