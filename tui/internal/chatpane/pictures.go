package chatpane

import (
	"context"
	"math/rand/v2"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/picture"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// The most that a picture takes of the timeline.
const pictureColumns, pictureRows = 64, 16

// drawn is a picture ready for the terminal.
type drawn struct {
	transmit string
	rows     []string
}

// DrawPicture decodes the next picture in view that is on this device.
func (m *Model) DrawPicture(t *timeline.Timeline, width, height int) tea.Cmd {
	e := m.ui.Env
	how, profile := e.Settings.Images, m.ui.Theme.Profile
	if how == "off" || m.decoding {
		return nil
	}
	id, index, ok := t.WantsPicture()
	if !ok {
		return nil
	}
	m.decoding = true
	columns, rows := min(width-t.Indent(), pictureColumns), min(height, pictureRows)
	return ui.Call(m.ui.Loop.Ctx, func(ctx context.Context) (d drawn, err error) {
		data, err := e.Client.ReadFile(ctx, id, index)
		if err != nil {
			return d, err
		}
		p, err := picture.Decode(data)
		if err != nil {
			return d, err
		}
		if how == "kitty" || how == "auto" && picture.KittySupported(e.Environ) {
			d.transmit, d.rows = p.Kitty(1+rand.Uint32N(1<<24-1), columns, rows)
		} else {
			d.rows = p.Blocks(columns, rows, profile)
		}
		return d, nil
	}, func(d drawn, err error) tea.Cmd {
		m.decoding = false
		if err != nil {
			d.rows = []string{m.ui.Theme.Dim.Render(inert.Line(words.Sentence(err.Error())))}
		}
		t.SetPicture(id, index, d.rows)
		return term.Write(d.transmit)
	})
}

// ForgetPictures has them drawn again, after a change to how they are drawn.
func (m *Model) ForgetPictures() {
	for _, t := range m.timelines {
		t.ForgetPictures()
	}
}
