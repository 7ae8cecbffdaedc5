package tui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

func golden(t *testing.T, name, got string) {
	t.Helper()
	compare(t, filepath.Join("testdata", name+".golden"), got)
}

func compare(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("%s differs; run with -update and read the diff. Got:\n%s", path, got)
	}
}

func TestGoldenScreens(t *testing.T) {
	if !term.CanSuspend {
		t.Skip("the golden help lists Ctrl+Z")
	}
	for name, keys := range scenes {
		var all strings.Builder
		for _, size := range [][2]int{{120, 40}, {80, 24}, {40, 16}} {
			s := newStill(t, size[0], size[1], asIs)
			s.press(keys)
			fmt.Fprintf(&all, "== %d×%d\n%s", size[0], size[1], s.text())
		}
		golden(t, name, all.String())
	}
}

func fits(t *testing.T, what string, m *model) term.Frame {
	t.Helper()
	f := m.Frame()
	if len(f.Lines) != m.height {
		t.Fatalf("%s at %d×%d has %d lines", what, m.width, m.height, len(f.Lines))
	}
	for _, line := range f.Lines {
		if cells.Width(line) > m.width {
			t.Fatalf("%s at %d×%d has the line %q", what, m.width, m.height, ansi.Strip(line))
		}
	}
	if c := f.Cursor; c != nil && (c.X < 0 || c.X >= m.width || c.Y < 0 || c.Y >= m.height) {
		t.Fatalf("%s at %d×%d has its cursor at %v", what, m.width, m.height, *c)
	}
	return f
}

const awkward = "👩‍👩‍👧🇳🇿e\u0301日本語❤️"

func TestEverySceneFitsEverySizeAndSurvivesIt(t *testing.T) {
	for name, keys := range scenes {
		s := newStill(t, 120, 40, func(text string) string { return text + strings.Repeat(awkward, 5) })
		s.press(keys)
		s.pane.Timeline().ClearNewLine() // or the view would rightly stop there in a small window
		before := s.text()
		for _, width := range []int{1, 20, 29, 30, 31, 40, 41, 79, 80, 81, 250} {
			for _, height := range []int{1, 5, 8, 9, 10, 13, 24, 70} {
				s.send(tea.WindowSizeMsg{Width: width, Height: height})
				fits(t, name, s.model)
			}
		}
		s.send(tea.WindowSizeMsg{Width: 120, Height: 40})
		if after := s.text(); after != before {
			t.Errorf("%s changed from\n%s\nto\n%s", name, before, after)
		}
	}
}

func TestPaneEdgesStayInOneColumn(t *testing.T) {
	for _, width := range []int{40, 41, 80} {
		s := newStill(t, width, 30, func(text string) string { return strings.Repeat(awkward, 9) })
		s.composer.SetText(strings.Repeat(awkward, 4) + "end")
		f := fits(t, "the chat", s.model)
		for y, line := range f.Lines[:len(f.Lines)-1] {
			plain := ansi.Strip(line)
			if left, _, _ := strings.Cut(plain, "│"); width >= twoPanes && cells.Width(left) != s.listWidth() {
				t.Errorf("width %d: the divider is astray in %q", width, plain)
			}
			if y == f.Cursor.Y && (!strings.HasSuffix(ansi.Truncate(plain, f.Cursor.X, ""), "end") || cells.Width(plain) != width) {
				t.Errorf("width %d: the cursor is at %d in %q", width, f.Cursor.X, plain)
			}
			whole := strings.NewReplacer("👩‍👩‍👧", "", "🇳🇿", "", "e\u0301", "", "❤️", "").Replace(plain)
			if strings.ContainsAny(whole, "👩👧\u200d🇳🇿\u0301❤\ufe0f") {
				t.Errorf("width %d: a cluster is split in %q", width, plain)
			}
		}
	}
}

func TestOtherPeoplesTextIsInertInEveryScene(t *testing.T) {
	const attack = "\x1b[2J\x1b]0;x\x07\r\u009b\u202e\x1b[5m\n"
	ours := regexp.MustCompile("\x1b\\[(?:[0-46-9]|[0-9][0-9;]+)?m|\x1b\\]8;;[!-~]*\a")
	for name, keys := range scenes {
		s := newStill(t, 160, 50, func(text string) string { return attack + text })
		s.press(keys)
		for _, line := range fits(t, name, s.model).Lines {
			if strings.ContainsFunc(ours.ReplaceAllString(line, ""), func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
				t.Errorf("%s has the line %q", name, line)
			}
		}
	}
}

func TestColoursSuitTheTerminal(t *testing.T) {
	for _, c := range []struct {
		environ []string
		ground  theme.Ground
		allowed string // the parameters of SGR sequences
	}{
		{[]string{"TERM=xterm-256color", "NO_COLOR=1"}, theme.Dark, `^(0|1|2|7|39)(;(1|2|7))*$`},
		{[]string{"TERM=dumb"}, theme.Unknown, `^(0|1|2|7|39)(;(1|2|7))*$`},
		// With 16 colours or an unknown ground: no black, white, yellow or blue, and no background.
		{[]string{"TERM=xterm"}, theme.Light, `^(0|1|2|7|3[12569])(;(1|2|7|3[1256]))*$`},
		{[]string{"TERM=xterm-256color"}, theme.Unknown, `^(0|1|2|7|3[12569])(;(1|2|7|3[1256]|38;5;\d+))*$`},
	} {
		s := newStill(t, 100, 30, asIs)
		s.ui.Theme = theme.New(c.environ, c.ground)
		s.press("up")
		for _, match := range regexp.MustCompile("\x1b\\[([0-9;]*)m").FindAllStringSubmatch(strings.Join(s.Frame().Lines, ""), -1) {
			if !regexp.MustCompile(c.allowed).MatchString(match[1]) {
				t.Fatalf("%v uses the style %q", c.environ, match[1])
			}
		}
	}
}

func TestWelcomeFitsEverySize(t *testing.T) {
	m := newModel(t.Context(), Options{}, nil)
	m.Init()
	var all strings.Builder
	for _, step := range [][]term.Key{nil, {"A", "enter"}, {"enter"}, {"x", "enter"}, {"esc", "down", "enter"}} {
		m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
		for _, k := range step {
			m.Update(k)
		}
		all.WriteString((&still{model: m}).text())
		for width := 1; width < 90; width += 7 {
			for height := 1; height < 30; height++ {
				m.Update(tea.WindowSizeMsg{Width: width, Height: height})
				fits(t, "the welcome", m)
			}
		}
	}
	golden(t, "welcome", all.String())
}
