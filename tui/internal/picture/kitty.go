package picture

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi/kitty"

	"github.com/godwit-im/godwit/internal/env"
)

// maxPlaces is how many rows or columns the protocol's marks can number.
const maxPlaces = 297

// KittySupported reports whether the terminal is known to draw kitty's Unicode placeholders. A
// multiplexer in between would swallow the image.
func KittySupported(environ []string) bool {
	e := env.Env(environ)
	term := e.Get("TERM")
	return (term == "xterm-kitty" || term == "xterm-ghostty") && e.Get("TMUX")+e.Get("STY")+e.Get("ZELLIJ") == ""
}

// Kitty returns the sequence that hands the picture to the terminal under an ID, from 1 to 2²⁴-1, and
// rows of placeholders within maxCols and maxRows, over which the terminal draws it. Write transmit
// once; the rows are ordinary text.
func (p *Picture) Kitty(id uint32, maxCols, maxRows int) (transmit string, rows []string) {
	if maxCols < 1 || maxRows < 1 {
		return "", nil
	}
	size := fit(p.pixels.Rect.Size(), min(maxCols, maxPlaces)*cellWidth, min(maxRows, maxPlaces)*2*cellWidth)
	cols, count := (size.X+cellWidth-1)/cellWidth, (size.Y+2*cellWidth-1)/(2*cellWidth)
	var out strings.Builder
	// Only pixels that were decoded here reach the terminal's own decoder. It is told not to answer.
	if kitty.EncodeGraphics(&out, p.pixels, &kitty.Options{
		Action: kitty.TransmitAndPut, Transmission: kitty.Direct, Format: kitty.PNG, ID: int(id), Quite: 2, Chunk: true,
		VirtualPlacement: true, Columns: cols, Rows: count,
	}) != nil {
		return "", nil
	}
	for y := range count {
		var row strings.Builder
		fmt.Fprintf(&row, "\x1b[38;2;%d;%d;%dm", byte(id>>16), byte(id>>8), byte(id)) // the colour names the image
		for x := range cols {
			row.WriteString(string([]rune{kitty.Placeholder, kitty.Diacritic(y), kitty.Diacritic(x)}))
		}
		rows = append(rows, row.String()+"\x1b[0m")
	}
	return out.String(), rows
}

// KittyDelete returns the sequence that has the terminal drop the picture which rows from [Picture.Kitty]
// show. For any other rows it is empty.
func KittyDelete(rows []string) string {
	var r, g, b int
	if len(rows) == 0 || !strings.ContainsRune(rows[0], kitty.Placeholder) {
		return ""
	}
	if _, err := fmt.Sscanf(rows[0], "\x1b[38;2;%d;%d;%dm", &r, &g, &b); err != nil {
		return ""
	}
	return fmt.Sprintf("\x1b_Ga=d,d=I,i=%d,q=2\x1b\\", r<<16|g<<8|b)
}
