package term

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestOnlyChangedLinesAreWritten(t *testing.T) {
	var p painter
	p.diff(Frame{Lines: []string{"one", "two"}})
	if out := p.diff(Frame{Lines: []string{"one", "too"}}); ansi.Strip(out) != "too" {
		t.Errorf("a change of one line wrote %q", out)
	}
	if out := p.diff(Frame{Lines: []string{"one", "too"}}); out != "" {
		t.Errorf("no change wrote %q", out)
	}
}

func TestColumnsArePinnedAfterDoubtfulClusters(t *testing.T) {
	out := new(painter).diff(Frame{Lines: []string{"\x1b[1ma👩‍👩‍👧│é"}})
	if want := "a👩‍👩‍👧\x1b[4G│é\x1b[?"; !strings.Contains(out, want) {
		t.Errorf("got %q, want %q in it", out, want)
	}
}

func TestALongWordIsWrappedByTheTerminal(t *testing.T) {
	out := new(painter).diff(Frame{Lines: []string{"a b c", "godwi", "t://x", "y", "next"}, FlowAt: 5})
	if want := ansi.SetModeAutoWrap + "godwit://xy" + ansi.ResetModeAutoWrap; !strings.Contains(out, want) {
		t.Errorf("got %q, want %q in it", out, want)
	}
}
