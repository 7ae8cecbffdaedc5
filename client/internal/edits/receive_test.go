package edits

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	me, bob, eve = person(1), person(2), person(3)
	noon         = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	self         = &account.Self{Secrets: account.Secrets{Account: me}, Now: func() time.Time { return noon }}
)

func person(n byte) protocol.AccountID { return protocol.OpenNetwork.Account([20]byte{n}) }

// scratch returns a function that runs fn on a profile with two chats, and then undoes it.
func scratch(t *testing.T) func(fn func(*profile.Tx)) {
	undo := errors.New("undo")
	store := testprofile.Open(t, func(tx *profile.Tx) {
		history.PutChat(tx, "crew", history.Group, history.Look{Name: "crew"}, noon)
		history.PutChat(tx, string(eve), history.Direct, history.Look{Name: "Eve"}, noon)
	})
	return func(fn func(*profile.Tx)) {
		if err := store.Update(func(tx *profile.Tx) error { fn(tx); return undo }); !errors.Is(err, undo) {
			t.Fatal(err)
		}
	}
}

func say[T any](tx *profile.Tx, chat string, from protocol.AccountID, typ string, object T) error {
	return Receive(tx, self, From{Chat: chat, Account: from, Mentioned: namesAli}, protocol.MustEncode(object).With("$type", protocol.MustEncode(typ)))
}

func plain(text string) protocol.Body {
	return protocol.Body{ContentType: protocol.PlainText, Text: text}
}

var (
	bobs   = target{From: bob, LocalID: "b1"}
	bobsID = history.DeriveID("crew", string(bob), "b1")
)

func bobSpeaks(tx *profile.Tx) error {
	history.Insert(tx, history.Message{ID: bobsID, Chat: "crew", From: bob, Text: "first", Unread: true}, 5, noon)
	return nil
}

func TestAnyOrderGivesOneResult(t *testing.T) {
	try, random := scratch(t), rand.New(rand.NewPCG(1, 2))
	steps := []func(*profile.Tx) error{
		bobSpeaks,
		func(tx *profile.Tx) error { return say(tx, "crew", bob, typeEdit, edit{bobs, 1, plain("second"), nil}) },
		func(tx *profile.Tx) error { return say(tx, "crew", bob, typeEdit, edit{bobs, 2, plain("a tie"), nil}) },
		func(tx *profile.Tx) error {
			return say(tx, "crew", bob, typeEdit, edit{bobs, 2, plain("last, @ali"), nil})
		},
		func(tx *profile.Tx) error {
			return say(tx, "crew", eve, typeReaction, reaction{bobs, 1, []string{"👍"}})
		},
		func(tx *profile.Tx) error { return say(tx, "crew", eve, typeReaction, reaction{bobs, 2, nil}) },
		func(tx *profile.Tx) error {
			return say(tx, "crew", bob, typeReaction, reaction{bobs, 1, []string{"🎉"}})
		},
	}
	deletion := func(tx *profile.Tx) error { return say(tx, "crew", bob, typeDelete, about{bobs}) }
	for round := range 100 {
		order, deleted := slices.Concat(steps, steps[1:]), round%2 == 1
		if deleted {
			order = append(order, deletion)
		}
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		try(func(tx *profile.Tx) {
			for _, step := range order {
				if err := step(tx); err != nil {
					t.Fatal(err)
				}
			}
			m, stored := history.Get(tx, bobsID)
			chat, _ := history.GetChat(tx, "crew")
			var emoji []string
			for _, r := range m.Reactions {
				emoji = append(emoji, r.Emoji...)
			}
			got, want := fmt.Sprint(stored, m.Text, m.Edited, emoji, chat.Unread, chat.Mentions), fmt.Sprint(true, "last, @ali", true, []string{"🎉"}, 1, 1)
			if deleted {
				want = fmt.Sprint(false, "", false, []string{}, 0, 0)
			}
			if got != want {
				t.Fatalf("round %d: got %s, want %s", round, got, want)
			}
		})
	}
}

func TestOthersCannotChangeAMessage(t *testing.T) {
	scratch(t)(func(tx *profile.Tx) {
		_ = bobSpeaks(tx)
		mine := history.Message{ID: "m1", Chat: "crew", From: me, Mine: true, Text: "mine", State: "target_accepted"}
		history.Insert(tx, mine, 6, noon)
		before := history.Cursor(tx)
		for _, chat := range []string{"crew", string(eve)} {
			for _, victim := range []target{bobs, {From: me, LocalID: "m1"}, {From: eve, LocalID: "b1"}, {From: eve, LocalID: bobsID}, {From: eve, Sequence: 5}} {
				_ = say(tx, chat, eve, typeEdit, edit{victim, 9, plain("forged"), nil})
				_ = say(tx, chat, eve, typeDelete, about{victim})
				_ = say(tx, chat, eve, typeRead, about{victim})
			}
		}
		_ = say(tx, string(eve), eve, typeReaction, reaction{target{From: me, LocalID: "m1"}, 1, []string{"👍"}})
		if changes, _ := history.Changes(tx, before, 10); len(changes) > 0 {
			t.Errorf("these changed: %+v", changes)
		}
		if err := say(tx, "crew", bob, typeDelete, about{target{From: bob, Sequence: 5}}); err != nil || history.Has(tx, bobsID) {
			t.Errorf("its author could not delete it by its sequence: %v", err)
		}
	})
}

func TestMalformedObjectsAreRejected(t *testing.T) {
	scratch(t)(func(tx *profile.Tx) {
		_ = bobSpeaks(tx)
		for _, emoji := range [][]string{{""}, {" "}, {"\x1b"}, {"\u202e"}, {"ab"}, {"👍", "👍"}, {"e" + strings.Repeat("\u0301", 40)}, strings.Split("abcdefghi", "")} {
			if say(tx, "crew", eve, typeReaction, reaction{bobs, 1, emoji}) == nil {
				t.Errorf("the reaction %q was taken", emoji)
			}
		}
		if err := say(tx, "crew", eve, typeReaction, reaction{bobs, 1, []string{"👨‍👩‍👧‍👦", "🇳🇿", "❤️", "1️⃣", "👍🏽"}}); err != nil {
			t.Error(err)
		}
		if say(tx, "crew", bob, typeEdit, edit{bobs, 1, plain(" "), nil}) == nil || say(tx, "crew", bob, typeDelete, about{target{From: bob}}) == nil {
			t.Error("a blank edit or an empty target was taken")
		}
	})
}

func TestTimerTakesTheLatestSoundValue(t *testing.T) {
	scratch(t)(func(tx *profile.Tx) {
		now := noon.UnixMilli()
		for _, c := range []struct {
			set  timer
			want int64
		}{
			{timer{60, now}, 60}, {timer{30, now - 1}, 60}, {timer{30, now}, 60}, {timer{90, now}, 90},
			{timer{1, now + 1}, 90}, {timer{-5, now + 1}, 90}, {timer{protocol.MaxInteger, now + 1}, 90},
			{timer{60, protocol.MaxInteger}, 90}, {timer{0, now + 1}, 0},
		} {
			_ = say(tx, "crew", eve, typeTimer, c.set)
			if chat, _ := history.GetChat(tx, "crew"); chat.Timer.Seconds != c.want {
				t.Errorf("after %+v the timer is %d, want %d", c.set, chat.Timer.Seconds, c.want)
			}
		}
	})
}

func namesAli(text string, _ protocol.AccountID, _ mention.Resolved) bool {
	return strings.Contains(text, "@ali")
}
