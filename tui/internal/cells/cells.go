// Package cells lays text out on a grid of terminal cells, and never splits a
// grapheme cluster. A line may hold SGR and OSC 8 sequences unless it is called plain.
package cells

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const tab = "    "

// Width returns the number of cells that a line takes.
func Width(line string) int { return ansi.StringWidth(line) }

// Blank returns n spaces, or none if n is negative.
func Blank(n int) string { return Repeat(" ", n) }

// Repeat is strings.Repeat for a count that may have gone negative.
func Repeat(s string, n int) string { return strings.Repeat(s, max(n, 0)) }

// Clip cuts a line that is wider than width, and marks the cut.
func Clip(line string, width int) string {
	if width <= 0 {
		return ""
	}
	return ansi.Truncate(line, width, "…")
}

// Fit clips or pads a line to exactly width.
func Fit(line string, width int) string {
	w := Width(line)
	if w > width {
		line = Clip(line, width)
		w = Width(line)
	}
	return line + Blank(width-w)
}

// Spread puts left and right at the two ends of a line. Left gives way first.
func Spread(left, right string, width int) string {
	room := width - Width(right) - 1
	switch {
	case right == "":
		return Fit(left, width)
	case room < 0:
		return Fit(right, width)
	}
	return Fit(left, room) + " " + right
}

// Center puts a line in the middle of width.
func Center(line string, width int) string {
	return Fit(Blank((width-Width(line))/2)+line, width)
}

// Overlay returns line with top laid over it from column x on.
func Overlay(line, top string, x int) string {
	end, width := x+Width(top), Width(line)
	left := ansi.Truncate(line, x, "")
	right := ansi.TruncateLeft(line, end, "")
	if Width(right) > width-end { // a wide cluster straddles the edge
		right = " " + ansi.TruncateLeft(line, end+1, "")
	}
	const reset = "\x1b[0m"
	return left + reset + Blank(x-Width(left)) + top + right
}

// Next returns the first cluster of a plain line that is not empty, and its width.
func Next(plain string) (cluster string, width int) {
	switch {
	case plain[0] == '\t':
		return plain[:1], len(tab)
	case plain[0] < utf8.RuneSelf && (len(plain) == 1 || plain[1] < utf8.RuneSelf):
		return plain[:1], 1
	}
	return ansi.FirstGraphemeCluster(plain, ansi.GraphemeWidth)
}

// Untab replaces tabs with the spaces that [Next] counts for them.
func Untab(plain string) string { return strings.ReplaceAll(plain, "\t", tab) }

// Split breaks a plain line into rows of at most width, after a space where it
// can. The rows add up to the line, and there is always one.
func Split(plain string, width int) []string {
	var rows []string
	start, used := 0, 0    // the row being filled
	word, wordUsed := 0, 0 // its last word
	for i := 0; i < len(plain); {
		cluster, w := Next(plain[i:])
		if used+w > width && i > start {
			if cluster == " " || word <= start {
				word, wordUsed = i, 0
			}
			rows = append(rows, plain[start:word])
			start, used = word, wordUsed
			continue
		}
		i, used, wordUsed = i+len(cluster), used+w, wordUsed+w
		if cluster == " " || w == 2 { // scripts of wide characters break anywhere
			word, wordUsed = i, 0
		}
	}
	return append(rows, plain[start:])
}

// Wrap breaks plain text into rows for reading.
func Wrap(plain string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(Untab(plain), "\n") {
		for i, row := range Split(line, width) {
			if i > 0 {
				row = strings.TrimLeft(row, " ")
				if row == "" {
					continue
				}
			}
			rows = append(rows, strings.TrimRight(row, " "))
		}
	}
	return rows
}

// Window returns the first of total rows to show in height, moving from top no
// further than it must to include the rows from first to last.
func Window(top, first, last, total, height int) int {
	top = min(max(top, last-height+1), first)
	return max(min(top, total-height), 0)
}
