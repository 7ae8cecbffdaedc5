//go:build unix

package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestSearchAndJump(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	others[0].send(alice.id, "The Café opens at nine")
	alice.await(func() bool { return alice.unread() == 1 })
	for i := range 200 {
		alice.send(alice.id, fmt.Sprintf("note <%d>", i+1))
	}
	alice.sit().open("Notes")
	alice.do(strings.Repeat(pageUp, 2), "note <140>")
	alice.do("\x06CAFE", "The Café opens")
	alice.do(" from:me", "Nothing found")
	alice.do(ctrlU+"cafe in:nobody", "No chat is called")
	alice.back("Search all")
	alice.See("note <140>")

	alice.do("\x06note", "note <199>")
	alice.do(up+"\r", "note <170>")
	alice.do(" 17", "note <179>")
	alice.do(ctrlU+"note 20 in:notes", "note <20>")
	alice.do(down+"\r", "│▌note <20>", "note <19>", "note <21>")
	alice.do(end, "│ note <200>")
}

func TestEditReactDelete(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob := others[0]
	alice.sit().open("Bob")
	bob.sit().do("/preferences\r", "read receipts")
	bob.pick("Send read receipts")
	bob.Type("\r")
	bob.Until("receipts on", func() bool { return must(bob.c.ReadReceipts(t.Context())) })
	bob.back("Preferences")
	bob.open("Alice")

	alice.do("see you at 5\r", "✓✓ seen")
	alice.do(up+"e\x7f6\r", "edited")
	bob.See("│ see you at 6")
	bob.do(up+"+tada", "tada")
	bob.do("\r", " 1]")
	alice.Until("the reaction", func() bool { return strings.Contains(alice.Text(), "🎉") })
	bob.do(up+"+", "take it back")
	bob.Type("\r")
	alice.Gone("🎉")
	alice.do(up+"d", "for everyone")
	alice.Type("y")
	bob.Gone("see you at")

	alice.do("/disappear\r", "1 week")
	alice.pick("1 day")
	alice.Type("\r")
	bob.See("disappears after 1 day")
}

func TestMutePinArchiveAndOneSummary(t *testing.T) {
	_, alice, others := friends(t, "Ann", "Bob", "Cat")
	alice.writeSettings("notifications = 'terminal'\n")
	alice.sit().open("Ann")
	alice.do("/mute\r", "muted")
	alice.open("Bob")
	alice.do("/archive\r", "Archived.")
	alice.open("Notes")
	alice.do("/pin\r", "pinned", "1 archived")
	alice.Gone(" Bob ")
	alice.quit()
	alice.check(alice.c.Close())

	for _, other := range others {
		for i := range 40 {
			other.send(alice.id, fmt.Sprint(i))
		}
	}
	for _, other := range others {
		other.await(func() bool { return len(other.said(alice.id)) == 40 && must(other.c.Status(t.Context())).Queued == 0 })
	}
	offline := alice.options()
	offline.Offline = true // so that all of it arrives while the screen is open
	alice.c = must(client.Open(t.Context(), offline))
	alice.sit().check(alice.c.Reconnect(t.Context()))
	alice.Until("the summary", func() bool { return strings.Contains(alice.Output(), "\x1b]9;") })
	alice.Until("exact counts", func() bool { return strings.Count(alice.Text(), " 40 ") == 3 && alice.Title() == "(80) Godwit" })
	if out := alice.Output(); strings.Count(out, "\x1b]9;") != 1 || !strings.Contains(out, "Godwit: 80 new messages in 2 chats") {
		t.Errorf("the notifications begin %.60q", strings.Split(out, "\x1b]9;")[1:])
	}
}

func TestExportBackupAndRecovery(t *testing.T) {
	home, alice, others := friends(t, "Bob")
	folder := t.TempDir()
	alice.environ = []string{"HOME=" + folder}
	alice.sit().open("Bob")
	alice.do("worth keeping\r", "✓✓")
	alice.do("/export\r", "not encrypted")
	alice.do("\r"+ctrlU+"~/bob.txt\r", "Saved as")
	if text := string(must(os.ReadFile(filepath.Join(folder, "bob.txt")))); !strings.Contains(text, "worth keeping") {
		t.Errorf("the export is %q", text)
	}
	alice.do("/backup\r", "One file with")
	alice.do("\r", "Saved 1 message")
	alice.do("/restore\r", "Nothing is removed")
	alice.do("~/g\t", ".backup")
	alice.do("\r", "Restored. 0 of")
	phrase := must(alice.c.Phrase(t.Context(), ""))
	alice.do("/passphrase\r", "New passphrase")
	alice.do("sesame\tsesame\r", "The passphrase is set")
	alice.do("/settings\r", "under your passphrase")
	alice.quit()
	alice.check(alice.c.Close())

	again := &user{t: t, dir: t.TempDir(), environ: alice.environ}
	again.welcome("")
	again.do(ctrlR+paste(phrase)+down+"~/g\t", ".backup")
	again.do("\r", "Someone whose link I have")
	again.do("\r"+paste(home.Link())+"\r", "Passphrase")
	again.do("\r", "│ worth keeping")
	again.Type("back again\r")
	others[0].awaitSaid(alice.id, "worth keeping", "back again")
}

func TestNamesakesAreToldApart(t *testing.T) {
	_, alice, others := friends(t, "Bob", "Bоb") // the second with a Cyrillic о
	alice.sit()
	for _, other := range others {
		alice.See("(" + must(alice.c.Chat(t.Context(), other.id)).Tag + ") B")
	}
}
