package history

import (
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/storage/profile"
)

func idsOf(all iter.Seq[Message]) (ids []string) {
	for m := range all {
		ids = append(ids, m.ID)
	}
	return ids
}

func listFaults(tx *profile.Tx, repair bool) (faults int) {
	for _, rule := range ListRules() {
		rule(tx, nil, func(mend func()) {
			faults++
			if repair {
				mend()
			}
		})
	}
	return faults
}

func TestListsAgreeWithReadingEverything(t *testing.T) {
	ids := []string{"a", "b", "c", "d", "e", "f", "g"}
	check(t, func(t *rapid.T, tx *profile.Tx) {
		draw := func(m Message) Message {
			m.ReplyTo = rapid.SampledFrom(append([]string{""}, ids...)).Draw(t, "parent")
			m.Text = rapid.SampledFrom([]string{"plain", "see https://example.org"}).Draw(t, "text")
			m.Mention, m.SentAt = rapid.Bool().Draw(t, "mention"), time.Unix(rapid.Int64Range(1, 3).Draw(t, "second"), 0)
			return m
		}
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			id := rapid.SampledFrom(ids).Draw(t, "id")
			m, stored := Get(tx, id)
			switch step := rapid.IntRange(0, 9).Draw(t, "step"); {
			case step == 0:
				resetLists(tx)
			case step == 1:
				listMore(tx, 2)
			case !stored && step < 5:
				Merge(tx, "here", "", []Exported{{Message: draw(Message{ID: id})}}, PassedOn)
			case !stored:
				Append(tx, draw(Message{ID: id, Chat: "here"}), time.Unix(0, 0))
			case step < 5:
				Delete(tx, id)
			case step == 5:
				chat, _ := GetChat(tx, "here")
				chat.move(tx, m, behind(chat.lastPlace(tx, nil)))
			default:
				Update(tx, draw(m))
			}
			for root := range slices.Values(all(tx, "here")) {
				if top, thread := Thread(tx, root); top == root.ID && len(thread) != 1+Replies(tx, root) || !slices.Contains(idsOf(slices.Values(thread)), root.ID) {
					t.Fatalf("%s counts %d replies, in the thread %v", root.ID, Replies(tx, root), idsOf(slices.Values(thread)))
				}
			}
		}
		listMore(tx, listBatch)
		var wantMentions, wantShared []string
		for _, m := range slices.Backward(all(tx, "here")) {
			if m.Mention {
				wantMentions = append(wantMentions, m.ID)
			}
			if m.Text != "plain" {
				wantShared = append(wantShared, m.ID)
			}
		}
		chat, _ := GetChat(tx, "here")
		if got := idsOf(Shared(tx, chat)); !slices.Equal(got, wantShared) {
			t.Fatalf("shared: %v, want %v", got, wantShared)
		}
		if got := idsOf(Mentions(tx)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(wantMentions))) {
			t.Fatalf("mentions: %v, want %v", got, wantMentions)
		}
		DeleteChat(tx, "here")
		if left := mentionList.Len(tx) + shared.Len(tx) + links.Len(tx) + answers.Len(tx) + tallies.Len(tx); left > 0 {
			t.Fatalf("%d records outlive their chat", left)
		}
	})
}

func TestAThreadIsWholeInAnyOrderOfArrival(t *testing.T) {
	check(t, func(t *rapid.T, tx *profile.Tx) {
		written := []Message{{ID: "0", Chat: "here"}}
		for i := range rapid.IntRange(1, 10).Draw(t, "replies") {
			written = append(written, Message{ID: fmt.Sprint(i + 1), Chat: "here", ReplyTo: fmt.Sprint(rapid.IntRange(0, i).Draw(t, "parent"))})
		}
		Append(tx, Message{ID: "stray", Chat: "there", ReplyTo: "0"}, time.Unix(0, 0))
		for _, m := range rapid.Permutation(written).Draw(t, "arrival") {
			Append(tx, m, time.Unix(0, 0))
		}
		if rapid.Bool().Draw(t, "damaged") {
			tallies.Clear(tx, nil)
			if listFaults(tx, true) == 0 {
				t.Fatal("the check missed the lost counts")
			}
			listMore(tx, listBatch)
		}
		root, _ := Get(tx, "0")
		for i, m := range rapid.Permutation(written[1:]).Draw(t, "deletion") {
			m, _ = Get(tx, m.ID)
			left := len(written) - 1 - i
			if top, thread := Thread(tx, m); top != "0" || thread[0].ID != "0" || len(thread) != left+1 || Replies(tx, root) != left {
				t.Fatalf("root %s has %d replies, in %v; want %d", top, Replies(tx, root), idsOf(slices.Values(thread)), left)
			}
			if faults := listFaults(tx, false); faults > 0 {
				t.Fatalf("%d faults", faults)
			}
			Erase(tx, "here", m.ID)
		}
		if links.Len(tx) != 1 {
			t.Fatal("links outlive their thread")
		}
	})
}

func TestLinks(t *testing.T) {
	got := Links("(see https://a.example/x), [https://b.example](https://c.example/f_(1)) and `HTTP://d.example`. https://a.example/x")
	if want := []string{"https://a.example/x", "https://b.example", "https://c.example/f_(1)", "HTTP://d.example"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
