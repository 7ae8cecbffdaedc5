//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/internal/env"
)

func TestDroppedPaths(t *testing.T) {
	for _, typed := range []string{`/h/it's a.png`, ` '/h/it'\''s a.png' `, `"/h/it's a.png"`, `/h/it\'s\ a.png`, "file:///h/it's%20a.png\r\n", `~/it's a.png`} {
		if got, err := Path(env.Env{"HOME=/h"}, typed); got != "/h/it's a.png" || err != nil || !LooksLikePath(typed) {
			t.Errorf("%q is %q, %v", typed, got, err)
		}
	}
}

func TestCreateOverwritesNothingAndLeavesNoHalf(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	write := func(text string, failure error) error {
		_, err := Create(nil, name, func(w io.Writer) error {
			_, _ = io.WriteString(w, text)
			return failure
		})
		return err
	}
	half, first, second := write("half", errors.New("no")), write("first", nil), write("second", nil)
	if content, _ := os.ReadFile(name); half == nil || first != nil || second == nil || string(content) != "first" {
		t.Errorf("the file holds %q after %v, %v and %v", content, half, first, second)
	}
}

func TestCompletion(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"notés", "notès", "photos", ".hidden"} {
		if err := os.Mkdir(filepath.Join(home, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for typed, want := range map[string]string{"~/p": "~/photos/", "~/n": "~/not", "~/": "~/", "~/.": "~/.hidden/", "~/x/y": "~/x/y"} {
		if got := Common(typed, Starting(env.Env{"HOME=" + home}, typed, 9)); got != want {
			t.Errorf("%s became %s, want %s", typed, got, want)
		}
	}
}

func TestSeveralDroppedPaths(t *testing.T) {
	want := []string{"/h/it's one.txt", "/h/#2.txt"}
	for _, typed := range []string{
		`'/h/it'\''s one.txt' '/h/#2.txt' `, `'/h/it'"'"'s one.txt' /h/#2.txt`, `"/h/it's one.txt" "/h/#2.txt"`, `/h/it\'s\ one.txt /h/\#2.txt `,
		"/h/it's one.txt ~/#2.txt", "/h/it's one.txt\n/h/#2.txt\n", "file:///h/it's%20one.txt\r\nfile://localhost/h/%232.txt\r\n",
		"'file:///h/it%27s%20one.txt' file:///h/#2.txt",
	} {
		var got []string
		for _, one := range Split(env.Env{"HOME=/h"}, typed) {
			path, _ := Path(env.Env{"HOME=/h"}, one)
			got = append(got, path)
		}
		if !slices.Equal(got, want) || !LooksLikePath(typed) {
			t.Errorf("%q is %q", typed, got)
		}
	}
	odd := filepath.Join(t.TempDir(), "a ", "b")
	if err := os.MkdirAll(odd, 0o700); err != nil || len(Split(nil, odd)) != 1 {
		t.Errorf("%q is %q, %v", odd, Split(nil, odd), err)
	}
}

func TestCompletionPastSpacesAndQuotes(t *testing.T) {
	home := t.TempDir()
	if err := errors.Join(os.Mkdir(home+"/my folder", 0o700), os.WriteFile(home+"/my folder/tern's egg", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"/attach ~/my folder/ter": "~/my folder/tern's egg",
		`/attach ~/my\ folder/t`:  `~/my\ folder/tern\'s\ egg`,
		`/attach '~/my f`:         `'~/my folder/`,
		`'/a b' '~/my folder/t`:   `'~/my folder/tern'\''s egg'`,
		`see "~/my folder/t"`:     `"~/my folder/tern's egg"`,
	} {
		typed := LastPath(line)
		if got := Common(typed, Starting(env.Env{"HOME=" + home}, typed, 9)); got != want {
			t.Errorf("%s became %s, want %s", line, got, want)
		}
	}
}
