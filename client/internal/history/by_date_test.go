package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/storage/profile"
)

func TestFirstSinceAgreesWithAScan(t *testing.T) {
	check(t, func(t *rapid.T, tx *profile.Tx) {
		seconds := rapid.SliceOfN(rapid.Int64Range(1, 20), 0, 30).Draw(t, "seconds")
		slices.Sort(seconds)
		since := rapid.Int64Range(0, 21).Draw(t, "since")
		want := slices.IndexFunc(seconds, func(s int64) bool { return s >= since })
		if want > 6 { // one sender's clock is far ahead
			seconds[rapid.IntRange(0, want-6).Draw(t, "wrong")] = 1 << 33
		}
		for i, second := range seconds {
			Append(tx, Message{ID: fmt.Sprint(i), Chat: "here", SentAt: time.Unix(second, 0)}, time.Unix(second, 0))
		}
		chat, _ := GetChat(tx, "here")
		if m, ok := FirstSince(tx, chat, time.Unix(since, 0)); ok != (want >= 0) || ok && m.ID != fmt.Sprint(want) {
			t.Fatalf("found %q, want %d", m.ID, want)
		}
	})
}
