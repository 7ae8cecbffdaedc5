package edits

import (
	"math/rand/v2"
	"testing"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

func TestPinsGiveOneResultInAnyOrder(t *testing.T) {
	try, random := scratch(t), rand.New(rand.NewPCG(3, 4))
	steps := []func(*profile.Tx) error{bobSpeaks}
	for _, p := range []pin{{bobs, 1, true}, {bobs, 2, false}, {bobs, 3, false}, {bobs, 3, true}} {
		steps = append(steps, func(tx *profile.Tx) error { return say(tx, "crew", eve, typePin, p) })
	}
	for range 50 {
		try(func(tx *profile.Tx) {
			order := random.Perm(len(steps))
			for _, i := range order {
				if err := steps[i](tx); err != nil {
					t.Error(err)
				}
			}
			if chat, _ := history.GetChat(tx, "crew"); len(history.PinnedIDs(tx, chat)) != 1 {
				t.Errorf("in the order %v the pins are %v", order, history.PinnedIDs(tx, chat))
			}
		})
	}
}

func TestAnAdministratorsDeletionOvertakes(t *testing.T) {
	scratch(t)(func(tx *profile.Tx) {
		for _, overtaken := range []target{bobs, {From: me, LocalID: "mine"}} {
			doc, _ := protocol.Typed(typeDelete, about{overtaken})
			if err := Receive(tx, self, From{Chat: "crew", Account: eve, Rights: history.Rights{Role: group.RoleAdmin}, Sequence: 9}, doc); err != nil {
				t.Error(err)
			}
		}
		if history.Erased(tx, "mine") != nil {
			t.Error("an ID that may belong to another chat is marked")
		}
		own := history.Message{ID: "mine", Chat: "crew", From: me, Mine: true, Text: "own"}
		ApplyEarlyDeletion(tx, own)
		history.Insert(tx, own, 6, noon)
		if bobSpeaks(tx) != nil || history.Has(tx, bobsID) || history.Has(tx, own.ID) {
			t.Error("a deleted message has come back")
		}
	})
}
