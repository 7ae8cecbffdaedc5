package editor

import (
	"slices"

	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/term"
)

// row is the part of the text that one row of the view shows.
type row struct {
	start int
	text  string
}

// View returns between one and height plain rows around the cursor, and the
// cursor's place among them.
func (e *Editor) View(width, height int) ([]string, term.Point) {
	e.width = max(width-1, 1) // the cursor needs a cell after a full row
	if e.Secret {
		shown := min(clusters(e.text), e.width)
		return []string{cells.Repeat("•", shown)}, term.Point{X: max(shown-clusters(e.text[e.cursor:]), 0)}
	}
	rows, at := e.rowsAround(height)
	top := cells.Window(rowAt(rows, e.top), at, at, len(rows), height)
	e.top = rows[top].start
	var lines []string
	for _, r := range rows[top:min(top+height, len(rows))] {
		lines = append(lines, cells.Untab(r.text))
	}
	return lines, term.Point{X: e.column(rows[at]), Y: at - top}
}

func clusters(text string) (n int) {
	for ; text != ""; n++ {
		cluster, _ := cells.Next(text)
		text = text[len(cluster):]
	}
	return n
}

// rowsAround lays out the cursor's line and n lines on each side of it, and
// says which row the cursor is in.
func (e *Editor) rowsAround(n int) (rows []row, at int) {
	start := e.lineStart(e.cursor)
	for i := 0; i < n && start > 0; i++ {
		start = e.lineStart(start - 1)
	}
	for below := 0; below <= n && start <= len(e.text); start++ {
		for _, text := range cells.Split(e.text[start:e.lineEnd(start)], max(e.width, 1)) {
			rows = append(rows, row{start, text})
			start += len(text)
		}
		if start >= e.cursor {
			below++
		}
	}
	return rows, rowAt(rows, e.cursor)
}

func rowAt(rows []row, offset int) int {
	next, _ := slices.BinarySearchFunc(rows, offset+1, func(r row, offset int) int { return r.start - offset })
	return max(next-1, 0)
}

func (e *Editor) column(r row) int { return cells.Width(cells.Untab(e.text[r.start:e.cursor])) }

// moveRow moves the cursor a row up or down, keeping its column where it can.
func (e *Editor) moveRow(step int) {
	rows, at := e.rowsAround(1)
	to := at + step
	if to < 0 || to >= len(rows) {
		return
	}
	room, target := e.column(rows[at]), rows[to]
	wraps := to+1 < len(rows) && rows[to+1].start == target.start+len(target.text)
	e.cursor = target.start
	for rest := target.text; rest != ""; {
		cluster, w := cells.Next(rest)
		rest = rest[len(cluster):]
		if w > room || rest == "" && wraps {
			return
		}
		e.cursor, room = e.cursor+len(cluster), room-w
	}
}
