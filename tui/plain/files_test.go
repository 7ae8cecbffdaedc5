//go:build unix

package plain

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/test/testnet/testclient"
	"github.com/godwit-im/godwit/test/testnet/testphoto"
)

func TestOriginalsAreAChoice(t *testing.T) {
	r, _, alice, bob := chatting(t)
	photo, video := filepath.Join(t.TempDir(), "a.jpg"), filepath.Join(t.TempDir(), "b.mp4")
	alice.Must(os.WriteFile(photo, testphoto.JPEG(), 0o600))
	alice.Must(os.WriteFile(video, []byte(testphoto.Video), 0o600))
	const asksText, asks = "Type a message to go with it", `is a video(?s:.*)Attach it as it is\?`
	r.do("/attach "+video, asks)
	r.Type("no\r")
	r.do("/attach "+photo, asksText)
	r.do("cleaned", "delivered")
	r.do("/attach --original "+photo, asksText)
	r.do("original", "delivered")
	r.do("/attach "+video, asks)
	r.do("yes", asksText)
	r.do("video", "delivered")

	bob.Expect(alice.ID, "cleaned", "original", "video")
	var told []bool
	for _, m := range bob.History(alice.ID) {
		if len(m.Files) > 0 {
			content, err := bob.ReadFile(testclient.Context(t), m.ID, 0)
			bob.Must(err)
			told = append(told, bytes.Contains(content, []byte(testphoto.Secret)))
		}
	}
	if !slices.Equal(told, []bool{false, true, true}) {
		t.Errorf("which files have their metadata: %v", told)
	}
}
