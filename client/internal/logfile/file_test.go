package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestKeepsTheNewestLinesWithinTwiceTheLimit(t *testing.T) {
	log := file{Path: filepath.Join(t.TempDir(), "logs", "a.log"), Limit: 20}
	for i := range 50 {
		if _, err := fmt.Fprintf(log, "line %02d\n", i); err != nil {
			t.Fatal(err)
		}
	}
	old, _ := os.ReadFile(log.Path + ".old")
	current, _ := os.ReadFile(log.Path)
	if got, want := string(old)+string(current), "line 46\nline 47\nline 48\nline 49\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
