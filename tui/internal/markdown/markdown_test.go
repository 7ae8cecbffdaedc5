package markdown

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

var (
	colour   = theme.New([]string{"TERM=xterm-256color"}, theme.Dark)
	noColour = theme.New([]string{"NO_COLOR=1"}, theme.Dark)
)

func plain(text string, width int) string {
	return ansi.Strip(strings.Join(Render(text, width, colour, time.Time{}), "\n"))
}

func TestALinkNamesTheFileThatItRefersTo(t *testing.T) {
	files := []client.File{{Name: "dog.png", Hash: [32]byte{1}}, {Name: "cat.png"}}
	rows := Render("![cat](ni:///sha-256;"+strings.Repeat("A", 43)+")", 80, colour, time.Time{}, files...)
	if got := ansi.Strip(rows[0]); got != "[image: cat] (attached: cat.png)" {
		t.Errorf("got %q", got)
	}
}

func TestLayout(t *testing.T) {
	for source, want := range map[string]string{
		"**bold**, *thin* and `x := 1`":            "bold, thin and x := 1",
		"one\r\ntwo\n\n\nthree":                    "one\ntwo\n\nthree",
		"Title\n===\n---":                          "# Title\n\n────────────────────────",
		"- a\n  - b is long enough to wrap too":    "• a\n  • b is long enough to\n    wrap too",
		"9. a\n\n10. b":                            " 9. a\n\n10. b",
		"> a\n> > b":                               "▎ a\n▎ \n▎ ▎ b",
		"```\n\tif  *x* {\n\n```":                  "│     if  *x* {\n│ ",
		"    0123456789012345678901234":            "│ 0123456789012345678901\n│ 234",
		`\*a\* &amp;lt; \&amp; &#x41; ` + "`&lt;`": "*a* &lt; &amp; A &lt;",
		"a <b>c</b>\n\n<script>\nx\n</script>":     "a <b>c</b>\n\n<script>\nx\n</script>",
		"![cat](ni:///sha-256;x)":                  "[image: cat] (not\nattached)",
		"[a]: /only-a-definition":                  "[a]: /only-a-definition",
		"日本語日本語日本語日本語日本語":                          "日本語日本語日本語日本語\n日本語",
	} {
		if got := plain(source, 24); got != want {
			t.Errorf("%q:\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestALinkShowsWhereItGoes(t *testing.T) {
	for _, c := range []struct{ source, shown, target string }{
		{"[docs](https://go.dev/doc?a=1&amp;b)", "docs (https://go.dev/doc?a=1&b)", "https://go.dev/doc?a=1&b"},
		{"see https://go.dev/doc.", "see https://go.dev/doc.", "https://go.dev/doc"},
		{"https://example.org/wiki/Köln_(Stadt)", "https://example.org/wiki/Köln_(Stadt)", "https://example.org/wiki/K%C3%B6ln_(Stadt)"},
		{"*a* https://example.org/s?q=*", "a https://example.org/s?q=*", "https://example.org/s?q=*"},
		{"**https://example.org/__init__.py**", "https://example.org/__init__.py", "https://example.org/__init__.py"},
		{"https://bаnk.example", "https://bаnk.example (https://b%D0%B0nk.example)", "https://b%D0%B0nk.example"},
		{"<a@example.org>", "a@example.org", "mailto:a@example.org"},
		{"[https://bank.example](https://evil.example)", "https://bank.example (https://evil.example)", "https://evil.example"},
		{"<https://bank.example@evil.example>", "https://bank.example@evil.example (https://evil.example)", "https://bank.example@evil.example"},
		{"[x](https://bаnk.example)", "x (https://b%D0%B0nk.example)", "https://b%D0%B0nk.example"},
		{"![cat](https://example.org/c.png)", "[image: cat] (https://example.org/c.png)", "https://example.org/c.png"},
		{"[x](javascript:alert%281%29)", "x (javascript:alert%281%29)", ""},
		{"[x](file:///etc/passwd)", "x (file:///etc/passwd)", ""},
	} {
		if got := plain(c.source, 200); got != c.shown {
			t.Errorf("%s shows as %q", c.source, got)
		}
		rows := Render(c.source, 12, colour, time.Time{})
		if got := strings.Join(links.In(rows), " "); got != c.target || c.target == "" && strings.Contains(strings.Join(rows, ""), "\x1b]") {
			t.Errorf("%s leads to %q", c.source, got)
		}
	}
}

func TestStyles(t *testing.T) {
	code := strings.Join(Render("```go\nreturn \"x\" // y\n```", 40, colour, time.Time{}), "")
	for _, want := range []string{colour.Accent.Render("return"), colour.Good.Render(`"x"`), colour.Dim.Render("// y")} {
		if !strings.Contains(code, want) {
			t.Errorf("%q lacks %q", code, want)
		}
	}
	if got := Render("***a***", 40, colour, time.Time{})[0]; !strings.Contains(got, string(italic+bold)+"a") {
		t.Errorf("both kinds of emphasis give %q", got)
	}
	if got := strings.Join(Render("`a`\n```go\nreturn 1\n```", 40, noColour, time.Time{}), ""); !strings.Contains(ansi.Strip(got), "`a`") || regexp.MustCompile(`\[3[0-8]`).MatchString(got) {
		t.Errorf("without colour: %q", got)
	}
}

var allowed = regexp.MustCompile(`\x1b\[[0-9;]*m|\x1b\]8;;[!-~]*\a`)

func checkSafe(t *testing.T, source string, width int) []string {
	rows := Render(source, width, colour, time.Time{})
	for _, row := range rows {
		text, sequences := allowed.ReplaceAllString(row, ""), allowed.FindAllString(row, -1)
		if text != inert.Line(text) || cells.Width(row) > width {
			t.Fatalf("%.80q at width %d gives the row %q", source, width, row)
		}
		if strings.Count(row, "\x1b]8;;") != 2*strings.Count(row, ansi.ResetHyperlink()) ||
			len(sequences) > 0 && !slices.Contains(sequences[max(len(sequences)-2, 0):], "\x1b[0m") {
			t.Fatalf("%.80q leaves something open in %q", source, row)
		}
	}
	return rows
}

func FuzzRowsAreInertAndFit(f *testing.F) {
	for _, source := range []string{
		"&#27;[2J &#x9b; &#x202e; &NewLine; &Tab;a\x1b]0;x\x07\rb", "[a](https://x/&#27;\\&#7;) [b](<&#27;[2J>) <https://x/\u009b>",
		"```&#27;\n\x1b[2J\n```", "<a\x1b[2J\nb>", "👩‍👩‍👧*\u0301*🇫🇷**🇷** e\u0301 日本語", "# \n>\n-\n1.\n```", "",
		"[![a](https://a.example)](https://b.example)", strings.Repeat("> - ", 700) + "x",
	} {
		for _, width := range []uint8{0, 1, 8, 40} {
			f.Add(source, width)
		}
	}
	f.Fuzz(func(t *testing.T, source string, width uint8) { checkSafe(t, source, int(width)+1) })
}

func TestTextThatIsSlowToParseIsShownPlain(t *testing.T) {
	for _, unit := range []string{"[", "*a_ ", ">", "[a](<", "- ", "1. "} {
		source := strings.Repeat(unit, 60_000/len(unit))
		if got := ansi.Strip(strings.Join(checkSafe(t, source, 80), "")); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(source, " ", "") {
			t.Errorf("a run of %q is not shown as it is", unit)
		}
	}
}

func TestRenderingSafetyVectors(t *testing.T) {
	var cases []struct {
		Name string        `json:"name"`
		Body protocol.Body `json:"body"`
	}
	vectors.Load(t, "message-content-v1.json").DecodeAt(t, "/body/rendering_safety_cases", &cases)
	for _, c := range cases {
		if rows := strings.Join(checkSafe(t, c.Body.Text, 200), ""); strings.Contains(rows, "\x1b]") || !strings.Contains(rows, "alert") {
			t.Errorf("%s: %q", c.Name, rows)
		}
	}
}
