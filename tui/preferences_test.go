//go:build unix

package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/tui/internal/keymap"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/settings"
)

func (u *user) writeSettings(text string) {
	u.settings = filepath.Join(u.t.TempDir(), "settings.toml")
	u.check(os.WriteFile(u.settings, []byte(text), 0o600))
}

// useEditor makes a shell script the user's editor. Its one argument is the file.
func (u *user) useEditor(script string) {
	u.environ = []string{"PATH=" + os.Getenv("PATH"), "EDITOR=/bin/sh -c '" + script + "' editor"}
}

func TestRebinding(t *testing.T) {
	bind := func(action string, keys ...string) settings.Binding {
		return settings.Binding{Action: action, Keys: keys, Line: 7}
	}
	for want, bindings := range map[string][]settings.Binding{
		"":                               {bind("next", "Ctrl-K", "F3"), bind("go", "^N"), bind("requests"), bind("reply", "R")},
		`Ctrl+K is also the key of "go"`: {bind("next", "ctrl+k")},
		`no action "fly"`:                {bind("fly", "ctrl+y")},
		"needed for typing":              {bind("quit", "q")},
		"not a key":                      {bind("next", "ctrl+m")},
		"needs a key":                    {bind("send")},
	} {
		_, mistake := keymap.Bind(actions(), bindings)
		if (mistake == nil) != (want == "") || mistake != nil && (mistake.Line != 7 || !strings.Contains(mistake.Message, want)) {
			t.Errorf("%v: got %v, want %q", bindings, mistake, want)
		}
	}
}

func TestSettingsFromTheFileAndTheScreen(t *testing.T) {
	_, alice, _ := friends(t)
	alice.writeSettings("theme = 'sea' # mine\n[themes.sea]\naccent = 201\n[keys]\ngo = 'ctrl+y'\n")
	alice.useEditor(`echo "next = \"ctrl+y\"" >> "$1"`)
	alice.sit().See("Ctrl+Y go to")
	if !strings.Contains(alice.Output(), "38;5;201") {
		t.Error("the user's colour is not used")
	}
	alice.do("\x19theme\r", "Time format", "24h")
	alice.do(down+"\r", "12h")
	alice.Until("the change in the file", func() bool { return strings.Contains(string(must(os.ReadFile(alice.settings))), "12h") })
	alice.do("e", "line 7")
	alice.back("Preferences")
	alice.See("default settings apply", "Ctrl+K go to")
}

func TestExternalEditor(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	alice.useEditor(`echo "editing $1 "; ls -l "$1"; read -r line; echo " $line" >> "$1"; test "$line" != fail`)
	alice.sit().open("Bob")
	for i, line := range []string{"fail", "and more"} {
		if i == 0 {
			alice.do("draft", "││ draft")
		}
		alice.do("\x0f", "editing /")
		alice.Until("a private file", func() bool { return strings.Count(alice.Output(), "-rw-------") == i+1 })
		others[0].send(alice.id, fmt.Sprint("meanwhile ", i))
		alice.await(func() bool { return alice.unread() == 1 })
		alice.do(line+"\r", fmt.Sprint("│ meanwhile ", i), []string{"exit status 1", "││ draft and more"}[i], "││ draft")
		alice.await(func() bool { return alice.unread() == 0 })

		output := alice.Output()
		path := strings.Fields(output[strings.LastIndex(output, "editing /"):])[1]
		if _, err := os.Stat(filepath.Dir(path)); !os.IsNotExist(err) {
			t.Errorf("%s is still there: %v", path, err)
		}
	}
}

func TestNotifications(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	notified := func(text string) {
		t.Helper()
		alice.Until("the notification "+text, func() bool { return strings.Contains(alice.Output(), "\x1b]9;Godwit: "+text+"\x1b\\") })
	}
	alice.writeSettings("notifications = 'terminal'\n")
	alice.sit().open("Bob")
	others[0].send(alice.id, "watched")
	alice.await(func() bool { return len(alice.said(others[0].id)) == 1 && alice.unread() == 0 })
	alice.do(blur+"x", "││ x")
	others[0].send(alice.id, "secret")
	notified("Bob: 1 new message")
	if n := strings.Count(alice.Output(), "\x1b]9;"); n != 1 {
		t.Errorf("%d notifications, want 1", n)
	}

	alice.writeSettings("notifications = 'terminal'\nnotification_text = true\n")
	alice.restart()
	alice.open("Notes")
	must(others[0].c.Send(t.Context(), alice.id, client.Outgoing{Text: "a\x1b\\\x1b[2J"}))
	notified("Bob: a�\\�[2J")
}
