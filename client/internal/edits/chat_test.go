package edits_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// side is a user in one chat, with a clock that can be put forward.
type side struct {
	*testclient.User
	t     *testing.T
	chat  string
	ahead *atomic.Int64
}

func newSide(t *testing.T, name string, r *testnet.Server) side {
	ahead := new(atomic.Int64)
	return side{testclient.New(t, name, r.Link(), func(o *client.Options) {
		o.Hooks.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	}), t, "", ahead}
}

func friends(t *testing.T) (alice, bob side) {
	t.Parallel()
	r := testnet.Relay(t)
	alice, bob = newSide(t, "Alice", r), newSide(t, "Bob", r)
	alice.Befriend(bob.User)
	alice.chat, bob.chat = bob.ID, alice.ID
	return alice, bob
}

func crew(t *testing.T) (alice, bob side) {
	t.Parallel()
	r := testnet.Relay(t)
	alice, bob = newSide(t, "Alice", r), newSide(t, "Bob", r)
	info, err := alice.CreateGroup(t.Context(), client.NewGroup{Name: "crew"})
	alice.Must(err)
	alice.chat, bob.chat = info.ID, info.ID
	alice.admit(bob)
	return alice, bob
}

func (s side) admit(other side) {
	invite, err := s.InviteToGroup(s.t.Context(), s.chat, client.GroupInviteOptions{})
	s.Must(err)
	_, err = other.JoinGroup(s.t.Context(), invite.Link)
	other.Must(err)
	_, err = s.Accept(s.t.Context(), s.AwaitRequest(other.ID).ID)
	s.Must(err)
	wait.Until(s.t, "the newcomer is a member", func() bool {
		info, _ := other.Group(s.t.Context(), s.chat)
		return info.State == client.GroupJoined
	})
}

func inBothKinds(t *testing.T, test func(t *testing.T, alice, bob side)) {
	t.Parallel()
	t.Run("direct", func(t *testing.T) { alice, bob := friends(t); test(t, alice, bob) })
	t.Run("group", func(t *testing.T) { alice, bob := crew(t); test(t, alice, bob) })
}

// done waits until what a call has queued is delivered.
func (s side) done(sent string, err error) {
	s.t.Helper()
	if s.Must(err); sent != "" {
		_, err = s.Wait(testclient.Context(s.t), sent, client.TargetAccepted)
		s.Must(err)
	}
}

// sees waits until the chat's messages, with their marks, are exactly these.
func (s side) sees(want ...string) {
	s.t.Helper()
	var got []string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%s has %q", s.Name, got)
		}
	}()
	wait.Until(s.t, fmt.Sprintf("%s sees %q", s.Name, want), func() bool {
		got = nil
		for _, m := range s.History(s.chat) {
			line := m.Text + map[bool]string{true: " (edited)"}[m.Edited] + map[bool]string{true: " (seen)"}[m.Seen]
			for _, r := range m.Reactions {
				line += " " + r.Emoji + strings.Join(slices.Sorted(slices.Values(r.Names)), "+")
			}
			if m.Notice == "" {
				got = append(got, line)
			}
		}
		return slices.Equal(got, want)
	})
}

func (s side) id(text string) string {
	list := s.History(s.chat)
	return list[slices.IndexFunc(list, func(m client.Message) bool { return m.Text == text })].ID
}

func (s side) summary() client.Chat {
	chat, err := s.Chat(s.t.Context(), s.chat)
	s.Must(err)
	return chat
}

func (s side) finds(q client.Query) (texts []string) {
	hits, err := s.Search(s.t.Context(), q)
	s.Must(err)
	for _, hit := range hits {
		texts = append(texts, hit.Message.Text)
	}
	return texts
}

func wantCode(t *testing.T, code string) func(string, error) {
	return func(_ string, err error) {
		t.Helper()
		if client.ErrorCode(err) != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func offline(o *client.Options) { o.Offline = true }

func TestEditDeleteReact(t *testing.T) {
	inBothKinds(t, func(t *testing.T, alice, bob side) {
		ctx := t.Context()
		one, two := alice.Say(alice.chat, "teh plan"), alice.Say(alice.chat, "secret")
		bob.sees("teh plan", "secret")
		theirs := bob.id("teh plan")
		alice.done(alice.Edit(ctx, one, "\ufeffthe plan"))
		alice.done(alice.Delete(ctx, two))
		alice.done(alice.Delete(ctx, two))
		alice.done(alice.React(ctx, one, "👍", true))
		bob.done(bob.React(ctx, theirs, " 👍\n", true))
		bob.done(bob.React(ctx, theirs, "🎉", true))
		bob.done(bob.React(ctx, theirs, "🎉", false))
		for _, s := range []side{alice, bob} {
			s.sees("the plan (edited) 👍Alice+Bob")
			if s.finds(client.Query{Words: "secret"}) != nil || s.finds(client.Query{Words: "teh"}) != nil || len(s.finds(client.Query{Words: "the plan"})) != 1 {
				t.Errorf("%s's search does not follow the changes", s.Name)
			}
		}
		if chat := bob.summary(); chat.Unread != 1 || chat.Last.Text != "the plan" || !chat.Last.Reactions[0].Mine || alice.summary().Unread != 0 {
			t.Errorf("got %+v", chat)
		}

		wantCode(t, client.CodeNotAllowed)(bob.Edit(ctx, theirs, "mine now"))
		wantCode(t, client.CodeNotAllowed)(bob.Delete(ctx, theirs))
		wantCode(t, client.CodeBadInput)(bob.React(ctx, theirs, "well done", true))
		wantCode(t, client.CodeEmptyMessage)(alice.Edit(ctx, one, " "))
		wantCode(t, client.CodeNotFound)(alice.Edit(ctx, two, "back"))
		bob.Must(bob.Erase(ctx, theirs))
		alice.done(alice.Edit(ctx, one, "a new plan"))
		reply, err := alice.Send(ctx, alice.chat, client.Outgoing{Text: "end", ReplyTo: two})
		alice.done(reply.ID, err)
		bob.sees("end")
		alice.sees("a new plan (edited) 👍Alice+Bob", "end")
	})
}

func TestAmendingOffline(t *testing.T) {
	inBothKinds(t, func(t *testing.T, alice, bob side) {
		ctx := t.Context()
		alice.Open(offline)
		must := func(_ string, err error) { alice.Must(err) }
		kept, deleted, canceled := alice.Say(alice.chat, "draft"), alice.Say(alice.chat, "deleted"), alice.Say(alice.chat, "canceled")
		for _, id := range []string{kept, deleted, canceled} {
			must(alice.Edit(ctx, id, "better"))
			must(alice.Edit(ctx, id, "best"))
		}
		must(alice.React(ctx, kept, "🎉", true))
		must(alice.Delete(ctx, deleted))
		_, err := alice.Cancel(ctx, canceled)
		alice.Must(err)
		pending, _ := alice.Outbox(ctx)
		var listed []string
		for _, p := range pending {
			listed = append(listed, p.Text)
		}
		if !slices.Equal(listed, []string{"best", "edit", "reaction"}) {
			t.Errorf("the outbox has %q", listed)
		}
		alice.Must(alice.Erase(ctx, canceled))
		alice.Deliver(alice.chat, "end")
		bob.sees("best (edited) 🎉Alice", "end")
		alice.sees("best (edited) 🎉Alice", "end")
	})
}

func TestKeyOutlastsItsMessage(t *testing.T) {
	alice, bob := friends(t)
	alert := client.Outgoing{Text: "disk full", Key: "k"}
	first, err := alice.Send(t.Context(), alice.chat, alert)
	alice.done(first.ID, err)
	alice.done(alice.Delete(t.Context(), first.ID))
	again, err := alice.Send(t.Context(), alice.chat, alert)
	if alice.done(again.ID, err); again.ID != first.ID || again.State != client.TargetAccepted {
		t.Errorf("got %+v", again)
	}
	alice.Deliver(alice.chat, "end")
	bob.sees("end")
}

func TestDisappearingMessages(t *testing.T) {
	inBothKinds(t, func(t *testing.T, alice, bob side) {
		ctx := t.Context()
		alice.Deliver(alice.chat, "stays")
		wantCode(t, client.CodeBadInput)(alice.SetDisappearing(ctx, alice.chat, time.Second))
		wantCode(t, client.CodeBadInput)(alice.SetDisappearing(ctx, alice.chat, 366*24*time.Hour))
		alice.done(alice.SetDisappearing(ctx, alice.chat, 2*time.Minute))
		alice.Deliver(alice.chat, "goes")
		bob.sees("stays", "goes")
		bob.Deliver(bob.chat, "goes too")
		alice.sees("stays", "goes", "goes too")
		if !slices.ContainsFunc(bob.History(bob.chat), func(m client.Message) bool { return m.Text == "Alice set new messages to disappear after 2 minutes" }) ||
			bob.summary().DisappearAfter != 120 || time.Until(bob.summary().Last.ExpiresAt) > 2*time.Minute {
			t.Errorf("Bob has %+v", bob.History(bob.chat))
		}
		lifter := bob
		if bob.summary().Kind == client.Group {
			lifter = alice
		}
		lifter.done(lifter.SetDisappearing(ctx, lifter.chat, 0))
		wait.Until(t, "Bob's timer is off", func() bool { return bob.summary().DisappearAfter == 0 })
		bob.Deliver(bob.chat, "stays too")
		alice.sees("stays", "goes", "goes too", "stays too")

		// Nothing that has expired is shown even once after a start, with no network.
		bob.ahead.Store(int64(121 * time.Second))
		bob.Open(offline)
		if got := bob.Texts(bob.chat); !slices.Equal(got, []string{"stays", "stays too"}) || bob.summary().Unread != 1 || bob.finds(client.Query{Words: "goes"}) != nil {
			t.Errorf("Bob has %q, and %d unread", got, bob.summary().Unread)
		}
		alice.ahead.Store(int64(121 * time.Second))
		alice.Say(alice.ID, "any commit makes it look at the clock")
		alice.sees("stays", "stays too")
	})
}

func TestUnsentMessageDoesNotDisappear(t *testing.T) {
	alice, bob := friends(t)
	alice.done(alice.SetDisappearing(t.Context(), alice.chat, 2*time.Minute))
	alice.Open(offline)
	id := alice.Say(alice.chat, "written offline")
	alice.ahead.Store(int64(121 * time.Second))
	alice.Open()
	alice.done(id, nil)
	bob.sees("written offline")
}

func TestNewMemberLearnsTheTimer(t *testing.T) {
	alice, _ := crew(t)
	alice.done(alice.SetDisappearing(t.Context(), alice.chat, time.Hour))
	carol := newSide(t, "Carol", testnet.Relay(t))
	carol.chat = alice.chat
	alice.admit(carol)
	alice.Deliver(alice.chat, "welcome")
	if carol.sees("welcome"); carol.summary().DisappearAfter != 3600 {
		t.Errorf("got %+v", carol.summary())
	}
}

func TestReadReceipts(t *testing.T) {
	alice, bob := friends(t)
	ctx := t.Context()
	for _, text := range []string{"one", "two", "three"} {
		alice.Say(alice.chat, text)
	}
	bob.sees("one", "two", "three")
	bob.Must(bob.MarkRead(ctx, bob.id("one")))
	bob.Deliver(bob.chat, "off at first")
	alice.sees("one", "two", "three", "off at first")
	bob.Must(bob.SetReadReceipts(ctx, true))
	bob.Must(bob.MarkRead(ctx, bob.id("two")))
	alice.sees("one (seen)", "two (seen)", "three", "off at first")
	bob.Must(bob.MarkRead(ctx, bob.id("off at first")))
	alice.sees("one (seen)", "two (seen)", "three (seen)", "off at first")
	bob.sees("one", "two", "three", "off at first")
}

func TestProgramsStopAnsweringEachOther(t *testing.T) {
	alice, bob := friends(t)
	answer := func(s side, to int) error {
		wait.Until(t, "the message has come", func() bool { return s.summary().Last != nil && s.summary().Last.Text == fmt.Sprint(to) })
		_, err := s.Send(t.Context(), s.chat, client.Outgoing{Text: fmt.Sprint(to + 1), ReplyTo: s.summary().Last.ID})
		return err
	}
	alice.Say(alice.chat, "0")
	for i := range 32 {
		bob.Must(answer([]side{bob, alice}[i%2], i))
	}
	wantCode(t, client.CodeNotAllowed)("", answer(bob, 32))
	bob.Open(func(o *client.Options) { o.Screen = true })
	bob.Must(answer(bob, 32))
	alice.Must(answer(alice, 33))
}

func TestMutePinArchive(t *testing.T) {
	alice, bob := friends(t)
	ctx := t.Context()
	alice.Must(alice.Organize(ctx, alice.ID, client.Organizing{Pinned: new(true)}))
	alice.Must(alice.Organize(ctx, alice.chat, client.Organizing{Muted: new(true), Archived: new(true)}))
	bob.Say(bob.chat, "one")
	alice.sees("one")
	alice.Open()
	if chats, _ := alice.Chats(ctx, 0); len(chats) != 2 || !chats[0].Self || !chats[0].Pinned || !chats[1].Muted || !chats[1].Archived || chats[1].Unread != 1 {
		t.Errorf("got %+v", chats)
	}
	alice.Must(alice.Organize(ctx, alice.ID, client.Organizing{Pinned: new(false)}))
	alice.Must(alice.Organize(ctx, alice.chat, client.Organizing{Muted: new(false)}))
	bob.Say(bob.chat, "two")
	alice.sees("one", "two")
	if chats, _ := alice.Chats(ctx, 1); len(chats) != 1 || chats[0].Self || chats[0].Archived {
		t.Errorf("got %+v", chats)
	}
	wantCode(t, client.CodeNotFound)("", alice.Organize(ctx, "nobody", client.Organizing{}))
}

func TestSearch(t *testing.T) {
	alice, bob := friends(t)
	ctx := t.Context()
	bob.Say(bob.chat, "Zanzibar café, from Bob")
	alice.sees("Zanzibar café, from Bob")
	alice.Say(alice.chat, "zanzibar, to Bob")
	alice.Open(offline)
	alice.Say(alice.ID, "a note on ZANZIBAR")
	for i := range 70 { // enough to put the first three in the index
		alice.Say(alice.ID, fmt.Sprint("filler ", i))
	}
	for _, c := range []struct {
		query client.Query
		want  []string
	}{
		{client.Query{Words: "zan"}, []string{"a note on ZANZIBAR", "zanzibar, to Bob", "Zanzibar café, from Bob"}},
		{client.Query{Words: "zan", Chat: bob.ID}, []string{"zanzibar, to Bob", "Zanzibar café, from Bob"}},
		{client.Query{Words: "zan", Chat: bob.ID, From: alice.ID}, []string{"zanzibar, to Bob"}},
		{client.Query{Words: "CAFE"}, []string{"Zanzibar café, from Bob"}},
		{client.Query{Words: " ?"}, nil},
	} {
		if got := alice.finds(c.query); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q", c.query, got)
		}
	}
	first, _ := alice.Search(ctx, client.Query{Words: "filler"})
	rest, _ := alice.Search(ctx, client.Query{Words: "filler", After: first[len(first)-1].Cursor})
	if len(first) != 50 || len(rest) != 20 || rest[0].Message.Text != "filler 19" || !slices.Equal(rest[0].Matches, []client.Span{{End: 6}}) {
		t.Errorf("the pages have %d and %d hits", len(first), len(rest))
	}
	_, err := alice.Search(ctx, client.Query{Words: strings.Repeat("x", 1025)})
	wantCode(t, client.CodeTooLong)("", err)

	alice.Stop()
	files, _ := filepath.Glob(filepath.Join(alice.Options.Dir, "*"))
	read := 0
	for _, file := range files {
		data, _ := os.ReadFile(file)
		if read += len(data); bytes.Contains(bytes.ToLower(data), []byte("zanzibar")) {
			t.Errorf("%s shows a word", file)
		}
	}
	if read == 0 {
		t.Error("no file of the profile was read")
	}
}

func TestOwnDevicesAgree(t *testing.T) {
	alice, bob := friends(t)
	ctx := t.Context()
	laptop := side{User: alice.Link("laptop"), t: t, chat: alice.chat}
	one, two := alice.Deliver(alice.chat, "one"), alice.Deliver(alice.chat, "two")
	laptop.sees("one", "two")
	laptop.done(laptop.Edit(ctx, one, "from the laptop"))
	laptop.done(laptop.Delete(ctx, two))
	alice.done(alice.React(ctx, one, "🎉", true))
	for _, s := range []side{alice, laptop, bob} {
		s.sees("from the laptop (edited) 🎉Alice")
	}
}
