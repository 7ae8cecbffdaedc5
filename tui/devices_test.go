//go:build unix

package tui

import (
	"regexp"
	"testing"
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
