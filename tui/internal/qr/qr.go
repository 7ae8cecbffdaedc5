// Package qr draws a link as a QR code, two modules to a cell.
package qr

import (
	"fmt"
	"strings"

	qrcode "github.com/skip2/go-qrcode"

	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// quiet is the light margin, in modules. Half the standard's four is enough for
// a phone, and lets the longest link fit 80×40.
const quiet = 2

// Art returns a function that draws link in a given size, or says what size it needs.
func Art(link string) func(th *theme.Theme, width, height int) []string {
	// Links are read in any letter case, and capitals make a smaller code.
	code, err := qrcode.New(strings.ToUpper(link), qrcode.Low)
	if err != nil {
		return func(_ *theme.Theme, width, _ int) []string {
			return cells.Wrap("This link is too long for a QR code.", width)
		}
	}
	code.DisableBorder = true
	modules := code.Bitmap()
	size := len(modules) + 2*quiet
	dark := func(x, y int) bool {
		x, y = x-quiet, y-quiet
		return x >= 0 && y >= 0 && x < len(modules) && y < len(modules) && modules[y][x]
	}
	return func(th *theme.Theme, width, height int) (lines []string) {
		if rows := (size + 1) / 2; size > width || rows > height {
			const chrome = 3 // the dialog's title and keys
			return cells.Wrap(fmt.Sprintf("The QR code needs a window of %d×%d. Enlarge this one, or make its text smaller.", size, rows+chrome), width)
		}
		for y := 0; y < size; y += 2 {
			var line strings.Builder
			for x := range size {
				block := 0
				if dark(x, y) != th.QRInkIsLightArea {
					block |= 1
				}
				if dark(x, y+1) != th.QRInkIsLightArea {
					block |= 2
				}
				line.WriteString([...]string{" ", "▀", "▄", "█"}[block])
			}
			lines = append(lines, th.QR.Render(line.String()))
		}
		return lines
	}
}
