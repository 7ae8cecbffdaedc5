package tomlerror

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestTheCharacterThatIsThereIsNamed(t *testing.T) {
	for mistake, want := range map[string]string{
		`theme = “dark”`:   `U+201C '“' at start of value; use straight quotes`,
		`"é" = ["é", ‘b’]`: "U+2018 '‘'",
		"a =\u00a01":       "U+00A0 at start of value; use a plain space",
		`тема = 1`:         "U+0442 'т'",
		`a = 1 → 2`:        "U+2192 '→'",
		`a = "C:\Übung"`:   "U+00DC 'Ü'",
		"a = \x93b":        "0x93, which is not UTF-8",
		`a = ?`:            "'?'",
		`a =`:              "",
	} {
		text := "first = 1\n" + mistake
		if line, got := Explain(text, toml.Unmarshal([]byte(text), new(struct{}))); line != 2 || !strings.Contains(got, want) {
			t.Errorf("%s: line %d: %s", mistake, line, got)
		}
	}
}
