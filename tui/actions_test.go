package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/keymap"
	"github.com/godwit-im/godwit/tui/internal/table"

	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func actions() []action.Action { return table.New(&action.Env{}).Actions }

func TestNoTwoActionsShareAKey(t *testing.T) {
	owners := map[string]string{}
	for _, a := range actions() {
		for _, k := range a.Keys {
			if other, taken := owners[k]; taken {
				t.Errorf("%s starts both %q and %q", k, other, a.Title)
			}
			owners[k] = a.Title
		}
	}
}

func TestNoTwoCommandsOnOfferShareAName(t *testing.T) {
	for _, chat := range []string{alice, bob, "crew", "news"} {
		s := newStill(t, 80, 24, asIs)
		s.goTo(chat)
		s.send()
		seen := map[string]bool{}
		for _, a := range s.keys.Commands("") {
			if seen[a.Name] {
				t.Errorf("two commands in %s are called /%s", chat, a.Name)
			}
			seen[a.Name] = true
		}
	}
}

func TestEveryActionIsReachableInADefaultTmux(t *testing.T) {
	plain := func(k string) bool {
		return !strings.Contains(k, "alt+") && !strings.Contains(k, "shift+") && k != "f1" && k != "ctrl+b"
	}
	for _, a := range actions() {
		if a.KeyOnly && !slices.ContainsFunc(a.Keys, plain) {
			t.Errorf("%q has no command and no plain key", a.Title)
		}
	}
}

// The same test in plain mode has the other half, and goes into the lists.
func TestTheScreenPresentsTheWholeTable(t *testing.T) {
	s := newStill(t, 80, 24, asIs)
	names := map[string]bool{}
	for _, a := range s.table.Actions {
		names[a.Name] = a.In(action.Screen)
		if a.In(action.Screen) && a.Start == nil && s.presenters[a.Name].run == nil {
			t.Errorf("the screen does not offer %q", a.Name)
		}
	}
	for name := range s.presenters {
		if !names[name] {
			t.Errorf("the screen has %q, which the table does not give it", name)
		}
	}
}

// TestKeyReference keeps the manual's page equal to the table of actions.
func TestKeyReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Keys and commands\n\n" +
		"Every action of [the screen](screen.md) and of [plain mode](plain.md). A command's name is also the action's name\n" +
		"under `[keys]` in the [settings](settings.md); where the screen has no command, the name is in brackets.\n" +
		"`go test ./tui -run KeyReference -update` makes this page from the table of actions.\n")
	all := actions()
	for i, a := range all {
		if i == 0 || a.Section != all[i-1].Section {
			fmt.Fprintf(&page, "\n## %s\n\n| Action | Screen | Plain mode |\n|---|---|---|\n", a.Section)
		}
		var ways []string
		for _, k := range a.Keys {
			ways = append(ways, "`"+words.Key(k)+"`")
		}
		screen, plain := strings.Join(ways, ", ")+" (`"+a.Name+"`)", "`"+a.LineUsage()+"`"
		if !a.KeyOnly {
			screen = strings.Join(append(ways, "`"+(&keymap.Entry{Action: &a}).Usage()+"`"), ", ")
		}
		switch {
		case a.Only == action.Lines:
			screen = ""
		case a.Only == action.Screen:
			plain = ""
		case screen == plain:
			plain = "same"
		case a.LineTitle != "":
			plain += ": " + a.LineTitle
		}
		fmt.Fprintf(&page, "| %s | %s | %s |\n", a.Title, screen, plain)
	}
	compare(t, filepath.Join("..", "docs", "keys.md"), page.String())
}

func TestParseCommand(t *testing.T) {
	for text, want := range map[string]string{
		"/quit":              "quit|",
		"/Alias  Bob Jones ": "alias|Bob Jones",
		"/usr/bin is full":   "",
		"//quit":             "",
		" /quit":             "",
		"/quit\n":            "",
		"/name one\ntwo":     "",
		"/":                  "",
	} {
		got := ""
		if name, arg, ok := keymap.ParseCommand(text); ok {
			got = name + "|" + arg
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestMistakenCommandKeepsTheDraft(t *testing.T) {
	for typed, complaint := range map[string]string{
		"/frobnicate": "no command /frobnicate", "/re": "Several commands", "/members": "does not apply here", "/quit smoking": "takes nothing",
	} {
		s := newStill(t, 120, 24, asIs)
		s.send(term.Paste{Text: typed}, term.Key("enter"))
		if !strings.Contains(s.text(), complaint) || s.composer.Text() != typed {
			t.Errorf("%s gave:\n%s", typed, s.text())
		}
	}
}

func TestTabCompletes(t *testing.T) {
	for keys, want := range map[string]string{
		"'/inv tab":                  "/invite ",
		"':tada tab":                 "🎉",
		"'/m tab tab":                "/mute ",
		"ctrl+n '@ tab tab":          "@Caz ",
		"ctrl+n '@B tab '@c tab 'hi": "@Bob @Caz hi",
	} {
		s := newStill(t, 80, 24, asIs)
		if s.press(keys); s.composer.Text() != want {
			t.Errorf("%s gave %q, want %q", keys, s.composer.Text(), want)
		}
	}
}

func TestMouse(t *testing.T) {
	s := newStill(t, 100, 24, asIs)
	click := func(text string) {
		for y, line := range strings.Split(s.text(), "\n") {
			if before, _, ok := strings.Cut(line, text); ok {
				s.send(term.Click{X: len([]rune(before)), Y: y})
				return
			}
		}
		t.Fatalf("no %q in\n%s", text, s.text())
	}
	if click("Coffee?"); s.selected() == nil || s.selected().Text != "Coffee?" {
		t.Errorf("a click selected %v", s.selected())
	}
	if s.send(term.Wheel{Point: term.Point{X: 60}, Step: -1}); s.pane.Timeline().Following() {
		t.Error("the wheel did not scroll")
	}
	if click("Go news"); s.ui.Open != "news" {
		t.Errorf("a click opened %q", s.ui.Open)
	}
	click("release-crew")
	if click("the notes"); !strings.Contains(s.text(), "▌ example.org") {
		t.Errorf("a click on a link gave:\n%s", s.text())
	}
	if s.press("esc '/mouse enter"); s.Frame().Mouse {
		t.Error("the mouse is still on")
	}
}
