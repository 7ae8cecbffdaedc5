package prose

import (
	"strings"
	"testing"
)

func TestAddressesAndPathsAreNeverMarkdown(t *testing.T) {
	for _, word := range []string{
		`C:\Users\pat\.ssh`, `\\host\share\_a_`, `%APPDATA%\.x`, `Files\.git`, "~/src/__init__.py", "/etc/*.d/*.conf", "pkg/__init__.py",
		"__init__.py", "__pycache__/a.pyc", "src/**/*.go", "https://example.org/日本/__init__.py", "https://example.org/wiki/Köln_(Stadt)",
		"https://example.org/s?q=*", "https://example.org/?a=1&copy;b", "www.example.org/_a_",
	} {
		for source, want := range map[string]string{"`ls` see %s": "ls see %s", "**see %s** now": "see %s now", "(%s), _then_ %s.": "(%s), then %s."} {
			source, want = strings.ReplaceAll(source, "%s", word), strings.ReplaceAll(want, "%s", word)
			if got := Parse(source).Plain(); got != want {
				t.Errorf("%s reads as %s", source, got)
			}
		}
	}
}

func TestWhatIsSentAsMarkdown(t *testing.T) {
	for text, want := range map[string]bool{
		"**bold**": true, "a*b*c": false, "_this and/or that_": true, "`ls` in /etc/ssh": true, "**https://example.org/a_b**": true,
		"[a](https://example.org/__a__)": true, "`C:\\a\\.b`": true,
		"run `dir` in C:\\Users\\pat\\.ssh": false, "`ls` see https://example.org/日本/__init__.py": false,
	} {
		if IsMarkdown(text) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestPreview(t *testing.T) {
	for text, want := range map[string]string{
		"# Plan\n\n- **a**\n- [b](https://example.org)\n```go\nc\n```": "Plan\na\nb\nc",
		"/me *waves*":                      "* Dan waves",
		NoAction("/me waves"):              "/me waves",
		Forward("Eve", "`a`"):              "Forwarded from Eve: a",
		Forward("Eve", ""):                 "Forwarded from Eve",
		Forward("Al", Forward("Eve", "a")): "Forwarded from Eve: a",
		Forward("Eve", "/me waves"):        "Forwarded from Eve: Eve waves",
		"godwit://invite/abcdefgh":         "godwit://invite/abcdefgh",
	} {
		if got := Preview("Dan", text, true); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func FuzzAnyTextIsRead(f *testing.F) {
	f.Add("*a /b_* [c/d](e/f) \\\\g\n\t- www.h/*")
	f.Fuzz(func(t *testing.T, text string) {
		IsMarkdown(text)
		Preview("Dan", text, true)
		if _, _, ok := CutForward(Forward("x"+text, text)); !ok {
			t.Errorf("the forward of %q is none", text)
		}
	})
}
