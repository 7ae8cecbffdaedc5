package client_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestAForwardOutlastsItsOriginalAndMentionsNobody(t *testing.T) {
	_, alice, bob := pair(t)
	ctx, path := testclient.Context(t), filepath.Join(t.TempDir(), "plan.txt")
	alice.Must(os.WriteFile(path, []byte("north"), 0o600))
	const text = "@alice @all look"
	_, err := alice.SendFiles(ctx, bob.ID, client.Outgoing{Text: text}, path)
	alice.Must(err)
	bob.Expect(alice.ID, text)
	original := lastEntry(bob, alice.ID)
	bob.Must(bob.SetAlias(ctx, alice.ID, "the boss"))

	sent, err := bob.Forward(ctx, original.ID, alice.ID, client.Forwarding{Key: "once"})
	bob.Must(err)
	again, err := bob.Forward(ctx, original.ID, alice.ID, client.Forwarding{Key: "once"})
	if err != nil || again.ID != sent.ID {
		t.Errorf("a repeat is %s after %s: %v", again.ID, sent.ID, err)
	}
	bob.Must(bob.Erase(ctx, original.ID))
	alice.Expect(bob.ID, text, "Forwarded from "+original.Name+":\n\n"+text)
	got := lastEntry(alice, bob.ID)
	content, err := alice.ReadFile(ctx, got.ID, 0)
	if err != nil || string(content) != "north" || got.Files[0].Name != "plan.txt" || got.Mention {
		t.Errorf("the copy is %+v, with %q: %v", got, content, err)
	}
}

func lastEntry(u *testclient.User, chat string) client.Message {
	all := u.History(chat)
	return all[len(all)-1]
}

func TestADisappearingMessageIsForwardedOnlyOnPurpose(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	_, err := alice.SetDisappearing(ctx, bob.ID, time.Hour)
	alice.Must(err)
	id := alice.Deliver(bob.ID, "soon gone")
	_, err = alice.Forward(ctx, id, alice.ID, client.Forwarding{})
	wantError(t, err, client.CodeNotAllowed, "set to disappear")
	_, err = alice.Forward(ctx, id, alice.ID, client.Forwarding{Anyway: true})
	alice.Must(err)
	if client.ForwardWarning(client.Message{}, client.Group, client.Channel) == "" {
		t.Error("a private message goes to a channel unasked")
	}
}

func TestAnInviteIsShownByName(t *testing.T) {
	_, alice, _ := pair(t)
	link := alice.InviteLink()
	if got := (client.Message{Text: "use " + link + "."}).Preview(); !strings.EqualFold(got, "use [Invite from alice].") {
		t.Errorf("got %q", got)
	}
	if got := prose.NameLinks(link, time.Now().AddDate(20, 0, 0)); !strings.HasSuffix(got, ", expired]") {
		t.Errorf("twenty years on: %q", got)
	}
}
