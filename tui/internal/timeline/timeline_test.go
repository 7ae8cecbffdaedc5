package timeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var today = time.Date(2026, 12, 24, 0, 0, 0, 0, time.UTC)

// reader is a timeline over a chat in memory.
type reader struct {
	Timeline
	chat   []client.Message
	look   Look
	height int
}

func newReader(messages int) *reader {
	r := &reader{look: Look{Theme: theme.New(nil, theme.Unknown), Width: 40, Today: words.Now{Time: today}}, height: 10}
	for range messages {
		r.store(false)
	}
	return r
}

func (r *reader) store(unread bool) *client.Message {
	n := len(r.chat) + 1
	r.chat = append(r.chat, client.Message{
		ID: fmt.Sprint(n), Order: fmt.Sprintf("%07d", n), From: "bob", Name: "Bob", Text: fmt.Sprintf("<%d>", n), SentAt: today, Unread: unread,
	})
	return &r.chat[n-1]
}

func (r *reader) arrive(n int, watched bool) {
	for range n {
		m := r.store(true)
		r.Apply(client.Change{Type: client.MessageAdded, MessageID: m.ID, Message: m}, watched)
	}
}

func (r *reader) page(want client.Page) Page {
	at := slices.IndexFunc(r.chat, func(m client.Message) bool { return m.ID == want.Before+want.After })
	if want.After != "" {
		rest := r.chat[at+1:]
		return Page{Messages: rest[:min(len(rest), want.Limit)], Newer: len(rest) >= want.Limit}
	}
	if at < 0 {
		at = len(r.chat)
	}
	return Page{Messages: r.chat[max(at-want.Limit, 0):at], Older: at >= want.Limit}
}

// see serves every page that is wanted, and returns the lines that are not blank.
func (r *reader) see() []string {
	for {
		lines := r.Lines(r.look, r.height)
		want, ok := r.Wants()
		if !ok {
			return strings.Fields(strings.NewReplacer(" ", "", "─", "").Replace(ansi.Strip(strings.Join(lines, "\n"))))
		}
		r.Add(want, r.page(want))
	}
}

func TestScrollingShowsEveryMessageOnceAndHoldsFew(t *testing.T) {
	r := newReader(2000)
	r.see()
	for step, n := -1, 1991; step < 2; n += step {
		if got := r.see()[0]; got != fmt.Sprintf("<%d>", n) || len(r.entries) > maxHeld {
			t.Fatalf("the top line is %s with %d held, want message %d", got, len(r.entries), n)
		}
		if n == 1 {
			step = 1
		} else if n == 1991 && step == 1 {
			break
		}
		r.Scroll(step)
	}
	if !r.Following() {
		t.Error("back at the end, the view does not follow")
	}
}

func TestScrolledViewStaysPut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newReader(500)
		for r.see()[0] != "<101>" {
			r.Scroll(-10)
		}
		r.Scroll(-1)
		for range 5 {
			r.arrive(rapid.IntRange(0, 300).Draw(t, "arrivals"), true)
			r.look.Width, r.height = rapid.IntRange(30, 200).Draw(t, "width"), rapid.IntRange(1, 60).Draw(t, "height")
			if got := r.see()[0]; got != "<100>" || r.Seen() != "" {
				t.Fatalf("the top line is %s", got)
			}
		}
		r.Follow()
		if lines := r.see(); lines[len(lines)-1] != fmt.Sprintf("<%d>", len(r.chat)) {
			t.Fatalf("the end shows %v of %d", lines, len(r.chat))
		}
	})
}

func TestWhatArrivedUnseenIsNotCarriedOffTheTop(t *testing.T) {
	for _, n := range []int{30, 2 * maxHeld} {
		r := newReader(50)
		r.see()
		r.arrive(n, false)
		if got := r.see(); got[0] != fmt.Sprint(n, "new") || got[2] != "<51>" {
			t.Errorf("after %d: %v", n, got)
		}
		if first, again := r.Seen(), r.Seen(); first != "57" || again != "" {
			t.Errorf("seen up to %q, and then %q", first, again)
		}
	}
}

func TestWatchedArrivalsGetNoLine(t *testing.T) {
	r := newReader(50)
	r.see()
	r.arrive(30, true)
	if got := r.see(); got[0] != "<71>" || r.Seen() != "80" {
		t.Errorf("got %v", got)
	}
}

func TestChangeDuringAReadIsNotLost(t *testing.T) {
	r := newReader(3)
	want, _ := r.Wants()
	stale := r.page(want)
	edited := r.chat[1]
	edited.Text = "changed"
	r.Apply(client.Change{Type: client.MessageChanged, MessageID: "2", Message: &edited}, true)
	r.Apply(client.Change{Type: client.MessageDeleted, MessageID: "1"}, true)
	r.Add(want, stale)
	if got := r.see()[2:]; !slices.Equal(got, []string{"changed", "<3>"}) {
		t.Errorf("got %v", got)
	}
}

func TestSelectionStaysInView(t *testing.T) {
	r := newReader(250)
	r.chat[200].Text += strings.Repeat("\ntall", 30)
	r.see()
	check := func(n int) {
		t.Helper()
		if got := r.see(); r.Selected().ID != fmt.Sprint(n) || !slices.Contains(got, fmt.Sprintf("▌<%d>", n)) {
			t.Fatalf("want %d selected and in view, got %s in %v", n, r.Selected().ID, got)
		}
	}
	for n := 250; n > 0; n-- {
		r.Select(-1)
		check(n)
	}
	for n := 2; n <= 250; n++ {
		r.Select(1)
		check(n)
	}
	if r.Select(1); r.Selected() != nil || !r.Following() {
		t.Error("passing the newest message did not end the selection")
	}
}

func TestDaysEndAtLocalMidnight(t *testing.T) {
	r, zone := newReader(3), time.FixedZone("NZDT", 13*60*60)
	r.look.Today, r.height = words.Now{Time: today.In(zone)}, 20
	midnight := time.Date(2026, 12, 24, 0, 0, 0, 0, zone).UTC()
	// The first two are on one day in UTC, and the last two are not.
	r.chat[0].SentAt, r.chat[1].SentAt, r.chat[2].SentAt = midnight.Add(-time.Minute), midnight, today.Add(time.Minute)
	want := []string{"Wed23Dec", "Bob23:59", "<1>", "Thu24Dec", "Bob00:00", "<2>", "Bob13:01", "<3>"}
	if got := r.see(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
