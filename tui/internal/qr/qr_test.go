package qr

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	qrcode "github.com/skip2/go-qrcode"

	"github.com/godwit-im/godwit/tui/internal/theme"
)

func TestDarkModulesAreDarkInEveryTheme(t *testing.T) {
	link := "godwit://invite/" + strings.Repeat("abcdefg23", 67) // as long as links get
	code, err := qrcode.New(strings.ToUpper(link), qrcode.Low)
	if err != nil {
		t.Fatal(err)
	}
	code.DisableBorder = true
	for name, c := range map[string]struct {
		theme     *theme.Theme
		inkIsDark bool
	}{
		"colour":           {theme.New([]string{"TERM=xterm-256color"}, theme.Dark), true},
		"no colour, dark":  {theme.New([]string{"NO_COLOR=1"}, theme.Dark), false},
		"no colour, light": {theme.New([]string{"NO_COLOR=1"}, theme.Light), true},
	} {
		lines := Art(link)(c.theme, 80, 37)
		for y, row := range code.Bitmap() {
			cells := []rune(ansi.Strip(lines[(y+quiet)/2]))
			for x, dark := range row {
				ink := strings.ContainsRune([]string{"▀█", "▄█"}[(y+quiet)%2], cells[x+quiet])
				if (ink == c.inkIsDark) != dark {
					t.Fatalf("%s: module %d,%d is wrong", name, x, y)
				}
			}
		}
	}
}
