//go:build unix

package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"

	"github.com/godwit-im/godwit/client"
)

func TestConversation(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob := others[0]
	alice.sit().open("Bob")
	bob.send(alice.id, "a\x1b[2Jb\x1b]0;x\x07c")
	alice.See("a�[2Jb�]0;x�c")
	alice.do(up+"r", "Replying to Bob")
	alice.do("日本語 ok", "ok")
	alice.Until("the cursor after the text", func() (ok bool) {
		alice.Look(func(e *vt.Emulator) {
			at := e.CursorPosition()
			ok = e.CellAt(at.X-1, at.Y).Content == "k" && !e.CursorHidden()
		})
		return ok
	})
	alice.do("\r", "┃ Bob: a�", "✓✓")
	alice.do("//quit\r", "You: /quit")
	bob.awaitSaid(alice.id, "a\x1b[2Jb\x1b]0;x\x07c", "日本語 ok", "/quit")
	alice.do(up+"i", "Message details", "At their relay")
	alice.back("Message details")
	alice.do("c", "Copied")
	alice.Until("the clipboard being set", func() bool { return strings.Contains(alice.Output(), "\x1b]52;c;L3F1aXQ=") })
}

func TestPasting(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	alice.sit().open("Bob")
	var want []string
	for _, keys := range []string{paste("one\r\ntwo\n\t/quit\n"), "one\r\ntwo\n\t/quit\n"} {
		alice.do(keys, "││     /quit")
		if got := alice.said(others[0].id); !slices.Equal(got, want) {
			t.Fatalf("a paste sent something: %q", got)
		}
		alice.do("\r", "││ Message Bob")
		want = append(want, "one\ntwo\n\t/quit")
		alice.awaitSaid(others[0].id, want...)
	}

	var lines strings.Builder
	for i := range 500 {
		fmt.Fprintf(&lines, "pasted line %d\n", i+1)
	}
	alice.do(paste(lines.String()), "pasted line 500")
	alice.do(paste(strings.Repeat("x", 300<<10)), "would make 307 KiB", "draft is kept")
	alice.do("end\r", "││ Message Bob")
	others[0].awaitSaid(alice.id, append(want, lines.String()+"end")...)
}

func TestReadOnlyWhenSeenWithFocus(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	alice.sit().open("Bob")
	alice.do(blur+"x", "││ x")
	others[0].send(alice.id, "anyone there?")
	alice.See("1 new")
	alice.do("y", "││ xy")
	if alice.unread() != 1 || alice.Title() != "(1) Godwit" {
		t.Fatalf("without focus: %d unread, and the title is %q", alice.unread(), alice.Title())
	}
	alice.Type(focus)
	alice.Until("the title without a count", func() bool { return alice.Title() == "Godwit" })
	if alice.restart(); alice.unread() != 0 {
		t.Errorf("%d unread after a restart", alice.unread())
	}
}

func TestPlaceIsKeptWhileScrolledUp(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	bob := others[0]
	for i := range 250 {
		bob.send(alice.id, fmt.Sprintf("<%d>", i+1))
	}
	alice.await(func() bool { return alice.unread() == 250 })
	alice.sit().See("250 new", "<1>", "new below")
	alice.do(end, "│ <250>")
	alice.await(func() bool { return alice.unread() == 0 })
	alice.do(strings.Repeat(pageUp, 3), "<160>")
	alice.do(strings.Repeat(pageUp, 2), "<110>")
	bob.send(alice.id, "one", "two", "three")
	alice.See("3 new below", "<110>")
	alice.open("Notes")
	alice.open("Bob")
	alice.See("3 new below", "<110>")
	alice.do(end, "│ three")
	alice.await(func() bool { return alice.unread() == 0 })
}

func TestDraftsBelongToTheirChats(t *testing.T) {
	_, alice, others := friends(t, "Ann", "Bob", "Cat")
	ann, bob, cat := others[0], others[1], others[2]
	ann.send(alice.id, "lunch?")
	alice.sit().open("Ann")
	alice.See("│ lunch?")
	alice.do(up+"r"+"half a thought", "Replying to Ann", "││ half a thought")
	alice.open("Bob")
	alice.do("for ", "Draft: half a thought")
	cat.send(alice.id, "reorder")
	alice.See("reorder")
	alice.do("Bob\r", "You: for Bob")
	bob.awaitSaid(alice.id, "for Bob")
	alice.do("unsaved", "││ unsaved")

	alice.restart()
	alice.open("Bob")
	alice.See("││ unsaved")
	alice.open("Ann")
	alice.See("Replying to Ann: lunch?", "││ half a thought")
}

func TestOfflineOutbox(t *testing.T) {
	home, alice, others := friends(t, "Bob")
	alice.sit().open("Bob")
	alice.See("online")
	home.Stop()
	alice.See("offline")
	for i, text := range []string{"first", "second", "third"} {
		alice.do(text+"\r", fmt.Sprint(i+1, " queued"))
	}
	alice.do("/outbox\r", "To Bob", "x cancel")
	alice.do("x", "2 queued", "Canceled.")
	alice.back("Outbox")
	alice.See("⊘ canceled")
	alice.do(up+up+up, "t retry")
	alice.do("t", "3 queued")
	home.Start()
	alice.See("online")
	others[0].check(others[0].c.Reconnect(t.Context()))
	others[0].awaitSaid(alice.id, "second", "third", "first")

	home.Stop()
	alice.See("offline")
	alice.do("late\r", "1 queued")
	alice.do("\x03", "1 message still queued")
}

func TestRequestsWaitTheirTurn(t *testing.T) {
	home, alice, _ := friends(t)
	alice.sit().do("my draft", "││ my draft")
	newUser(t, "Spam", home).ask(alice, "buy now")
	newUser(t, "Dull", home).ask(alice, "")
	carol := newUser(t, "Carol", home)
	carol.ask(alice, "we met on Friday")
	alice.See("3 requests are waiting")
	alice.do(" goes on", "││ my draft goes on")

	alice.do(ctrlR, "buy now", "we met on Friday", client.ShortID(carol.id))
	for _, name := range []string{"Spam", "Dull"} {
		alice.pick(name)
		alice.Type(map[string]string{"Spam": "b", "Dull": "d"}[name])
		alice.Gone(name)
		alice.See("a accept")
	}
	alice.See("Carol wants")
	alice.do("a", "Message Carol", "Draft: my draft goes on")

	alice.do("/alias Caz\r", "Message Caz")
	alice.do("/verify\r", "they match")
	alice.do("y", "✔ verified")
	alice.do("/contacts\r", "Blocked", "Spam")
	alice.do(down+"u", "Unblocked.")
	alice.Gone("Spam")
	alice.do("x", "Remove Caz?")
	alice.do("y", "No contacts yet")
}

func TestIdleScreenWritesNothing(t *testing.T) {
	_, alice, _ := friends(t, "Bob")
	alice.sit().See("online")
	// Anything that blinks or ticks would never leave so long a gap.
	last, since := "", time.Now()
	alice.Until("three quiet seconds", func() bool {
		if output := alice.Output(); output != last {
			last, since = output, time.Now()
		}
		return time.Since(since) > 3*time.Second
	})
}
