package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWritesPagesAndScripts(t *testing.T) {
	dir := t.TempDir()
	if err := write(dir); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"man/godwit.1":             ".SH EXIT STATUS",
		"man/godwit-send.1":        "tail -f app.log | godwit send ops --lines",
		"man/godwit-relay-serve.1": "--registration",
		"completions/godwit.bash":  "__start_godwit",
		"completions/_godwit":      "#compdef godwit",
		"completions/godwit.fish":  "complete -c godwit",
	} {
		if content, err := os.ReadFile(filepath.Join(dir, path)); !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q (%v)", path, want, err)
		}
	}
}
