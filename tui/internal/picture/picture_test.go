package picture

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/tui/internal/cells"
)

var red, blue = color.RGBA{255, 0, 0, 255}, color.RGBA{0, 0, 255, 255}

// flag is blue, with a red quarter at the top left.
func flag(width, height int) *image.RGBA {
	m := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		if m.SetRGBA(i%width, i/width, blue); i%width < width/2 && i/width < height/2 {
			m.SetRGBA(i%width, i/width, red)
		}
	}
	return m
}

func decoded(t *testing.T, m image.Image) *Picture {
	t.Helper()
	var file bytes.Buffer
	err := png.Encode(&file, m)
	p, decodeErr := Decode(file.Bytes())
	if err != nil || decodeErr != nil {
		t.Fatal(err, decodeErr)
	}
	return p
}

func TestBlocks(t *testing.T) {
	m := flag(2, 3)
	m.SetRGBA(1, 0, color.RGBA{})
	want := "\x1b[0;38;2;255;0;0;48;2;0;0;255m▀\x1b[0;38;2;0;0;255m▄\x1b[0m\n\x1b[0;38;2;0;0;255m▀\x1b[0;38;2;0;0;255m▀\x1b[0m"
	if got := strings.Join(decoded(t, m).Blocks(80, 24, colorprofile.TrueColor), "\n"); got != want {
		t.Errorf("got %q", got)
	}
	for _, c := range []struct{ width, height, cols, rows int }{{1200, 600, 40, 10}, {60, 600, 2, 12}, {5000, 1, 40, 1}, {1, 5000, 1, 12}} {
		p := decoded(t, flag(c.width, c.height))
		for profile, sequence := range map[colorprofile.Profile]string{colorprofile.ANSI256: `^(0|0;38;5;\d+(;48;5;\d+)?)$`, colorprofile.ANSI: `^[0-9]+(;\d+){0,2}$`, colorprofile.ASCII: `^0$`} {
			rows := p.Blocks(40, 12, profile)
			if len(rows) != c.rows || cells.Width(rows[0]) != c.cols || cells.Width(rows[c.rows-1]) != c.cols {
				t.Errorf("%+v has %d rows of %d", c, len(rows), cells.Width(rows[0]))
			}
			for _, match := range regexp.MustCompile(`\x1b\[([^m]*)m`).FindAllStringSubmatch(rows[0], -1) {
				if !regexp.MustCompile(sequence).MatchString(match[1]) {
					t.Fatalf("%v gets the colour %s", profile, match[1])
				}
			}
		}
	}
}

func TestKitty(t *testing.T) {
	transmit, rows := decoded(t, flag(1000, 500)).Kitty(0x010203, 30, 20)
	if len(rows) != 8 || cells.Width(rows[7]) != 30 || !strings.HasPrefix(rows[1], "\x1b[38;2;1;2;3m\U0010EEEE\u030D\u0305\U0010EEEE\u030D\u030D") {
		t.Errorf("%d rows, the second %+q", len(rows), rows[1])
	}
	chunks := regexp.MustCompile(`\x1b_G([^;\x1b]*);?([^\x1b]*)\x1b\\`).FindAllStringSubmatch(transmit, -1)
	for _, option := range []string{"a=T", "f=100", "i=66051", "q=2", "U=1", "c=30", "r=8"} {
		if !strings.Contains(","+chunks[0][1]+",", ","+option+",") {
			t.Errorf("%s lacks %s", chunks[0][1], option)
		}
	}
	var payload string
	for _, chunk := range chunks {
		payload += chunk[2]
	}
	sent, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(payload)))
	if err != nil || color.RGBAModel.Convert(sent.At(0, 0)) != red || ansi.Strip(transmit) != "" {
		t.Errorf("what is sent is not the picture alone: %v", err)
	}
	for environ, want := range map[string]bool{"TERM=xterm-kitty": true, "TERM=xterm-ghostty": true, "TERM=xterm-kitty TMUX=/x": false, "TERM=xterm-256color": false} {
		if KittySupported(strings.Fields(environ)) != want {
			t.Errorf("%s: want %t", environ, want)
		}
	}
}

func TestAHugePictureIsRefusedFromItsHeader(t *testing.T) {
	var file bytes.Buffer
	if err := gif.Encode(&file, flag(4, 4), nil); err != nil {
		t.Fatal(err)
	}
	whole := file.Bytes()
	for _, damaged := range [][]byte{nil, []byte("<svg/>"), whole[:len(whole)-8]} {
		if _, err := Decode(damaged); !errors.Is(err, ErrFormat) {
			t.Errorf("%.10q: %v", damaged, err)
		}
	}
	copy(whole[6:], "\xff\xff\xff\xff")
	if _, err := Decode(whole); err == nil || !strings.Contains(err.Error(), "65535×65535") {
		t.Errorf("got %v", err)
	}
}

func TestAPhotoIsTurnedUpright(t *testing.T) {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, flag(64, 32), nil); err != nil {
		t.Fatal(err)
	}
	// Where the stored top left belongs, by the Exif standard.
	for i, corner := range []image.Point{{0, 0}, {63, 0}, {63, 31}, {0, 31}, {0, 0}, {31, 0}, {31, 63}, {0, 63}} {
		exif := "\xff\xe1\x00\x1eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(i+1)) + "\x00\x00"
		p, err := Decode([]byte("\xff\xd8" + exif + file.String()[2:]))
		if err != nil || p.pixels.RGBAAt(corner.X, corner.Y).R < 200 || (p.pixels.Rect.Dx() == 32) != (i >= 4) {
			t.Errorf("orientation %d: %v", i+1, err)
		}
	}
}
