package settings

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestListsAreSavedAndReadAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.toml")
	var live Live
	live.Use(path)
	if err := os.WriteFile(path, []byte("keywords = [\n  'a]', # one\n] # kept\nnotify_command = ['say', ' x ']\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range [][]string{{"b", "c d"}, {}, {"e"}} {
		if err := Save(path, "keywords", want); err != nil {
			t.Fatal(err)
		}
		if s, err := live.Get(); err != nil || !slices.Equal(s.Keywords, want) || !slices.Equal(s.NotifyCommand, []string{"say", " x "}) {
			t.Errorf("got %+v, %v", s, err)
		}
	}
	for _, text := range []string{`notify_command = "say x"`, `notify_command = [""]`, `keywords = [1]`, `keywords = [["a"]]`} {
		if _, mistake := parse(text); mistake == nil {
			t.Errorf("%s was taken", text)
		}
	}
}
