package links

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/tui/internal/cells"
)

func TestFindingAddresses(t *testing.T) {
	for text, want := range map[string][]string{
		"see https://a.example/x?y=1.":               {"https://a.example/x?y=1"},
		"(at HTTP://a.example/b), or <https://c.d>":  {"HTTP://a.example/b", "https://c.d"},
		"https://a.example/Go_(game) twice":          {"https://a.example/Go_(game)"},
		"https://аpple.example":                      {"https://%D0%B0pple.example"},
		"file:///etc/passwd javascript://x ftp://ab": nil,
	} {
		rows := Wrap(text, 12, "", "")
		if got := In(rows); !slices.Equal(got, want) {
			t.Errorf("%q has the links %q, want %q", text, got, want)
		}
		if plain := ansi.Strip(strings.Join(rows, "\n")); plain != strings.Join(cells.Wrap(text, 12), "\n") {
			t.Errorf("%q became %q", text, plain)
		}
	}
}

func TestAt(t *testing.T) {
	row := Wrap("日本 http://a.b end", 40, "", "")[0]
	for x, want := range map[int]string{4: "", 5: "http://a.b", 14: "http://a.b", 15: ""} {
		if got := At(row, x); got != want {
			t.Errorf("column %d has %q, want %q", x, got, want)
		}
	}
}

func TestOnlyWebAddressesAreOpened(t *testing.T) {
	t.Setenv("PATH", "")
	for _, address := range []string{"file:///etc/passwd", "--help", "https://a b", "ssh://host"} {
		if err := Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), "only web") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
