package account

import (
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestChecklist(t *testing.T) {
	move := client.Move{To: client.Relay{Name: "Far"}, Steps: []string{"drain", "stage", "publish"}, Current: 1, Problem: "moved elsewhere", Stopped: true}
	var got []string
	for _, p := range checklist(move) {
		got = append(got, p.Text)
	}
	if want := "✓ Drain|✗ Stage|○ Publish||! Moved elsewhere.|The move has stopped, and waits for your decision."; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
