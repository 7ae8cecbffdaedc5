package channel

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

func TestOnlyTheOwnerContinuesAChannel(t *testing.T) {
	alice, mallory := newPerson(), newPerson()
	first := alice.create(Settings{Name: "News"})
	second := must(first.Successor(network, alice.Device, host, 7, time.Now()))
	third := must(second.Successor(network, alice.Device, host, 0, time.Now()))
	if !second.Continues(network, first) || !third.Continues(network, first) || second.Continues(network, third) {
		t.Error("successors are not in order")
	}
	stolen := first
	stolen.Creator = mallory.Account
	forged := must(stolen.Successor(network, mallory.Device, host, 7, time.Now()))
	if forged.Verify(network, host, mallory.Certificate) != nil || forged.Continues(network, first) {
		t.Error("another account's valid channel must not continue it")
	}
}

func TestProofBindsAuthorChannelAndText(t *testing.T) {
	alice, bob := newPerson(), newPerson()
	id, other := alice.create(Settings{Name: "News"}).ChannelID, alice.create(Settings{Name: "Other"}).ChannelID
	says := func(text string) Content {
		return Content{Body: &protocol.Body{ContentType: protocol.PlainText, Text: text}}
	}
	genuine, forged := &Proof{bob.post(id), bob.Certificate}, &Proof{alice.post(id), bob.Certificate}
	if !genuine.Shows(network, []ID{id}, bob.Account, says("hello")) {
		t.Error("a genuine proof is refused")
	}
	for what, shown := range map[string]bool{
		"text":      genuine.Shows(network, []ID{id}, bob.Account, says("goodbye")),
		"author":    genuine.Shows(network, []ID{id}, alice.Account, says("hello")),
		"channel":   genuine.Shows(network, []ID{other}, bob.Account, says("hello")),
		"signature": forged.Shows(network, []ID{id}, bob.Account, says("hello")),
	} {
		if shown {
			t.Errorf("a proof holds with another %s", what)
		}
	}
}
