package term

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/internal/inert"
)

// Frame is everything that the terminal shows.
type Frame struct {
	Lines  []string // one per row, with no escape sequence but SGR and OSC 8
	Cursor *Point   // nil hides it
	Title  string
	Mouse  bool // whether to capture clicks and the wheel
	// FlowAt, if set, is the screen's width. A word that fills a row then runs on
	// into the next by the terminal's own wrapping, so that it is selected unbroken.
	FlowAt int
}

// Point is a cell, counted from 0 at the top left.
type Point struct{ X, Y int }

// painter turns each frame into the bytes that change the last one into it.
type painter struct {
	last  Frame
	known bool // whether the screen shows last.Lines
}

func (p *painter) forget() { p.known = false }

// diff returns "" if nothing changed.
func (p *painter) diff(f Frame) string {
	var rows strings.Builder
	for y := 0; y < len(f.Lines); {
		end := y + 1
		for end < len(f.Lines) && f.flows(end-1) {
			end++
		}
		if !p.known || end > len(p.last.Lines) || !slices.Equal(f.Lines[y:end], p.last.Lines[y:end]) {
			writeRows(&rows, y, f.Lines[y:end])
		}
		y = end
	}
	var out strings.Builder
	if f.Title != p.last.Title {
		out.WriteString(ansi.SetWindowTitle(inert.Line(f.Title)))
	}
	if f.Mouse && !p.last.Mouse {
		out.WriteString(mouseOn)
	} else if !f.Mouse && p.last.Mouse {
		out.WriteString(mouseOff)
	}
	if rows.Len() > 0 || !samePoint(f.Cursor, p.last.Cursor) {
		out.WriteString(ansi.SetModeSynchronizedOutput + ansi.HideCursor + rows.String())
		if f.Cursor != nil {
			out.WriteString(ansi.CursorPosition(f.Cursor.X+1, f.Cursor.Y+1) + ansi.ShowCursor)
		}
		out.WriteString(ansi.ResetModeSynchronizedOutput)
	}
	p.last, p.known = f, true
	return out.String()
}

func (f Frame) flows(y int) bool {
	if f.FlowAt == 0 {
		return false
	}
	plain := ansi.Strip(f.Lines[y])
	return len(plain) == f.FlowAt && !strings.ContainsFunc(plain, func(r rune) bool { return r <= ' ' || r > '~' })
}

// writeRows writes one row, or several that flow into each other, from row y on.
func writeRows(out *strings.Builder, y int, lines []string) {
	for i := range slices.Backward(lines) {
		out.WriteString(ansi.CursorPosition(1, y+i+1) + ansi.EraseLineRight)
	}
	if len(lines) > 1 {
		out.WriteString(ansi.SetModeAutoWrap)
		defer out.WriteString(ansi.ResetModeAutoWrap)
	}
	for _, line := range lines {
		writePinned(out, strings.TrimRight(line, " "))
	}
}

func samePoint(a, b *Point) bool { return a == b || a != nil && b != nil && *a == *b }

// writePinned writes a line, and names the column after each cluster on whose
// width terminals disagree, so that the edges of panes stay straight on all.
func writePinned(out *strings.Builder, line string) {
	const firstSymbol = 0x2600 // emoji and wide scripts start here; box drawing lies below
	column := 0
	for line != "" {
		if line[0] == ansi.ESC {
			_, _, end, _ := ansi.DecodeSequence(line, ansi.NormalState, nil)
			out.WriteString(line[:end])
			line = line[end:]
			continue
		}
		if line[0] < utf8.RuneSelf && (len(line) == 1 || line[1] < utf8.RuneSelf) {
			out.WriteByte(line[0])
			line, column = line[1:], column+1
			continue
		}
		cluster, width := ansi.FirstGraphemeCluster(line, ansi.GraphemeWidth)
		out.WriteString(cluster)
		line, column = line[len(cluster):], column+width
		if r, size := utf8.DecodeRuneInString(cluster); width != 1 || size != len(cluster) || r >= firstSymbol {
			out.WriteString(ansi.CursorHorizontalAbsolute(column + 1))
		}
	}
}
