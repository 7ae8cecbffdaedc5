package demo

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestANewcomerChatsAcceptsAndMoves(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	d := must(Start(ctx))
	defer func() {
		err := d.Close()
		if _, statErr := os.Stat(d.dir); err != nil || !errors.Is(statErr, os.ErrNotExist) {
			t.Errorf("closing: %v; its folder: %v", err, statErr)
		}
	}()
	user := d.User
	expect := func(name, text string) {
		t.Helper()
		chat := must(user.FindChat(ctx, name))
		err := until(ctx, user, func() (bool, error) {
			messages, err := user.Messages(ctx, chat, client.Page{})
			return slices.ContainsFunc(messages, func(m client.Message) bool { return m.Text == text }), err
		})
		if err != nil {
			t.Fatalf("waiting for %q from %s: %v", text, name, err)
		}
	}
	exchange := func(name, text, answer string) {
		t.Helper()
		must(user.Send(ctx, must(user.FindChat(ctx, name)), client.Outgoing{Text: text}))
		expect(name, answer)
	}

	if got, want := must(user.Unread(ctx)), (client.Unread{Total: len(welcome) + len(posts) + 1, Chats: 3, Requests: 1}); got != want {
		t.Errorf("at the start: %+v, want %+v", got, want)
	}
	if first := must(user.Chats(ctx, 1))[0]; first.Name != guideName {
		t.Errorf("the first chat is %q", first.Name)
	}
	exchange(guideName, "hi", tour[0])
	exchange(roomName, "coming", memberAnswer)
	expect(teamName, teamRule)
	expect(noticesName, notice)
	must(user.Accept(ctx, must(user.Requests(ctx))[0].ID))
	expect(askerName, askerGreeting)

	relays := must(user.Relays(ctx))
	other := slices.IndexFunc(relays, func(r client.Relay) bool { return r.Name == otherRelay })
	if other < 0 {
		t.Fatalf("%s is not among %+v", otherRelay, relays)
	}
	if err := errors.Join(user.Move(ctx, relays[other].Link), user.WaitMove(ctx)); err != nil {
		t.Fatal(err)
	}
	exchange(askerName, "moved", "You said: moved")
	exchange(guideName, "moved", tour[1])
}

func TestAnInterruptedStartLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if left := must(os.ReadDir(tmp)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
