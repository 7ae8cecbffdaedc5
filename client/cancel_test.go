package client_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// changeAll queues one change of each kind, and returns their IDs.
func changeAll(u *testclient.User, t *testing.T, chat, kept, deleted string) (ids []string) {
	t.Helper()
	add := func(id string, err error) {
		u.Must(err)
		ids = append(ids, id)
	}
	add(u.Edit(t.Context(), kept, "edited"))
	add(u.Delete(t.Context(), deleted))
	add(u.React(t.Context(), kept, "👍", true))
	add(u.SetDisappearing(t.Context(), chat, time.Hour))
	return ids
}

func TestAChangeThatShowsHereCannotBeCanceled(t *testing.T) {
	_, alice, bob := pair(t)
	kept, deleted := alice.Deliver(bob.ID, "one"), alice.Deliver(bob.ID, "two")
	alice.Open(offline)
	for _, id := range changeAll(alice, t, bob.ID, kept, deleted) {
		_, err := alice.Cancel(t.Context(), id)
		wantError(t, err, client.CodeNotAllowed, "cannot be canceled")
	}
	syncNow(alice, t)
	agree(t, []*testclient.User{alice}, "edited", func(u *testclient.User) string { return strings.Join(u.Texts(bob.ID), " ") })
	agree(t, []*testclient.User{bob}, "edited 1 1h0m0s", func(u *testclient.User) string {
		chat, err := u.Chat(t.Context(), alice.ID)
		u.Must(err)
		var shown []any
		for _, m := range u.History(alice.ID) {
			if m.Notice == "" {
				shown = append(shown, m.Text, len(m.Reactions))
			}
		}
		return strings.TrimSpace(fmt.Sprintln(append(shown, time.Duration(chat.DisappearAfter)*time.Second)...))
	})
}

func TestTheChatSaysWhichChangesWereNotDelivered(t *testing.T) {
	now, forward := jump()
	_, alice, bob := pair(t, testnet.Clock(now))
	kept, deleted := alice.Deliver(bob.ID, "one"), alice.Deliver(bob.ID, "two")
	bob.Stop()
	alice.Open(offline, withClock(now))
	_, err := alice.Edit(t.Context(), kept, "replaced by the next edit")
	alice.Must(err)
	changeAll(alice, t, bob.ID, kept, deleted)
	forward(31 * day)
	syncNow(alice, t)
	var told []string
	for _, m := range alice.History(bob.ID) {
		if what, _, ok := strings.Cut(m.Text, " was not delivered, and shows only here"); ok {
			told = append(told, what)
		}
	}
	if want := []string{"Your edit", "Your deletion", "Your reaction", "Your timer change"}; !slices.Equal(told, want) {
		t.Errorf("the chat tells of %q, want %q", told, want)
	}
}

func TestARemovedDeviceRefusesToSend(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	laptop := alice.Link("laptop").AwaitHistory()
	sent := laptop.Deliver(bob.ID, "before")
	laptop.Open(offline)
	alice.Must(alice.RemoveDevice(ctx, "laptop"))
	const removed = "no longer one of the account's"

	id := laptop.Say(bob.ID, "before it has heard")
	receipt, err := laptop.Wait(ctx, id, client.RelayAccepted)
	if wantError(t, err, client.CodeRefused, removed); receipt.State != client.Failed || receipt.MayHaveArrived {
		t.Errorf("the receipt is %+v", receipt)
	}
	laptop.Open(offline)
	_, err = laptop.Send(ctx, bob.ID, client.Outgoing{Text: "after"})
	wantError(t, err, client.CodeRefused, removed)
	_, err = laptop.Retry(ctx, id)
	wantError(t, err, client.CodeRefused, removed)
	_, err = laptop.Edit(ctx, sent, "edited")
	wantError(t, err, client.CodeRefused, removed)
	laptop.Expect(bob.ID, "before", "before it has heard")
}
