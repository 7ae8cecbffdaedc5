package tui

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
)

// asGuest makes each screen that opens on a profile a guest of the test's own client.
var asGuest bool

// TestMain runs every test twice, the second time as a guest.
func TestMain(m *testing.M) {
	code := m.Run()
	if code == 0 && flag.Lookup("test.bench").Value.String() == "" {
		asGuest = true
		code = m.Run()
	}
	os.Exit(code)
}

// guest opens the user's profile once more. It goes online only if the owner does.
func (u *user) guest() *client.Client {
	options := u.options()
	options.Offline = true
	c := must(client.Open(u.t.Context(), options))
	u.t.Cleanup(func() { c.Close() })
	return c
}

// secondScreen opens another screen on the user's profile.
func (u *user) secondScreen() *user {
	other := &user{t: u.t, id: u.id, dir: u.dir, c: must(client.Open(u.t.Context(), u.options()))}
	u.t.Cleanup(func() { other.c.Close() })
	return other.sit()
}

func TestTwoScreensShareDraftsAndMessages(t *testing.T) {
	_, first, others := friends(t, "Bob")
	bob := others[0]
	second := first.sit().secondScreen()
	first.do("begun here", "begun here")
	second.See("begun here")
	second.do(", ended there\r", "ended there")
	bob.awaitSaid(first.id, "begun here, ended there")
	first.See("ended there", "Message Bob")

	first.Type("left hand")
	second.Type("right hand")
	first.See("left hand", "right hand")
	second.See("left hand", "right hand")
	first.Type(" one")
	second.Type(" two")
	wait.Until(t, "each has written on in its own line", func() bool {
		text := must(first.c.Chat(t.Context(), bob.id)).Draft.Text
		return strings.Contains(text, " one") && strings.Contains(text, " two") && strings.Count(text, "hand") == 2
	})
}

func TestAScreenGoesOnWhenTheOwnerExits(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	screen := alice.secondScreen()
	screen.do("half", "half")
	alice.check(alice.c.Close())
	screen.Type(" and half\r")
	others[0].awaitSaid(alice.id, "half and half")
	others[0].send(alice.id, "still there")
	screen.See("still there")
}
