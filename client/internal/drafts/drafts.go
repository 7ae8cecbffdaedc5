// Package drafts lets several screens write in one draft.
package drafts

import (
	"slices"
	"sync"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/wake"
)

// Merge makes the change from base to mine in theirs, which has come from base too. Whatever either
// has typed is kept; if both have typed in one place, each gets a line.
func Merge(base, theirs, mine history.Draft) history.Draft {
	if mine.ReplyTo == base.ReplyTo {
		mine.ReplyTo = theirs.ReplyTo
	}
	switch {
	case mine.Text == base.Text:
		mine.Text = theirs.Text
	case theirs.Text != base.Text && theirs.Text != mine.Text:
		text := []rune(base.Text)
		mine.Text = applyBoth(text, editOf(text, []rune(theirs.Text)), editOf(text, []rune(mine.Text)))
	}
	return mine
}

// edit puts text in the place of the runes from start up to end.
type edit struct {
	start, end int
	text       string
}

func editOf(from, to []rune) edit {
	start, end, last := 0, len(from), len(to)
	for start < min(end, last) && from[start] == to[start] {
		start++
	}
	for start < min(end, last) && from[end-1] == to[last-1] {
		end, last = end-1, last-1
	}
	return edit{start, end, string(to[start:last])}
}

func applyBoth(base []rune, a, b edit) string {
	if b.start < a.start || b.start == a.start && a.text != "" && a.text[0] == '\n' {
		a, b = b, a
	}
	var between string
	switch {
	case a.end <= b.start && a.start != b.start:
		between = string(base[a.end:b.start])
	case a.text != "" && b.text != "" && b.text[0] != '\n' && a.text[len(a.text)-1] != '\n':
		between = "\n"
	}
	return string(base[:a.start]) + a.text + between + b.text + string(base[max(a.end, b.end):])
}

// Journal remembers whose drafts have been written. Drafts change with every few keys, so they stay
// out of the change log.
type Journal struct {
	Changed wake.Signal

	mu     sync.Mutex
	count  uint64
	latest map[string]uint64 // the count at each chat's last write
}

// Note records a write.
func (j *Journal) Note(chat string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.latest == nil {
		j.latest = map[string]uint64{}
	}
	j.count++
	j.latest[chat] = j.count
	j.Changed.Fire()
}

// Since returns the chats of the writes after the first n, and how many writes there have been.
func (j *Journal) Since(n uint64) (chats []string, count uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for chat, at := range j.latest {
		if at > n {
			chats = append(chats, chat)
		}
	}
	slices.Sort(chats)
	return chats, j.count
}
