//go:build unix

package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/keymap"
)

func TestKeysBetweenChats(t *testing.T) {
	s := newStill(t, 80, 24, asIs)
	place := func(n int) string { return s.ui.Chats.Chats[n-1].ID }
	for _, step := range []struct{ keys, want string }{
		{"alt+3", place(3)}, {"alt+up", place(2)}, {"f6", place(3)}, {"ctrl+^", place(2)}, {"alt+/", place(3)},
		{"alt+9", place(3)}, {"alt+a", "crew"}, {"'/chat enter '5 enter", place(5)}, {"'/next-chat enter", place(1)},
	} {
		if s.press(step.keys); s.ui.Open != step.want {
			t.Fatalf("%s opened %s, want %s", step.keys, s.ui.Open, step.want)
		}
	}
}

func TestNoKeySequenceLosesTyping(t *testing.T) {
	for keys, want := range map[string]string{
		"up up + esc esc 'hello":     "hello",
		"up up + alt+h 'ello":        "hello",
		"up up + alt+d 'one":         "done",
		"up alt+a 'nd":               "and",
		"f1 alt+2 'pm":               "2pm",
		"esc 'zzqq enter":            "zzqq",
		"'so alt+z 'zqq esc":         "so zzqq",
		"ctrl+k 'zzqq enter":         "zzqq",
		"up up + enter 'soon esc 'x": "soonx",
	} {
		s := newStill(t, 80, 24, asIs)
		if s.press(keys); s.composer.Text() != want || s.ui.Open != bob || s.ui.Dialogs.Top() != nil {
			t.Errorf("%s left the draft %q:\n%s", keys, s.composer.Text(), s.text())
		}
	}
}

func TestAUsersKeysComeBeforeThoseThatYield(t *testing.T) {
	if _, mistake := keymap.Bind(actions(), []settings.Binding{{Action: "go", Keys: []string{"F5"}}, {Action: "copy", Keys: []string{"u"}}}); mistake != nil {
		t.Error(mistake)
	}
}

func TestNormalMode(t *testing.T) {
	s := newStill(t, 80, 24, asIs)
	s.env.Settings.Keymap = "vim"
	for _, step := range []struct{ keys, selected, see string }{
		{"'draft esc esc", "", "NORMAL"},
		{"k k", "Coffee?", "NORMAL"},
		{"j j j", "on my way", "Enter actions"},
		{"ctrl+u ctrl+d G z", "on my way", "This is normal mode"},
		{"esc : 'help enter", "", "Normal mode"},
		{"esc a 's", "", "drafts"},
		{"alt+k k r", "", "INSERT"},
	} {
		s.press(step.keys)
		selected := ""
		if s.selected() != nil {
			selected = s.selected().Text
		}
		if selected != step.selected || !strings.Contains(s.text(), step.see) {
			t.Fatalf("after %s, %q is selected:\n%s", step.keys, selected, s.text())
		}
	}
}

func TestMarkingUnreadAndGoingToADate(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob := others[0]
	alice.settings = filepath.Join(t.TempDir(), "settings.toml")
	alice.check(os.WriteFile(alice.settings, []byte(`keymap = "vim"`), 0o600))
	bob.send(alice.id, "one", "two")
	alice.awaitSaid(bob.id, "one", "two")
	alice.sit().See("two")
	alice.await(func() bool { return alice.unread() == 0 })

	alice.do("a draft"+esc, "NORMAL")
	alice.do("kku", "Marked as unread", "2 new")
	bob.send(alice.id, "three")
	alice.See("three")
	alice.do(":date soon\r", "A date looks like")
	if n := alice.unread(); n != 3 {
		t.Fatalf("%d are unread", n)
	}
	alice.Type("JK")
	alice.do(":unread\r", "Marked as unread")
	alice.do(":read-all\r", "Marked 1 chat as read")
	alice.do(":date yesterday\r", "Enter actions", "a draft")
}
