//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/test/testnet/testphoto"
)

func TestACommandAsksAboutAVideo(t *testing.T) {
	w := newWorld(t)
	w.people(w.serve("relay"), "Ann")
	w.check(os.WriteFile(w.path("photo.jpg"), testphoto.JPEG(), 0o600))
	w.check(os.WriteFile(w.path("clip.mp4"), []byte(testphoto.Video), 0o600))
	for answer, want := range map[string]int{"n": 2, "y": 0} {
		cmd := w.command("Ann", "send", "self", "--file", "photo.jpg", "--file", "clip.mp4")
		cmd.Stdin = strings.NewReader("yes\n") // the message, and no answer
		s := w.onTerminal(cmd)
		s.See("clip.mp4 is a video", "Send it as it is? [y/N]")
		s.Type(answer + enter)
		if got := s.wait(); got != want {
			t.Errorf("the answer %q gives exit %d:\n%s", answer, got, s.Text())
		}
	}
	ids := w.field("id", "Ann", "read", "self")
	if len(ids) != 1 {
		t.Fatalf("the messages are %v", ids)
	}
	w.run("Ann", "save", ids[0], "got")
	for name, want := range map[string]bool{"photo.jpg": false, "clip.mp4": true} {
		content, err := os.ReadFile(w.path("got/" + name))
		if w.check(err); strings.Contains(string(content), testphoto.Secret) != want {
			t.Errorf("%s has %q", name, content)
		}
	}
}
