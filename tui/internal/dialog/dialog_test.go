package dialog

import (
	"fmt"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

func items(chosen *string, labels ...string) (list []Item) {
	for _, label := range labels {
		list = append(list, Item{Label: label, Choices: Enter("go", func() tea.Cmd { *chosen = label; return nil })})
	}
	return list
}

func draw(d *Dialog, height int) []string {
	screen := make([]string, height)
	d.Draw(theme.New(nil, theme.Unknown), screen, 40)
	return strings.Split(ansi.Strip(strings.Join(screen, "\n")), "\n")
}

func TestArrivalDoesNotMoveTheSelection(t *testing.T) {
	var d Dialog
	var chosen string
	d.SetItems(items(&chosen, "friend"))
	d.SetItems(items(&chosen, "stranger", "friend"))
	if d.Update(term.Key("enter")); chosen != "friend" {
		t.Errorf("chose %q", chosen)
	}
}

func TestFilter(t *testing.T) {
	for query, want := range map[string]string{"zoe": "Zoë", "MOV": "Move to another relay", "crew": "# release-crew", "rel": "# release-crew", "mtar": "Move to another relay", "qqq": ""} {
		var chosen string
		d := Dialog{Fields: []*Field{NewField("", "", 99)}, Filter: true}
		d.SetItems(items(&chosen, "Remove this contact", "Move to another relay", "# release-crew", "Zoë"))
		d.Update(term.Paste{Text: query})
		if d.Update(term.Key("enter")); chosen != want {
			t.Errorf("%q chose %q, want %q", query, chosen, want)
		}
	}
}

func TestSelectedItemIsAlwaysInViewAndClickable(t *testing.T) {
	for height := 7; height < 30; height++ {
		var chosen string
		d := Dialog{Body: []Para{{Text: strings.Repeat("long ", 40)}}}
		var list []Item
		for i := range 20 {
			item := items(&chosen, fmt.Sprintf("item%02d", i))[0]
			item.Heading, item.Detail = fmt.Sprint("part", i/3), strings.Repeat("more\n", i%3)
			list = append(list, item)
		}
		d.SetItems(list)
		for _, item := range list {
			for y, line := range draw(&d, height) {
				if strings.Contains(line, "▌ "+item.Label) {
					d.Update(term.Click{X: 10, Y: y})
				}
			}
			if chosen != item.Label {
				t.Fatalf("at height %d, %s is out of view:\n%s", height, item.Label, strings.Join(draw(&d, height), "\n"))
			}
			d.Update(term.Key("down"))
		}
	}
}
