package inert

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var cases = []struct{ name, in, line, text string }{
	{"plain", "hello, world", "hello, world", "hello, world"},
	{"escapes", "a\x1b[2Jb\x1b]0;x\x07c\rd", "a�[2Jb�]0;x�c d", "a�[2Jb�]0;x�c\nd"},
	{"C1 introducer", "a\u009b2J", "a�2J", "a�2J"},
	{"raw C1 byte", "a\x9b2J", "a�2J", "a�2J"},
	{"backspace and delete", "ab\b\x7f\x00", "ab���", "ab���"},
	{"direction", "\u202egnp.exe\u2066\u200f", "gnp.exe", "gnp.exe"},
	{"line breaks", "a\r\nb\nc\u2028d\u0085e", "a b c d e", "a\nb\nc\nd\ne"},
	{"tab", "a\tb", "a b", "a\tb"},
	{"byte order mark", "\ufeffhi", "hi", "hi"},
	{"scripts and emoji", "日本語 e\u0301 👩‍👩‍👧 🇳🇿 ❤️ می\u200cشود", "日本語 e\u0301 👩‍👩‍👧 🇳🇿 ❤️ می\u200cشود", "日本語 e\u0301 👩‍👩‍👧 🇳🇿 ❤️ می\u200cشود"},
	{"stacked marks", "e" + strings.Repeat("\u0301\u200e", 50), "e" + strings.Repeat("\u0301", 8), "e" + strings.Repeat("\u0301", 8)},
}

func TestLineAndText(t *testing.T) {
	for _, c := range cases {
		if got := Line(c.in); got != c.line {
			t.Errorf("%s: Line = %q, want %q", c.name, got, c.line)
		}
		if got := Text(c.in); got != c.text {
			t.Errorf("%s: Text = %q, want %q", c.name, got, c.text)
		}
	}
}

func FuzzNothingActiveSurvives(f *testing.F) {
	for _, c := range cases {
		f.Add(c.in)
	}
	active := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	f.Fuzz(func(t *testing.T, s string) {
		line, text := Line(s), Text(s)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, active) || Line(line) != line {
			t.Errorf("Line(%q) = %q", s, line)
		}
		flat := strings.NewReplacer("\n", " ", "\t", " ").Replace(text)
		if flat != line || Text(text) != text {
			t.Errorf("Text(%q) = %q", s, text)
		}
	})
}
