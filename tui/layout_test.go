package tui

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// busy opens a group at 80×24 in the default layout. Its members have said "line 0" to "line 39" in turn.
func busy(t *testing.T, names ...string) *still {
	s := newStill(t, 80, 24, asIs)
	s.env.Settings.Layout = settings.Default().Layout
	s.table.People.SetRequests(nil)
	s.ui.Chats.Incoming, s.history["crew"], s.group.Members = 0, nil, s.group.Members[:1]
	for _, name := range names {
		s.group.Members = append(s.group.Members, client.GroupMember{Account: name, Name: name})
	}
	for n := range 40 {
		from := names[n%len(names)]
		s.history["crew"] = append(s.history["crew"], client.Message{
			ID: fmt.Sprint(n), Chat: "crew", Order: fmt.Sprintf("%04d", n), From: from, Name: from, Text: fmt.Sprint("line ", n), SentAt: now,
		})
	}
	s.goTo("crew")
	s.send()
	return s
}

func (s *still) shows(t *testing.T, pattern string, want bool) {
	t.Helper()
	if regexp.MustCompile("(?m)"+pattern).MatchString(s.text()) != want {
		t.Fatalf("matching %q should be %v on\n%s", pattern, want, s.text())
	}
}

func TestAShortTerminalShowsSeventeenMessages(t *testing.T) {
	s := busy(t, "Ann", "Ben", "Cy")
	s.ui.Chats.Find("crew").LatestPin = &s.history["crew"][0]
	s.pane.Hint = "This is a hint, and it is so long that it takes up two rows above the chat."
	s.shows(t, "Pinned Ann", true)
	if n := len(regexp.MustCompile(`18:10 +\w+ line \d+`).FindAllString(s.text(), -1)); n < 17 {
		t.Errorf("%d messages on\n%s", n, s.text())
	}
	s.send(term.Click{X: 50, Y: 19})
	s.shows(t, "▌18:10 +Cy line 38", true)
	s.press("esc '/layout enter")
	s.shows(t, "Ann  18:10", true)
	for _, step := range [][2]string{{"tiny", "not a layout"}, {"auto", "18:10 +Cy line 38"}} {
		s.composer.SetText("/layout " + step[0])
		s.press("enter")
		s.shows(t, step[1], true)
	}
}

func TestCompactColumnsHoldWithAnyName(t *testing.T) {
	s := busy(t, "A", strings.Repeat(awkward, 3), strings.Repeat("日本語", 9), "Alexandra Featherstonehaugh#3kPq")
	columns := map[int]bool{}
	for line := range strings.SplitSeq(s.text(), "\n") {
		if before, _, ok := strings.Cut(line, " line "); ok {
			columns[cells.Width(before)] = true
		}
	}
	if len(columns) != 1 {
		t.Errorf("the text starts in the columns %v on\n%s", columns, s.text())
	}
	s.shows(t, "3kPq line", true)
}

func TestEveryCompactSceneFits(t *testing.T) {
	for name, keys := range scenes {
		s := newStill(t, 80, 24, func(text string) string { return text + strings.Repeat(awkward, 5) })
		s.env.Settings.Layout, s.env.Settings.TimeFormat = "compact", "12h"
		s.press(keys)
		for _, size := range [][2]int{{30, 8}, {31, 24}, {79, 9}, {80, 8}, {81, 24}, {250, 70}} {
			s.send(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
			fits(t, name, s.model)
		}
	}
}

func TestGoldenCompactScreens(t *testing.T) {
	var all strings.Builder
	for _, name := range []string{"selection", "group", "files"} {
		s := newStill(t, 80, 24, asIs)
		s.env.Settings.Layout = "compact"
		s.press(scenes[name])
		fmt.Fprintf(&all, "== %s\n%s", name, s.text())
	}
	golden(t, "compact", all.String())
}

func TestUnreadChatsOutOfSightAreCounted(t *testing.T) {
	for _, layout := range []string{"compact", "roomy"} {
		s := busy(t, "Ann")
		s.env.Settings.Layout = layout
		for n := range 60 {
			chat := client.Chat{ID: fmt.Sprint("c", n), Name: fmt.Sprint("Chat ", n), ActiveAt: now.Add(-time.Duration(n+1000) * time.Minute)}
			if n == 30 || n == 31 || n == 32 {
				chat.Unread, chat.Mentioned, chat.Muted = 5, n == 31, n == 32
			}
			s.ui.Chats.Put(chat)
		}
		s.shows(t, "@ ↓ 2 unread chats", true)
		s.send(term.Wheel{Step: 100})
		s.shows(t, "@ ↑ 2 unread chats", true)
		s.shows(t, "↓ . unread", false)

		s.press("ctrl+s")
		s.shows(t, "godwit  Alice", false)
		s.shows(t, "^ @ 2 unread chats", true)
		s.press("tab")
		s.shows(t, "▶# release-crew", true)
		s.press("esc")
		s.shows(t, "godwit  Alice", false)

		s.press("ctrl+s")
		s.Frame()
		s.send(term.Click{X: 3, Y: map[string]int{"compact": 21, "roomy": 19}[layout]})
		if s.ui.Open != "c31" {
			t.Errorf("%s: a click on the count opened %s, not the mention", layout, s.ui.Open)
		}
	}
}

func TestAMentionStandsOutWithoutColour(t *testing.T) {
	for layout, sign := range map[string]string{"compact": "@18:10 Ann ", "roomy": "┃Ann  18:10   @ you"} {
		s := busy(t, "Ann")
		s.env.Settings.Layout, s.env.Settings.Keywords = layout, []string{"deploy"}
		s.ui.Theme = theme.New([]string{"NO_COLOR=1"}, theme.Dark)
		m := s.history["crew"][39]
		m.Text, m.Mention, m.Markdown = "no malice, **so @alice must** Deploy", true, true
		s.pane.Apply(client.Change{Type: client.MessageChanged, Chat: "crew", MessageID: m.ID, Message: &m}, true)
		s.shows(t, sign, true)
		s.shows(t, "no malice, so @alice must Deploy", true)
		drawn := strings.Join(s.Frame().Lines, "\n")
		for word, want := range map[string]bool{"@alice": true, "Deploy": true, "alice": false} {
			if strings.Contains(drawn, s.ui.Theme.Mention.Render(word)) != want {
				t.Errorf("%s: %q being marked should be %v", layout, word, want)
			}
		}
	}
}

func TestMembersKeepColoursOfTheirOwn(t *testing.T) {
	names := strings.Fields("Ann Ben Cy Di Ed Flo Gus")
	styled := regexp.MustCompile("(\x1b\\[[0-9;]+m)(" + strings.Join(names, "|") + ")\x1b")
	for _, ground := range []theme.Ground{theme.Dark, theme.Light, theme.Unknown} {
		s, owners := busy(t, names...), map[string]string{}
		for _, keys := range []string{"", "pgup"} {
			s.ui.Theme = theme.New([]string{"TERM=xterm-256color"}, ground) // so the colours are given out again
			s.press(keys)
			for _, match := range styled.FindAllStringSubmatch(strings.Join(s.Frame().Lines, ""), -1) {
				if owner, taken := owners[match[1]]; taken && owner != match[2] {
					t.Fatalf("%s has the colour of %s", match[2], owner)
				}
				owners[match[1]] = match[2]
			}
		}
		if len(owners) != len(names) {
			t.Errorf("%d colours for %d members", len(owners), len(names))
		}
	}
}

func TestTheLayoutComesFromTheSettingsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.toml")
	if err := errors.Join(settings.Save(path, "layout", "compact"), settings.Save(path, "chat_list", false)); err != nil {
		t.Fatal(err)
	}
	m := newModel(t.Context(), Options{SettingsFile: path}, nil)
	m.Update(tea.WindowSizeMsg{Width: 120, Height: 40})
	if !m.env.Compact() || m.listWidth() != 0 {
		t.Errorf("compact is %v and the list is %d wide; the file's mistake is %v", m.env.Compact(), m.listWidth(), m.env.Mistake)
	}
}
