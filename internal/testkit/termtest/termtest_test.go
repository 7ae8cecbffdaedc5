//go:build unix

package termtest

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestAFrameIsShownOnlyWhole(t *testing.T) {
	term := New(t, 20, 2, true)
	before := ""
	for _, word := range []string{"first", "other"} {
		frame := ansi.SetModeSynchronizedOutput + "\r" + word + ansi.ResetModeSynchronizedOutput
		for i := range len(frame) {
			if got := strings.TrimSpace(term.Text()); got != before {
				t.Fatalf("after %q the screen shows %q, want %q", frame[:i], got, before)
			}
			if _, err := term.Write([]byte{frame[i]}); err != nil {
				t.Fatal(err)
			}
		}
		before = word
	}
	term.See("other")
}
