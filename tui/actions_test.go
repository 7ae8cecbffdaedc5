package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func TestNoTwoActionsShareAKey(t *testing.T) {
	owners := map[string]string{}
	for _, a := range actions() {
		for _, k := range a.keys.Keys() {
			if other, taken := owners[k]; taken {
				t.Errorf("%s starts both %q and %q", k, other, a.title)
			}
			owners[k] = a.title
		}
	}
}

func TestNoTwoCommandsOnOfferShareAName(t *testing.T) {
	for _, chat := range []string{alice, bob, "crew", "news"} {
		s := newStill(t, 80, 24, asIs)
		s.goTo(chat)
		s.send()
		seen := map[string]bool{}
		for _, a := range s.commands("") {
			if seen[a.command] {
				t.Errorf("two commands in %s are called /%s", chat, a.command)
			}
			seen[a.command] = true
		}
	}
}

func TestEveryActionIsReachableInADefaultTmux(t *testing.T) {
	plain := func(k string) bool {
		return !strings.Contains(k, "alt+") && !strings.Contains(k, "shift+") && k != "f1" && k != "ctrl+b"
	}
	for _, a := range actions() {
		if a.command == "" && !slices.ContainsFunc(a.keys.Keys(), plain) {
			t.Errorf("%q has no command and no plain key", a.title)
		}
	}
}

// TestKeyReference keeps the manual's page equal to the table of actions.
func TestKeyReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Keys and commands\n\nThe last column is the action's name under `[keys]` in the [settings](settings.md).\n")
	page.WriteString("This page is made from the table of actions by `go test ./tui -run KeyReference -update`.\n")
	code := func(texts ...string) string {
		if len(texts) == 0 || texts[0] == "/" {
			return ""
		}
		return "`" + strings.Join(texts, "`, `") + "`"
	}
	table := actions()
	for i, a := range table {
		if i == 0 || a.section != table[i-1].section {
			fmt.Fprintf(&page, "\n## %s\n\n| Action | Keys | Command | Name |\n|---|---|---|---|\n", a.section)
		}
		var keys []string
		for _, k := range a.keys.Keys() {
			keys = append(keys, words.Key(k))
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", a.title, code(keys...), code(a.usage()), code(a.name()))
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
		if name, arg, ok := parseCommand(text); ok {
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
	if s.send(term.Wheel{Point: term.Point{X: 60}, Step: -1}); s.timeline().Following() {
		t.Error("the wheel did not scroll")
	}
	if click("Go news"); s.open != "news" {
		t.Errorf("a click opened %q", s.open)
	}
	click("release-crew")
	if click("the notes"); !strings.Contains(s.text(), "▌ example.org") {
		t.Errorf("a click on a link gave:\n%s", s.text())
	}
	if s.press("esc '/mouse enter"); s.Frame().Mouse {
		t.Error("the mouse is still on")
	}
}

func TestOnlyWhatIsMeantAsMarkdownIsSentSo(t *testing.T) {
	for text, want := range map[string]bool{
		"this is **it**.": true, "run `ls`": true, "```go\nx\n```": true, "_so_ good": true, "[here](https://a.example)": true,
		"2*3*4 and a_b_c": false, "# 1 fan\n- me": false, "rm *.go *.md": false, "<b>hi</b> :)": false, "__init__": false,
	} {
		if markup.MatchString(text) != want {
			t.Errorf("%q: Markdown is %t", text, !want)
		}
	}
}
