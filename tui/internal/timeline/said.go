package timeline

import (
	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/markdown"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// said draws a message's text: a forward under its author's name, and an action after its sender's.
func said(e *entry, look Look, width int) (rows []string) {
	th := look.Theme
	if e.Waiting {
		return links.Wrap("◌ Waiting for the key to this message", width, th.Dim, th.Link)
	}
	if deed, ok := prose.CutAction(e.Text); ok {
		lead := th.Accent.Render("* ") + look.nameStyle(e).Render(cells.Clip(inert.Line(e.Name), max(width/3, 1))) + " "
		hang := cells.Blank(cells.Width(lead))
		for _, row := range textRows(&e.Message, deed, look, max(width-len(hang), 1)) {
			rows, lead = append(rows, cells.Clip(lead+row, width)), hang
		}
		return rows
	}
	author, text, forwarded := prose.CutForward(e.Text)
	if forwarded {
		rows = append(rows, th.Dim.Render(cells.Clip("↪ Forwarded from "+author, width)))
	}
	if text == "" && (forwarded || len(e.Files) > 0) {
		return rows
	}
	return append(rows, textRows(&e.Message, text, look, width)...)
}

func textRows(m *client.Message, text string, look Look, width int) []string {
	th, tone := look.Theme, theme.Plain
	if m.Markdown {
		return markdown.Render(text, width, th, look.Today.Time, m.Files...)
	}
	if m.State == client.Canceled {
		tone = theme.Dim
	}
	return links.Wrap(prose.NameLinks(inert.Text(text), look.Today.Time), width, th.In(tone), th.Link)
}
