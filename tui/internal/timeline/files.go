package timeline

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// maxPictureSize is the largest file that is read in order to show it.
const maxPictureSize = 32 << 20

// IsPicture reports whether a file claims to be one that can be shown.
func IsPicture(f client.File) bool {
	return f.Size <= maxPictureSize && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, f.Type)
}

// WantsPicture returns a picture in view that is on this device and not drawn
// yet. It is answered with [Timeline.SetPicture].
func (t *Timeline) WantsPicture() (id string, index int, ok bool) {
	if !t.view.fresh || t.Empty() {
		return "", 0, false
	}
	for _, e := range slices.Backward(t.entries[t.view.first : t.view.last+1]) {
		for i, f := range e.Files {
			if _, drawn := e.pictures[i]; f.Here && !drawn && IsPicture(f) {
				return e.ID, i, true
			}
		}
	}
	return "", 0, false
}

// SetPicture puts rows under one of a message's files.
func (t *Timeline) SetPicture(id string, index int, rows []string) {
	if i := t.index(id); i >= 0 {
		e := t.entries[i]
		if e.pictures == nil {
			e.pictures = map[int][]string{}
		}
		e.pictures[index], e.body, t.view.fresh = rows, nil, false
	}
}

// ForgetPictures undoes every [Timeline.SetPicture].
func (t *Timeline) ForgetPictures() {
	for _, e := range t.entries {
		if e.pictures != nil {
			e.pictures, e.body, t.view.fresh = nil, nil, false
		}
	}
}

// fileRows draws a message's attachments. Pictures may use the full width.
func fileRows(e *entry, th *theme.Theme, width, full int) (rows []string) {
	for i, f := range e.Files {
		about := words.Size(f.Size)
		switch {
		case f.Done > 0:
			about = words.Bar(f.Done, f.Size)
		case !f.Here:
			about += ", not downloaded"
		}
		for _, row := range e.pictures[i] {
			rows = append(rows, ansi.Truncate(row, full, ""))
		}
		name := cells.Clip(inert.Line(f.Name), max(width-cells.Width(about)-4, width/3))
		rows = append(rows, cells.Clip(th.Accent.Render("▤ ")+th.Text.Render(name)+"  "+th.Dim.Render(about), width))
	}
	return rows
}
