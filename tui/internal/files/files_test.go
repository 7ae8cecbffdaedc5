//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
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
