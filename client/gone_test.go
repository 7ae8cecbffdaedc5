package client_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// wantDug stops a user, and demands that exactly the words of kept can be decrypted from the files.
func wantDug(t *testing.T, u *testclient.User, kept []string, gone ...string) {
	t.Helper()
	u.Stop()
	if got := testprofile.Dig(t, u.Options.Dir, slices.Concat(kept, gone)...); !slices.Equal(got, kept) {
		t.Errorf("the files yield %q, want %q", got, kept)
	}
}

func awaitShown(t *testing.T, u *testclient.User, chat, text string) (id string) {
	t.Helper()
	wait.Until(t, "the text is shown", func() bool {
		list := u.History(chat)
		at := slices.IndexFunc(list, func(m client.Message) bool { return m.Text == text })
		if at >= 0 {
			id = list[at].ID
		}
		return at >= 0
	})
	return id
}

func TestWhatHasGoneCannotBeDecrypted(t *testing.T) {
	// Each returns the chat's ID for Alice and for Bob.
	for kind, open := range map[string]func(t *testing.T, alice, bob *testclient.User) (string, string){
		"direct": func(_ *testing.T, alice, bob *testclient.User) (string, string) { return bob.ID, alice.ID },
		"channel": func(t *testing.T, alice, bob *testclient.User) (string, string) {
			channel := sure(alice.CreateChannel(t.Context(), client.NewChannel{Name: "news"}))
			sure(bob.FollowChannel(t.Context(), channel.Link))
			return channel.ID, channel.ID
		},
		"group": func(t *testing.T, alice, bob *testclient.User) (string, string) {
			id := sure(bob.CreateGroup(t.Context(), client.NewGroup{Name: "crew"})).ID
			sure(bob.InviteToGroup(t.Context(), id, client.GroupInviteOptions{Contact: alice.ID}))
			sure(alice.Accept(t.Context(), alice.AwaitRequest(bob.ID).ID))
			return id, id
		},
	} {
		t.Run(kind, func(t *testing.T) {
			_, alice, bob := pair(t)
			ctx := t.Context()
			hers, his := open(t, alice, bob)
			words := []string{"stayingword", "deletedword", "editedawayword", "erasedword"}
			ids := map[string]string{}
			for _, word := range words {
				alice.Must(alice.SaveDraft(ctx, hers, client.Draft{Text: word}))
				ids[word] = alice.Deliver(hers, word)
			}
			alice.Must(alice.SaveDraft(ctx, hers, client.Draft{}))
			for i := range 64 { // so that the words are in the index
				alice.Say(hers, fmt.Sprint("filler ", i))
			}
			awaitShown(t, bob, his, "filler 63")
			for _, u := range []*testclient.User{alice, bob} {
				wantDug(t, u, words)
				u.Open()
			}

			bob.Stop() // so that the edits stay unacknowledged
			for _, text := range []string{"firsteditword", "lasteditword"} {
				sure(alice.Edit(ctx, ids["editedawayword"], text))
				syncNow(alice, t)
			}
			sure(alice.Edit(ctx, ids["deletedword"], "editthendeletedword"))
			syncNow(alice, t)
			sure(alice.Delete(ctx, ids["deletedword"]))
			alice.Must(alice.Erase(ctx, ids["erasedword"]))
			syncNow(alice, t)
			kept, gone := []string{"stayingword", "lasteditword"}, append(words[1:], "firsteditword", "editthendeletedword")
			wantDug(t, alice, kept, gone...)

			bob.Open()
			syncNow(bob, t)
			bob.Must(bob.Erase(ctx, awaitShown(t, bob, his, "erasedword")))
			wantDug(t, bob, kept, gone...)
			bob.Open()
			if hits := sure(bob.Search(ctx, client.Query{Words: "lastedit"})); len(hits) != 1 {
				t.Errorf("the edited message is found %d times", len(hits))
			}
		})
	}
}

func TestWhatHasGoneWhileHeldCannotBeDecrypted(t *testing.T) {
	_, alice, bob := pair(t)
	ctx, invite := t.Context(), alice.InviteLink()
	alice.Open(offline)
	alice.Must(alice.RemoveContact(ctx, bob.ID))
	ask(bob, t, invite)
	words := []string{"stayingword", "deletedword", "editedawayword"}
	ids := map[string]string{}
	for _, word := range words {
		ids[word] = bob.Deliver(alice.ID, word)
	}
	for _, text := range []string{"firsteditword", "lasteditword"} {
		sure(bob.Edit(ctx, ids["editedawayword"], text))
		syncNow(bob, t)
	}
	sure(bob.Delete(ctx, ids["deletedword"]))
	syncNow(bob, t)
	syncNow(alice, t)
	wantDug(t, alice, []string{"stayingword", "lasteditword"}, "deletedword", "editedawayword", "firsteditword")

	alice.Open()
	accept(alice, t, bob.ID)
	alice.Expect(bob.ID, "stayingword", "lasteditword")
}

func TestWhatHasDisappearedCannotBeDecrypted(t *testing.T) {
	t.Parallel()
	now, forward := jump()
	server := testnet.Relay(t, testnet.Clock(now))
	alice, bob := testclient.New(t, "Alice", server.Link(), withClock(now)), testclient.New(t, "Bob", server.Link(), withClock(now))
	alice.Befriend(bob)
	alice.Deliver(bob.ID, "stayingword")
	sure(alice.SetDisappearing(t.Context(), bob.ID, time.Minute))
	long := strings.Repeat(" fleetingword", 1000)[1:]
	alice.Deliver(bob.ID, long)
	awaitShown(t, bob, alice.ID, long)
	wantDug(t, bob, []string{"stayingword", "fleetingword"})
	alice.Stop()
	forward(2 * time.Minute)
	bob.Open(offline)
	wantDug(t, bob, []string{"stayingword"}, "fleetingword")

	// While Godwit runs, with no exit.
	alice.Open(offline)
	if len(testprofile.Dig(t, alice.Options.Dir, "fleetingword")) == 0 {
		t.Fatal("the text has gone before any scrub")
	}
	wait.Until(t, "the files are scrubbed", func() bool {
		forward(10 * time.Second)
		alice.Say(alice.ID, "tick")
		return len(testprofile.Dig(t, alice.Options.Dir, "fleetingword")) == 0
	})
}
