package dialog

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// zone is a stretch of a row of the last view that answers to a click.
type zone struct {
	y, from, to int
	click       func() tea.Cmd
}

// Update handles input. Closing on Esc is left to the owner.
func (d *Dialog) Update(msg tea.Msg) tea.Cmd {
	if d.Busy != "" {
		return nil
	}
	switch msg := msg.(type) {
	case term.Key:
		d.Note = Para{}
		return d.key(msg)
	case term.Paste:
		d.Note = Para{}
		return d.edit(func(f *Field) error { return f.Paste(msg) })
	case term.Wheel:
		d.scroll(msg.Step)
	case term.Click:
		for _, z := range d.zones {
			if z.y == msg.Y && z.from <= msg.X && msg.X < z.to {
				return z.click()
			}
		}
	}
	return nil
}

func (d *Dialog) key(k term.Key) tea.Cmd {
	if k == "enter" && d.focus+1 < len(d.Fields) {
		d.focus++
		return nil
	}
	if k.IsText() && len(d.Fields) == 0 {
		k = term.Key(strings.ToLower(string(k)))
	}
	choices := d.choices()
	if i := slices.IndexFunc(choices, func(c Choice) bool { return c.Key == k }); i >= 0 {
		return choices[i].Run()
	}
	switch k {
	case "up", "shift+tab", "ctrl+p":
		d.step(-1)
	case "down", "tab", "ctrl+n":
		d.step(1)
	case "pgup":
		d.scroll(-max(d.page-1, 1))
	case "pgdown":
		d.scroll(max(d.page-1, 1))
	default:
		return d.edit(func(f *Field) error { return f.Key(k) })
	}
	return nil
}

// step goes to the neighbouring item, field or line, whichever there is.
func (d *Dialog) step(by int) {
	switch n := len(d.items); {
	case n > 0:
		d.selected = (d.selected + by + n) % n
	case len(d.Fields) > 1:
		d.focus, d.paged = (d.focus+by+len(d.Fields))%len(d.Fields), false
	default:
		d.scroll(by)
	}
}

func (d *Dialog) scroll(by int) {
	if len(d.items) > 0 {
		d.move(by)
		return
	}
	d.bodyTop, d.paged = d.bodyTop+by, true
}

func (d *Dialog) move(by int) { d.selected = max(min(d.selected+by, len(d.items)-1), 0) }

func (d *Dialog) edit(change func(*Field) error) tea.Cmd {
	if len(d.Fields) == 0 {
		return nil
	}
	f := d.Fields[d.focus]
	before := f.Text()
	if err := change(f); err != nil {
		d.Fail(words.Sentence(err.Error()))
	}
	d.paged = false
	switch {
	case f.Text() == before:
	case d.Edited != nil:
		return d.Edited()
	case d.Filter:
		d.selected = 0
		d.filter()
	}
	return nil
}

// filter keeps the items that match the first field: those with a word that
// starts so, in their own order, and then the looser matches, best first.
func (d *Dialog) filter() {
	d.items = d.all
	if !d.Filter || d.Fields[0].Value() == "" {
		return
	}
	query := words.Fold(d.Fields[0].Value())
	var starts, holds, others []Item
	var labels []string
	for _, it := range d.all {
		it.Heading = ""
		switch label := words.Fold(it.Label); {
		case strings.HasPrefix(strings.TrimLeft(label, "#» "), query):
			starts = append(starts, it)
		case strings.Contains(" "+label+" "+words.Fold(it.Also), " "+query):
			holds = append(holds, it)
		default:
			others, labels = append(others, it), append(labels, label)
		}
	}
	d.items = slices.Concat(starts, holds)
	for _, match := range fuzzy.Find(query, labels) {
		// The letters of a short sentence are scattered through many a label.
		lacks := func(word string) bool { return !strings.Contains(labels[match.Index], word) }
		if parts := strings.Fields(query); !d.Spills || len(parts) == 1 || !slices.ContainsFunc(parts, lacks) {
			d.items = append(d.items, others[match.Index])
		}
	}
}
