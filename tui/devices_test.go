//go:build unix

package tui

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestLinkingAndRemovingADevice(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	alice.sit().open("Bob")
	alice.do("from before\r", "✓✓")
	laptop := newcomer(t, "")
	offer := func() {
		alice.do("l", "this computer only")
		alice.Type("\r")
		laptop.do(paste(alice.link())+"\r", "Passphrase")
		laptop.do("\r", "Ctrl+C gives up")
		alice.See("the codes match", regexp.MustCompile(`\d{3} \d{3}`).FindString(laptop.Text()))
	}
	alice.do("/devices\r", "this device")
	offer()
	alice.back("the codes match")
	laptop.See("Enter continue")
	laptop.do(esc, "Your name")
	laptop.Type(ctrlU + ctrlU + ctrlU + ctrlU + ctrlU + ctrlU)
	laptop.See("What others see")

	offer()
	alice.do("y", "Linked.")
	laptop.See("You: from before")
	laptop.open("Bob")
	laptop.Type("from the laptop\r")
	others[0].awaitSaid(alice.id, "from before", "from the laptop")

	alice.do("r", "(first)")
	alice.Until("the laptop online", func() bool {
		alice.Type("r")
		return regexp.MustCompile(`● online +│`).MatchString(alice.Text())
	})
	alice.do(down+"n"+ctrlU+"Laptop\r", "▌ Laptop")
	alice.do("x", "Remove Laptop?")
	alice.do("y", "Removed.")
	laptop.See("removed")
}

func TestPromotingALinkedDevice(t *testing.T) {
	_, alice, _ := friends(t)
	words := must(alice.c.Phrase(t.Context(), ""))
	alice.sit().do("/link\r", "make a link")
	alice.Type("\r")
	laptop := newcomer(t, "")
	laptop.do(paste(alice.link())+"\r", "Passphrase")
	laptop.do("\r", "Ctrl+C gives up")
	alice.See("the codes match")
	alice.send(alice.id, "a note")
	alice.do("y", "Linked.")
	laptop.See("a note")

	laptop.do("/devices\r", "make this the first")
	laptop.do("p", "The 24 words")
	laptop.do("wrong\r", "this has 1")
	laptop.Type(ctrlU + paste(words) + "\r")
	laptop.Until("the promotion", func() bool {
		text := laptop.Text()
		if strings.Contains(text, "has not received its contacts yet") { // the note may have overtaken them
			laptop.Type("\r")
		}
		return strings.Contains(text, "This device is the first now")
	})
	laptop.See("link a new one", "(first)")
	laptop.do(down+"x", "It loses access")
	laptop.do("y", "Removed.")
	alice.See("This device was re") // removed or replaced, as it may not have heard of the promotion
}

// A new device's history arrives in the same way.
func TestTheOpenChatShowsWhatARestoreAdds(t *testing.T) {
	home, alice, _ := friends(t)
	alice.send(alice.id, "the first note", "the last note")
	path := filepath.Join(t.TempDir(), "backup")
	must(alice.c.Backup(t.Context(), path, client.BackupOptions{}))

	again := &user{t: t, dir: t.TempDir(), id: alice.id}
	setup := client.Setup{Name: "Alice", Phrase: must(alice.c.Phrase(t.Context(), "")), Link: home.Link()}
	again.c = must(client.Create(t.Context(), again.options(), setup))
	t.Cleanup(func() { again.c.Close() })
	again.sit().do("a new note\r", "✓✓")
	must(again.c.Restore(t.Context(), path, client.BackupOptions{}))
	again.See("the first note", "the last note")
}
