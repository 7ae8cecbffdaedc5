package client_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestConversation(t *testing.T) {
	for name, opts := range map[string][]testnet.Option{"WebSocket": nil, "HTTPS alone": {testnet.NoWebSocket}} {
		t.Run(name, func(t *testing.T) {
			server, alice, bob := pair(t, opts...)
			alice.Deliver(bob.ID, "\ufeffmarmalade\r\nquince")
			bob.Expect(alice.ID, "marmalade\nquince")
			history := bob.History(alice.ID)
			first := history[len(history)-1]
			_, err := bob.Send(t.Context(), alice.ID, client.Outgoing{Text: "*damson*", Markdown: true, ReplyTo: first.ID})
			bob.Must(err)
			alice.Expect(bob.ID, "marmalade\nquince", "*damson*")

			reply := alice.History(bob.ID)[1]
			if !reply.Markdown || !reply.Unread || reply.Name != "Bob" || reply.Quote == nil || !reply.Quote.Mine || reply.Quote.Text != "marmalade\nquince" {
				t.Errorf("the reply is %+v, quoting %+v", reply, reply.Quote)
			}
			for _, dir := range []string{server.Dir(), alice.Options.Dir, bob.Options.Dir} {
				alice.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
					data, _ := os.ReadFile(path)
					if bytes.Contains(data, []byte("marmalade")) || dir != server.Dir() && bytes.Contains(data, []byte(alice.ID[15:])) {
						t.Errorf("%s is readable", path)
					}
					return err
				}))
			}
		})
	}
}

func TestNotesToSelfOnTheEmbeddedRelay(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", "")
	before, _ := alice.Account(t.Context())
	self, err := alice.FindChat(t.Context(), " SELF ")
	alice.Must(err)
	alice.Deliver(self, "one")
	alice.Open()
	alice.Deliver(self, "two")
	if synced := syncNow(alice, t); synced != (client.Synced{}) || unreadOf(alice, t).Total != 0 {
		t.Errorf("got %+v, %+v", synced, unreadOf(alice, t))
	}
	alice.Expect(self, "one", "two")
	if after, _ := alice.Account(t.Context()); after != before || !after.Home.Embedded || after.Home.Reach != client.ThisComputer {
		t.Errorf("the account was %+v, and is %+v", before, after)
	}
}

func TestUnreadCounts(t *testing.T) {
	_, alice, bob := pair(t)
	for _, text := range []string{"a", "b", "c"} {
		alice.Say(bob.ID, text)
	}
	bob.Expect(alice.ID, "a", "b", "c")
	bob.Deliver(alice.ID, "sending does not mark read")
	if got := unreadOf(bob, t); got != (client.Unread{Total: 3, Chats: 1}) {
		t.Errorf("got %+v", got)
	}
	history := bob.History(alice.ID)[1:] // after the line that says that Alice accepted
	bob.Must(bob.MarkRead(t.Context(), history[1].ID))
	bob.Must(bob.MarkRead(t.Context(), history[0].ID))
	bob.Open(offline)
	chats, err := bob.Chats(t.Context(), 1)
	bob.Must(err)
	if got := unreadOf(bob, t); got != (client.Unread{Total: 1, Chats: 1}) || len(chats) != 1 || chats[0].Unread != 1 || !chats[0].Last.Mine {
		t.Errorf("got %+v, %+v", got, chats)
	}
}

func TestBadMessagesQueueNothing(t *testing.T) {
	_, alice, bob := pair(t)
	note := alice.Say(alice.ID, "a note")
	for _, c := range []struct {
		chat       string
		message    client.Outgoing
		code, text string
	}{
		{bob.ID, client.Outgoing{Text: "\ufeff \r\n\u3000"}, client.CodeEmptyMessage, "empty"},
		{bob.ID, client.Outgoing{Text: strings.Repeat("x", client.MaxTextSize+1)}, client.CodeTooLong, "65537 bytes"},
		{bob.ID, client.Outgoing{Text: strings.Repeat("\x01", client.MaxTextSize)}, client.CodeTooLong, "control characters"},
		{bob.ID, client.Outgoing{Text: "caf\xe9"}, client.CodeBadInput, "UTF-8"},
		{bob.ID, client.Outgoing{Text: "hi", ReplyTo: note}, client.CodeNotFound, "not in this chat"},
		{"nobody", client.Outgoing{Text: "hi"}, client.CodeNotFound, "no such chat"},
	} {
		_, err := alice.Send(t.Context(), c.chat, c.message)
		wantError(t, err, c.code, c.text)
	}
	longest := strings.Repeat(`"`, client.MaxTextSize)
	alice.Deliver(bob.ID, longest)
	bob.Expect(alice.ID, longest)
}

func TestAKeyMakesSendingSafeToRepeat(t *testing.T) {
	_, alice, bob := pair(t)
	ids := make([]string, 8)
	var sends sync.WaitGroup
	for i := range ids {
		sends.Go(func() {
			m, _ := alice.Send(t.Context(), bob.ID, client.Outgoing{Text: "disk full", Key: "alert-1"})
			ids[i] = m.ID
		})
	}
	sends.Wait()
	awaitState(alice, t, ids[0], client.TargetAccepted)
	alice.Open()
	again, err := alice.Send(t.Context(), bob.ID, client.Outgoing{Text: "disk full", Key: "alert-1"})
	if err != nil || strings.Join(ids, "") != strings.Repeat(again.ID, 8) || again.State != client.TargetAccepted {
		t.Errorf("got %v, then %+v, %v", ids, again, err)
	}
	_, err = alice.Send(t.Context(), bob.ID, client.Outgoing{Text: "disk fine", Key: "alert-1"})
	wantError(t, err, client.CodeKeyConflict, again.ID)
	_, err = alice.Send(t.Context(), alice.ID, client.Outgoing{Text: "another chat", Key: "alert-1"})
	alice.Must(err)
	alice.Deliver(bob.ID, "end")
	bob.Expect(alice.ID, "disk full", "end")
}

func TestChangesTellEverythingOnce(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	cursor, err := bob.Cursor(ctx)
	bob.Must(err)
	const count = 30
	for i := range count {
		alice.Say(bob.ID, fmt.Sprint(i))
	}
	for seen := 0; seen < count; {
		changes, err := bob.Changes(ctx, cursor)
		bob.Must(err)
		for _, change := range changes {
			if cursor++; change.Cursor != cursor {
				t.Fatalf("got cursor %d, want %d", change.Cursor, cursor)
			}
			if change.Type == client.MessageAdded {
				if change.Message.Text != fmt.Sprint(seen) {
					t.Fatalf("got %q, want %d", change.Message.Text, seen)
				}
				seen++
			}
		}
	}
	if changes, _ := bob.Changes(ctx, cursor+1000); len(changes) != 1 || changes[0].Type != client.Reset {
		t.Errorf("a cursor from nowhere gave %+v", changes)
	}
}

func TestPaging(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	var ids []string
	for i := range 7 {
		ids = append(ids, alice.Say(alice.ID, fmt.Sprint(i)))
	}
	for page, want := range map[client.Page]string{
		{Limit: 3}:                 "456",
		{Before: ids[4], Limit: 3}: "123",
		{Before: ids[1]}:           "0",
		{After: ids[1], Limit: 2}:  "23",
		{After: ids[6]}:            "",
	} {
		list, err := alice.Messages(t.Context(), alice.ID, page)
		var got string
		for _, m := range list {
			got += m.Text
		}
		if got != want || err != nil {
			t.Errorf("%+v: got %q, %v", page, got, err)
		}
	}
}
