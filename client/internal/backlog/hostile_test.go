package backlog_test

import (
	"strconv"
	"testing"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// doctor changes the user's stored messages, by their texts, so that it passes on what nobody wrote.
func (m member) doctor(changes map[string]func(*history.Message)) {
	m.Stop()
	store := must(must(profile.Unlock(m.Options.Dir, nil)).Open())
	m.Must(store.Update(func(tx *profile.Tx) error {
		chat, _ := history.GetChat(tx, m.group)
		for _, message := range history.Page(tx, chat, nil, true, 100) {
			if change := changes[message.Text]; change != nil {
				change(&message)
				history.Update(tx, message)
			}
		}
		return nil
	}))
	m.Must(store.Close())
	m.Open()
}

func TestGiverCannotForge(t *testing.T) {
	host, alice, bob := crew(t)
	stranger := testclient.New(t, "Carol", host.Link())
	for _, text := range []string{"signed", "told", "wrong key", "moved", "the newcomer's", "edited"} {
		bob.say(text)
	}
	must(bob.Edit(testclient.Context(t), bob.find("edited").ID, "revised"))
	settle(bob)
	alice.setHistory(0)
	bob.say("off the record")
	alice.setHistory(3600)
	settle(bob, alice)
	alice.doctor(map[string]func(*history.Message){
		"signed": func(m *history.Message) {
			m.Text = "forged"
			m.Reactions = []history.Reaction{{From: m.From, Emoji: []string{"👍"}, Revision: 1, Proof: m.Proof}}
		},
		"told":           func(m *history.Message) { m.Text, m.Proof = "hearsay", nil },
		"wrong key":      func(m *history.Message) { m.Proof.Key[0]++ },
		"moved":          func(m *history.Message) { m.Proof.Sequence, m.WireID = 1, strconv.Itoa(1) },
		"the newcomer's": func(m *history.Message) { m.From, m.Proof = protocol.AccountID(stranger.ID), nil },
		"revised":        func(m *history.Message) { m.Text = "forged" },
		"off the record": func(m *history.Message) { m.PassFor = 3600 },
	})
	carol := alice.applicant(stranger)
	alice.approve(carol)
	carol.find("Alice passed on")
	carol.Expect(carol.group, "signed", "hearsay", "revised")
	if m := carol.find("signed"); m.PassedOnBy != "" || len(m.Reactions) > 0 {
		t.Errorf("got %+v", m)
	}
	if record := carol.find("hearsay").Record(); record.PassedOnBy != alice.ID || record.PassedOnByName != "Alice" {
		t.Errorf("got %+v", record)
	}
}
