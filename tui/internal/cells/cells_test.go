package cells

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

var clusters = []string{"a", "b", " ", "日", "e\u0301", "👩‍👩‍👧", "🇳🇿", "❤️"}

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"":                  {""},
		"one two three":     {"one two", "three"},
		"  keep\n\n\tthese": {"  keep", "", "", "these"},
		"abcdefghij k":      {"abcdefg", "hij k"},
		"a 日本語日本語":          {"a 日本", "語日本", "語"},
	} {
		if got := Wrap(text, 7); !slices.Equal(got, want) {
			t.Errorf("Wrap(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLayoutKeepsWidthsAndClusters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom(clusters)).Draw(t, "text")
		text, width := strings.Join(parts, ""), rapid.IntRange(2, 20).Draw(t, "width")

		rest := parts
		for _, row := range Split(text, width) {
			if Width(row) > width {
				t.Fatalf("row %q is too wide", row)
			}
			for ; row != ""; row, rest = row[len(rest[0]):], rest[1:] {
				if !strings.HasPrefix(row, rest[0]) {
					t.Fatalf("a cluster was split at %q", row)
				}
			}
		}
		if len(rest) > 0 {
			t.Fatalf("%q was lost", rest)
		}

		x := rapid.IntRange(0, width-1).Draw(t, "x")
		over := Overlay(Fit(text, width), "|", x)
		if before, _, _ := strings.Cut(ansi.Strip(over), "|"); Width(over) != width || Width(before) != x {
			t.Fatalf("overlay at %d gave %q", x, over)
		}
		if got := Spread(text, text, width); Width(got) != width {
			t.Fatalf("Spread gave %q", got)
		}
	})
}
