// Package markdown draws CommonMark as rows for a terminal.
//
// The text is somebody else's. Raw HTML is shown as it was typed, no image is fetched, and all text
// is made inert after its entities have been decoded.
package markdown

import (
	"strconv"
	"strings"
	"time"

	"github.com/yuin/goldmark/ast"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// minWidth is the least room that indenting leaves.
const minWidth = 8

// Render returns at least one row, each at most width wide. Rows hold no escape sequences but SGR
// and OSC 8, and each closes what it opens. Links may refer to the message's files. Godwit links
// are drawn by name, and marked if they have expired by now.
func Render(text string, width int, th *theme.Theme, now time.Time, files ...client.File) []string {
	text, width = inert.Text(text), max(width, 1)
	var rows []string
	if doc := prose.Parse(text); doc.Root != nil {
		r := renderer{doc, doc.Source, th, files, now, time.Now().Add(highlightTime)}
		rows = r.blocks(doc.Root, width, true)
	}
	if len(rows) == 0 { // also for a text that is nothing but link definitions
		rows = links.Wrap(text, width, th.Text, th.Link)
	}
	for i, row := range rows {
		if cells.Width(row) > width { // a cluster wider than a row, or one that a change of style has split
			rows[i] = cells.Clip(row, width)
		}
	}
	return rows
}

type renderer struct {
	doc    prose.Document
	source []byte
	th     *theme.Theme
	files  []client.File
	now    time.Time
	// deadline ends the highlighting of code.
	deadline time.Time
}

// blocks draws a node's children, with a blank row between them if they are spaced.
func (r renderer) blocks(parent ast.Node, width int, spaced bool) (rows []string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		block := r.block(node, width)
		if spaced && len(rows) > 0 && len(block) > 0 {
			rows = append(rows, "")
		}
		rows = append(rows, block...)
	}
	return rows
}

func (r renderer) block(node ast.Node, width int) []string {
	switch node := node.(type) {
	case *ast.Heading:
		mark := span{text: strings.Repeat("#", node.Level) + " ", style: r.th.Dim}
		return layOut(r.inlines([]span{mark}, node, span{style: r.th.Title}), width)
	case *ast.ThematicBreak:
		return []string{r.th.Rule.Render(cells.Repeat("─", min(width, 40)))}
	case *ast.Blockquote:
		bar := r.th.Dim.Render("▎ ")
		return indent(bar, bar, width, func(width int) []string { return r.blocks(node, width, true) })
	case *ast.List:
		return r.list(node, width)
	case *ast.FencedCodeBlock:
		return r.code(string(node.Language(r.source)), node, width)
	case *ast.CodeBlock:
		return r.code("", node, width)
	case *ast.HTMLBlock:
		text := string(node.Lines().Value(r.source))
		if node.HasClosure() {
			text += string(node.ClosureLine.Value(r.source))
		}
		return layOut([]span{{text: strings.TrimRight(text, "\n"), style: r.th.Text}}, width)
	}
	if !node.HasChildren() {
		return nil
	}
	return layOut(r.inlines(nil, node, span{style: r.th.Text}), width)
}

func (r renderer) list(list *ast.List, width int) (rows []string) {
	number, last := list.Start, strconv.Itoa(list.Start+list.ChildCount()-1)
	for item := list.FirstChild(); item != nil; item, number = item.NextSibling(), number+1 {
		mark := "• "
		if list.IsOrdered() {
			digits := strconv.Itoa(number)
			mark = cells.Blank(len(last)-len(digits)) + digits + ". "
		}
		if !list.IsTight && len(rows) > 0 {
			rows = append(rows, "")
		}
		rows = append(rows, indent(r.th.Dim.Render(mark), cells.Blank(cells.Width(mark)), width, func(width int) []string {
			return r.blocks(item, width, !list.IsTight)
		})...)
	}
	return rows
}

// indent puts a mark before the first of some rows and another before the rest, if there is room.
func indent(first, rest string, width int, draw func(width int) []string) []string {
	room := width - cells.Width(first)
	if room < minWidth {
		return draw(width)
	}
	rows := draw(room)
	if len(rows) == 0 {
		return []string{first}
	}
	for i := range rows {
		rows[i], first = first+rows[i], rest
	}
	return rows
}
