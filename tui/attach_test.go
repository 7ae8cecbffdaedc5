//go:build unix

package tui

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testphoto"
)

func TestAttachments(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob, from, to := others[0], t.TempDir(), t.TempDir()
	red := image.NewRGBA(image.Rect(0, 0, 40, 20))
	draw.Draw(red, red.Rect, image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
	var photo bytes.Buffer
	alice.check(png.Encode(&photo, red))
	alice.check(os.Mkdir(filepath.Join(from, "pictures"), 0o700))
	alice.check(os.WriteFile(filepath.Join(from, "pictures", "red.png"), photo.Bytes(), 0o600))
	alice.check(os.WriteFile(filepath.Join(from, "my notes.txt"), []byte("notes"), 0o600))
	alice.environ, bob.environ = []string{"HOME=" + from}, []string{"HOME=" + to}
	alice.writeSettings("images = 'kitty'")
	alice.sit().open("Bob")
	bob.sit().open("Alice")

	alice.do("/attach ~/missing\r", "There is no file")
	alice.do("\x14~/p", "▌ pictures/")
	alice.do("\r", "▌ red.png")
	alice.do("\r", "With red.png")
	alice.do(paste("'"+from+"/my notes.txt' "), "That is a file")
	alice.do("\x14", "my notes.txt (5 bytes)", "││ Message Bob")
	alice.do("both\r", "▤ my notes.txt")
	alice.Until("the picture go to the terminal", func() bool { return strings.Contains(alice.Output(), "\x1b_G") })

	bob.See("│ both", "▤ red.png", "not downloaded")
	const redCell = "5;196"
	if strings.Contains(bob.Output(), redCell) {
		t.Error("the picture was fetched unasked")
	}
	bob.Type(up + "v")
	bob.Until("the picture", func() bool { return strings.Contains(bob.Output(), redCell) })
	bob.do(up, "s save")
	bob.do("s", "Saved as")
	if got := must(os.ReadFile(filepath.Join(to, "Downloads", "red.png"))); !bytes.Equal(got, photo.Bytes()) {
		t.Error("the saved picture differs")
	}
}

func TestOriginalsAreAChoice(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	from := t.TempDir()
	alice.check(os.WriteFile(filepath.Join(from, "a.jpg"), testphoto.JPEG(), 0o600))
	alice.check(os.WriteFile(filepath.Join(from, "b.jpg"), append(testphoto.JPEG(), 'b'), 0o600))
	alice.check(os.WriteFile(filepath.Join(from, "c.jpg"), append(testphoto.JPEG(), 'c'), 0o600))
	alice.check(os.WriteFile(filepath.Join(from, "d.mp4"), []byte(testphoto.Video), 0o600))
	alice.environ = []string{"HOME=" + from}
	alice.sit().open("Bob")

	alice.do("/attach ~/d.mp4\r", "Attach it as it is?")
	alice.back("Attach it as it is?")
	alice.do("/attach ~/a.jpg\r", "With a.jpg")
	alice.do("/attach --original ~/b.jpg\r", "original)")
	alice.do("\x14~/c", "▌ c.jpg", "attach original")
	alice.Type("\x0f")
	alice.Gone("Attach a file")
	alice.do("/attach ~/d.mp4\r", "Attach it as it is?")
	alice.Type("y")
	alice.Gone("Attach it as it is?")
	alice.do("four\r", "▤ d.mp4")

	history := must(alice.c.Messages(t.Context(), others[0].id, client.Page{Limit: 10}))
	sent := history[len(history)-1]
	var told []bool
	for i := range sent.Files {
		told = append(told, bytes.Contains(must(alice.c.ReadFile(t.Context(), sent.ID, i)), []byte(testphoto.Secret)))
	}
	if !slices.Equal(told, []bool{false, true, true, true}) {
		t.Errorf("which files have their metadata: %v", told)
	}
}

func TestPathsWithSpacesAreCompletedAndDroppedTogether(t *testing.T) {
	_, alice, _ := friends(t, "Bob")
	from := t.TempDir()
	alice.check(os.Mkdir(filepath.Join(from, "my folder"), 0o700))
	for _, name := range []string{"my folder/tern.txt", "tern one.txt", "plain.txt"} {
		alice.check(os.WriteFile(filepath.Join(from, name), []byte(name), 0o600))
	}
	alice.environ = []string{"HOME=" + from}
	alice.writeSettings(`downloads = "$HOME/Saved"`)
	alice.sit().open("Bob")

	alice.do("/attach ~/my\t", "~/my folder/")
	alice.do("ter\t", "~/my folder/tern.txt")
	alice.do("\r", "With tern.txt")
	alice.do(paste("'"+from+"/tern one.txt' '"+from+"/plain.txt' "), "Those are 2 files")
	alice.do("\x14", "││ Message Bob")
	alice.do("three\r", "▤ tern.txt", "▤ tern one.txt", "▤ plain.txt")
	alice.do(up, "s save")
	alice.do("s", "Saved as")
	must(os.Stat(filepath.Join(from, "Saved", "plain.txt")))
}
