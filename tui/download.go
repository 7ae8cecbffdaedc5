package tui

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/picture"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// The most that a picture takes of the timeline.
const pictureColumns, pictureRows = 64, 16

func hasFiles(m *model) bool { return len(m.selected().Files) > 0 && !downloading(m) }

func downloading(m *model) bool { return m.downloads[m.selected().ID] != nil }

func viewable(m *model) bool {
	return hasFiles(m) && m.settings.Images != "off" && slices.ContainsFunc(m.selected().Files, func(f client.File) bool { return timeline.IsPicture(f) && !f.Here })
}

// download fetches a message's files until that is done or canceled. Its
// progress comes as changes to the message.
func (m *model) download(id string, work func(context.Context) (string, error)) tea.Cmd {
	ctx, cancel := context.WithCancel(m.ctx)
	m.downloads[id] = cancel
	var outcome string
	var err error
	return m.background(func(func(string)) { outcome, err = work(ctx) }, nil, func() tea.Cmd {
		cancel()
		delete(m.downloads, id)
		if err == nil {
			m.say(outcome)
		} else if !errors.Is(err, context.Canceled) {
			m.complain(words.Error(err))
		}
		return nil
	})
}

func (m *model) saveSelected(string) tea.Cmd {
	id, folder := m.take().ID, cmp.Or(m.settings.Downloads, settings.Default().Downloads)
	return m.download(id, func(ctx context.Context) (string, error) {
		folder, err := m.environ.Path(folder)
		if err != nil {
			return "", err
		}
		paths, err := m.client.SaveFiles(ctx, id, folder)
		return "Saved as " + strings.Join(paths, ", "), err
	})
}

// viewSelected only downloads: a picture that is here is shown by itself.
func (m *model) viewSelected(string) tea.Cmd {
	message := m.take()
	return m.download(message.ID, func(ctx context.Context) (string, error) {
		for i, file := range message.Files {
			if timeline.IsPicture(file) {
				if _, err := m.client.ReadFile(ctx, message.ID, i); err != nil {
					return "", err
				}
			}
		}
		return "", nil
	})
}

// drawn is a picture ready for the terminal.
type drawn struct {
	transmit string
	rows     []string
}

// drawPicture decodes the next picture in view that is on this device.
func (m *model) drawPicture(t *timeline.Timeline) tea.Cmd {
	how, profile := m.settings.Images, m.theme.Profile
	if how == "off" || m.decoding {
		return nil
	}
	id, index, ok := t.WantsPicture()
	if !ok {
		return nil
	}
	m.decoding = true
	columns, rows := min(m.chatWidth()-4, pictureColumns), min(m.height/2, pictureRows)
	return call(m.ctx, func(ctx context.Context) (d drawn, err error) {
		data, err := m.client.ReadFile(ctx, id, index)
		if err != nil {
			return d, err
		}
		p, err := picture.Decode(data)
		if err != nil {
			return d, err
		}
		if how == "kitty" || how == "auto" && picture.KittySupported(m.environ) {
			d.transmit, d.rows = p.Kitty(1+rand.Uint32N(1<<24-1), columns, rows)
		} else {
			d.rows = p.Blocks(columns, rows, profile)
		}
		return d, nil
	}, func(d drawn, err error) tea.Cmd {
		if m.decoding = false; err != nil {
			d.rows = []string{m.theme.Dim.Render(inert.Line(words.Sentence(err.Error())))}
		}
		t.SetPicture(id, index, d.rows)
		return term.Write(d.transmit)
	})
}

// forgetPictures has them drawn again, after a change to how they are drawn.
func (m *model) forgetPictures() {
	for _, t := range m.timelines {
		t.ForgetPictures()
	}
}
