package settings

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "settings.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const sample = `# mine
theme = "Sea"
mouse = false # I select text
time_format = " 12H"
themes.sea = { base = "dark", accent = "#00ffaa", names = [1, "22"] }

[keys]
search = ["ctrl+s", "f3"]
next = "ctrl+t"
`

func TestLoadHoweverItWasSaved(t *testing.T) {
	want := Default()
	want.Theme, want.Mouse, want.TimeFormat = "sea", false, "12h"
	want.Themes["sea"] = Theme{"dark", map[string][]string{"accent": {"#00ffaa"}, "names": {"1", "22"}}}
	want.Keys = []Binding{{"search", []string{"ctrl+s", "f3"}, 8}, {"next", []string{"ctrl+t"}, 9}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), utf16} {
		if got, problem := Load(file(t, text)); problem != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, problem)
		}
	}
	for _, path := range []string{"", filepath.Join(t.TempDir(), "missing")} {
		if got, problem := Load(path); problem != nil || !reflect.DeepEqual(got, Default()) {
			t.Errorf("with no file: %+v, %v", got, problem)
		}
	}
}

func TestMistakeNamesItsLineAndKeepsOnlyTheProxy(t *testing.T) {
	want := Default()
	want.Proxy = "socks5://127.0.0.1:9050"
	for line, says := range map[string]string{
		`theme = dark`:              "",
		`theme = "pink"`:            `no theme "pink"`,
		`mouse = true`:              "already",
		`markdown = "yes"`:          "true or false",
		`notifications = "loud"`:    `"bell"`,
		`colour = 3`:                `no setting "colour"`,
		`version = 2`:               "another version",
		`themes.x.accent = "teal"`:  "must be a colour",
		`themes.x.shadow = 1`:       `no "shadow"`,
		`themes.dark.accent = "12"`: "built-in",
	} {
		got, problem := Load(file(t, "mouse = false\n\n"+line+"\nproxy = 'socks5://127.0.0.1:9050'\n"))
		if problem == nil || !strings.Contains(problem.Error(), "line 3: ") || !strings.Contains(problem.Error(), says) ||
			errors.Is(problem, ErrProxy) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", line, got, problem)
		}
	}
}

func TestUnreadableProxyIsNeverTakenForNone(t *testing.T) {
	for _, text := range []string{`proxy = socks5://a:1`, `Proxy = "ftp://me:secret@a:1"`, `proxy = "socks5://a"`, `proxy: "socks5://a:1"`, strings.Repeat("#\n", maxSize)} {
		if _, problem := Load(file(t, text)); !errors.Is(problem, ErrProxy) || strings.Contains(problem.Error(), "secret") {
			t.Errorf("%.30s: %v", text, problem)
		}
	}
}

func TestSaveKeepsTheRestOfTheFile(t *testing.T) {
	path := file(t, sample)
	if err := errors.Join(Save(path, "mouse", true), Save(path, "theme", "light"), Save(path, "downloads", `C:\it's`)); err != nil {
		t.Fatal(err)
	}
	if err := Save(path, "proxy", "nonsense"); err == nil {
		t.Error("a mistake was saved")
	}
	want := `downloads = "C:\\it's"` + "\n" + strings.NewReplacer("false", "true", `"Sea"`, "'light'").Replace(sample)
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("the file is now\n%s", got)
	}

	path = filepath.Join(t.TempDir(), "new", "settings.toml")
	if err := Save(path, "mouse", false); err != nil {
		t.Fatal(err)
	}
	if s, problem := Load(path); s.Mouse || problem != nil {
		t.Errorf("a new file gives %+v, %v", s, problem)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("[[keys]]\na = [[1], {b = 2}]\n[themes.x]\nnames = []")
	f.Fuzz(func(t *testing.T, text string) {
		if _, mistake := parse(text); mistake != nil && (mistake.Line < 1 || mistake.Line > strings.Count(text, "\n")+1) {
			t.Errorf("%q has a mistake on line %d", text, mistake.Line)
		}
	})
}
