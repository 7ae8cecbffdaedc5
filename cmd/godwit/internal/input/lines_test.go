package input

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestLinesComeTogetherAndNeverWaitForMore(t *testing.T) {
	// Each reader stands for one write to a pipe.
	writes := io.MultiReader(strings.NewReader("a\r\n\nb\nc"), strings.NewReader("d\n"), strings.NewReader(strings.Repeat("x\n", maxRun+1)+"end"))
	var got [][]string
	for lines, err := range Lines(t.Context(), writes) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, lines)
	}
	want := [][]string{{"a", "", "b"}, {"cd"}, slices.Repeat([]string{"x"}, maxRun), {"x"}, {"end"}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q", got)
	}
}
