package picture

import (
	"image/color"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// shades stands in for colour. More ink is taken for more light, as on a dark ground.
var shades = []rune(" ░▒▓█")

// Blocks returns equally wide rows that show the picture within maxCols and maxRows, two pixels to a
// cell. What is transparent is left to the terminal's own ground.
func (p *Picture) Blocks(maxCols, maxRows int, profile colorprofile.Profile) []string {
	if maxCols < 1 || maxRows < 1 {
		return nil
	}
	small := scaled(p.pixels, fit(p.pixels.Rect.Size(), maxCols, 2*maxRows))
	var rows []string
	for y := 0; y < small.Rect.Dy(); y += 2 {
		var row strings.Builder
		for x := range small.Rect.Dx() {
			row.WriteString(cell(small.RGBAAt(x, y), small.RGBAAt(x, y+1), profile))
		}
		rows = append(rows, row.String()+"\x1b[0m")
	}
	return rows
}

func cell(top, bottom color.RGBA, profile colorprofile.Profile) string {
	if profile < colorprofile.ANSI {
		light := int(color.GrayModel.Convert(top).(color.Gray).Y) + int(color.GrayModel.Convert(bottom).(color.Gray).Y)
		return string(shades[light*len(shades)/(2*255+1)])
	}
	ink := func(c color.RGBA) color.Color {
		solid := color.NRGBAModel.Convert(c).(color.NRGBA)
		return profile.Convert(color.RGBA{solid.R, solid.G, solid.B, 0xff})
	}
	const half = 0x80
	switch style := (ansi.Style{}).Reset(); {
	case top.A < half && bottom.A < half:
		return style.String() + " "
	case top.A < half:
		return style.ForegroundColor(ink(bottom)).String() + "▄"
	case bottom.A < half:
		return style.ForegroundColor(ink(top)).String() + "▀"
	default:
		return style.ForegroundColor(ink(top)).BackgroundColor(ink(bottom)).String() + "▀"
	}
}
