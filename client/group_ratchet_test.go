package client_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestAStoredGroupTurnsForwardSecretOnceAllHaveUpgraded(t *testing.T) {
	t.Parallel()
	for _, path := range archivesIn(t, "testdata/formats") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := unpack(t, path)
			s.relay(t, "relay")
			alice, bob := s.open(t, "alice", offline), s.open(t, "bob", offline, beforeLayers)
			crew := wantAlicesPast(t, alice)["crew"]
			syncEach(t, alice, bob, alice)
			alice.Open(online)
			alice.Deliver(crew, "held back")
			if chat := sure(alice.Chat(t.Context(), crew)); chat.ForwardSecret || !slices.Equal(chat.HeldBackBy, []string{bob.ID}) {
				t.Errorf("before Bob has upgraded, the chat is %+v", chat)
			}
			bob.Open(online)
			bob.Expect(crew, "in the group", "held back")

			bob.Open(withLayers)
			for _, u := range []*testclient.User{alice, bob} {
				wait.Until(t, "the layer is on for "+u.Name, func() bool { return sure(u.Chat(t.Context(), crew)).ForwardSecret })
			}
			alice.Deliver(crew, "locked")
			bob.Expect(crew, "in the group", "held back", "locked")
			if history := bob.History(crew); !history[len(history)-1].ForwardSecret || history[len(history)-2].ForwardSecret {
				t.Errorf("Bob has %+v", history)
			}
		})
	}
}
