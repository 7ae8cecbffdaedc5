package drafts

import (
	"testing"

	"github.com/godwit-im/godwit/client/internal/history"
)

func TestMergeKeepsWhatBothTyped(t *testing.T) {
	for _, c := range []struct{ base, theirs, mine, want string }{
		{"a", "a", "ab", "ab"},
		{"a", "ab", "a", "ab"},
		{"a", "ab", "ab", "ab"},
		{"", "one", "two", "one\ntwo"},
		{"one", "one\ntwo", "one more", "one more\ntwo"},
		{"two", "one\ntwo", "two more", "one\ntwo more"},
		{"sent", "sent and more", "", " and more"},
		{"sent", "", "sent and more", " and more"},
		{"a cat", "a dog", "a bird", "a dog\nbird"},
		{"é", "è", "ê", "è\nê"},
	} {
		got := Merge(history.Draft{Text: c.base}, history.Draft{Text: c.theirs, ReplyTo: "m"}, history.Draft{Text: c.mine})
		if got.Text != c.want || got.ReplyTo != "m" {
			t.Errorf("%q: got %q", c, got)
		}
	}
}
