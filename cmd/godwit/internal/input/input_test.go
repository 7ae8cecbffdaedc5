package input

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, content := range map[string]string{
		"plain":       "pä ß",
		"newline":     "pä ß\n",
		"Notepad":     "\ufeffpä ß\r\n",
		"cmd's echo":  "pä ß \r\n",
		"blank lines": "\n \npä ß\n\n",
		"old Mac":     "pä ß\r",
		"PowerShell":  "\xff\xfep\x00\xe4\x00 \x00\xdf\x00\r\x00\n\x00",
		"UTF-16BE":    "\xfe\xff\x00p\x00\xe4\x00 \x00\xdf",
	} {
		path := save(t, content)
		if got, err := (&Secret{File: path}).New(t.Context()); got != "pä ß" || err != nil {
			t.Errorf("%s as a secret: got %q, %v", name, got, err)
		}
		if got, err := Link(t.Context(), "@"+path); got != "pä ß" || err != nil {
			t.Errorf("%s as a link: got %q, %v", name, got, err)
		}
	}
}

func TestSecretFilesThatAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		"":                           "is empty",
		"\ufeff \r\n":                "is empty",
		"hunter2\nuser: me\n":        "has 2 lines",
		"p\x00w\x00":                 "is not UTF-8",
		"hunter2\xe4":                "is not UTF-8",
		strings.Repeat("x", 1<<12+1): "more than 4096 bytes",
	} {
		_, err := (&Secret{File: save(t, content)}).New(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.20q: got %v, want %q", content, err, want)
		}
	}
}

func TestSpacesAroundASecretMayBeMeant(t *testing.T) {
	for content, want := range map[string][]string{" x \n": {"x", " x "}, "x\n": {"x"}} {
		var tried []string
		err := (&Secret{File: save(t, content)}).Try(t.Context(), func(ask func() (string, error)) error {
			secret, _ := ask()
			tried = append(tried, secret)
			return &client.Error{Code: client.CodeWrongPassphrase}
		})
		if !slices.Equal(tried, want) || client.ErrorCode(err) != client.CodeWrongPassphrase {
			t.Errorf("%q: tried %q and got %v; want %q", content, tried, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := Message(t.Context(), endless{}); client.ErrorCode(err) != client.CodeTooLong {
		t.Errorf("Message: got %v", err)
	}
	var codes []string
	for _, err := range Lines(t.Context(), io.MultiReader(strings.NewReader("a\r\n"), endless{})) {
		codes = append(codes, client.ErrorCode(err))
	}
	if !slices.Equal(codes, []string{"", client.CodeTooLong}) {
		t.Errorf("Lines: got %q", codes)
	}
}

func TestABlockedReadEndsWithItsContext(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Message(ctx, silent); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30s": 30 * time.Second, "7d": 7 * day, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour, " 2 D ": 2 * day, "1h30m": 90 * time.Minute,
		"": 0, "7": 0, "0": 0, "0d": 0, "-1d": 0, "-5s": 0, "1d-1h": 0, "d": 0, "1w": 0, "1,5d": 0, "999999999d": 0,
	} {
		var got Duration
		if err := got.Set(text); time.Duration(got) != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v; want %v", text, time.Duration(got), err, want)
		}
	}
}
