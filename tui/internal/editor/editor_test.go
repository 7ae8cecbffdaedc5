package editor

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/tui/internal/term"
)

func TestEditing(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"a👩‍👩‍👧🇳🇿🇯🇵e\u0301", "backspace backspace", "a👩‍👩‍👧🇳🇿|"},
		{"a👩‍👩‍👧b", "home right delete", "a|b"},
		{"a👩‍👩‍👧b", "left left x", "ax|👩‍👩‍👧b"},
		{"one two  ", "ctrl+w", "one |"},
		{"one\ntwo", "ctrl+u ctrl+u", "one|"},
		{"one\ntwo", "home backspace", "one|two"},
		{"日本語\nabcde", "up", "日本|語\nabcde"},
		{"long line\n\nab", "up up down down", "long line\n\n|ab"},
		{"one two", "home alt+f alt+d", "one|"},
		{"", "backspace delete left right up down ctrl+w ctrl+u f5", "|"},
	} {
		e := Editor{Limit: 100, Multiline: true}
		e.SetText(c.text)
		e.View(40, 5)
		for k := range strings.FieldsSeq(c.keys) {
			if err := e.Key(term.Key(k)); err != nil {
				t.Fatal(err)
			}
		}
		if got := e.text[:e.cursor] + "|" + e.text[e.cursor:]; got != c.want {
			t.Errorf("%q after %s is %q, want %q", c.text, c.keys, got, c.want)
		}
	}
}

func TestViewFollowsTheCursor(t *testing.T) {
	e := Editor{Limit: 100, Multiline: true}
	e.SetText("first\r\nsecond\rsome 日本語 e\u0301")
	lines, cursor := e.View(10, 3)
	if want := []string{"second", "some 日本", "語 e\u0301"}; !slices.Equal(lines, want) || cursor != (term.Point{X: 4, Y: 2}) {
		t.Errorf("got %q with the cursor at %v", lines, cursor)
	}
}

func TestOversizePasteIsRefusedWhole(t *testing.T) {
	e := Editor{Limit: 64 << 10, Multiline: true}
	e.SetText("draft")
	for _, size := range []int{64 << 10, 300 << 10} {
		err := e.Paste(term.Paste{Text: strings.Repeat("x", size), Size: size})
		if long, ok := errors.AsType[*TooLongError](err); !ok || long.Size != size+5 || e.Text() != "draft" {
			t.Errorf("pasting %d bytes: %v, and the draft has %d bytes", size, err, len(e.Text()))
		}
	}
}

func TestSecretIsNeverShown(t *testing.T) {
	e := Editor{Limit: 100, Secret: true}
	e.SetText("pä\u0301ss")
	if lines, cursor := e.View(40, 1); lines[0] != "••••" || cursor.X != 4 {
		t.Errorf("got %q with the cursor at %v", lines, cursor)
	}
}

// BenchmarkTyping reports what a key costs in a draft of 500 lines, as a
// multiple of its cost in one that just fills the view.
func BenchmarkTyping(b *testing.B) {
	var editors [2]Editor
	var spent [2]time.Duration
	for i, lines := range []int{10, 500} {
		editors[i] = Editor{Limit: 1 << 20, Multiline: true}
		editors[i].SetText(strings.Repeat("a pasted line of ordinary length, as in a log file\n", lines))
	}
	for b.Loop() {
		for i := range editors {
			start := time.Now()
			for _, k := range []term.Key{"x", "backspace"} {
				_ = editors[i].Key(k)
				editors[i].View(80, 8)
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "500/10-lines")
}
