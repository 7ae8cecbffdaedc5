package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// The rows check their own results: that every message is stored, shown or unread.
func TestQuickRun(t *testing.T) {
	temp, err := os.MkdirTemp("", "") // short enough for a profile's socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp)
	t.Setenv("TMPDIR", temp)
	var out strings.Builder
	if err := run(t.Context(), []string{"-quick", "-rounds", "1"}, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	t.Log(out.String())
	for peer, lines := range map[string]int{"NATS": 1, "Prosody": 12, "the relay's rate": 1, "WeeChat": 5, "As the owner": 2, "its parts": 1, "their cryptography": 1} {
		outcome := `(-?[\d.]+|\+Inf)× .*(met|MISSED)`
		if strings.Contains(out.String(), peer+" is not installed") {
			outcome = `not installed .*(unknown|trips +(met|MISSED))`
		}
		if found := regexp.MustCompile(`(?m)^.*  -?\d.*  `+peer+`.* `+outcome+`$`).FindAllString(out.String(), -1); len(found) != lines {
			t.Errorf("%d lines compare with %s, want %d", len(found), peer, lines)
		}
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestUnknownRow(t *testing.T) {
	if err := run(t.Context(), []string{"-rows", "relay,nothing"}, t.Output(), t.Output()); err == nil || !strings.Contains(err.Error(), "catch-up") {
		t.Errorf("got %v", err)
	}
}
