package timeline

import (
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client"
)

// quoteRunes is more of an answered message than a row can show.
const quoteRunes = 200

// requote brings the replies to a message in step with a change to it, wherever that message lies.
func (t *Timeline) requote(change client.Change) {
	var quote *client.Quote
	if m := change.Message; m != nil {
		quote = &client.Quote{Name: m.Name, Text: fmt.Sprintf("%.*s", quoteRunes, m.Preview()), Mine: m.Mine}
		if m.Blocked {
			quote.Text = "(blocked)"
		}
	}
	for _, e := range t.entries {
		if e.ReplyTo != "" && e.ReplyTo == change.MessageID {
			e.Quote, e.body = quote, nil
		}
	}
}

// TakeStalePictures removes and returns the pictures of files that a change takes away.
func (t *Timeline) TakeStalePictures(change client.Change) (stale [][]string) {
	i := t.index(change.MessageID)
	if i < 0 {
		return nil
	}
	e := t.entries[i]
	if m := change.Message; m != nil && slices.EqualFunc(m.Files, e.Files, func(a, b client.File) bool { return a.Hash == b.Hash }) {
		return nil
	}
	for _, rows := range e.pictures {
		stale = append(stale, rows)
	}
	e.pictures, e.body, t.view.fresh = nil, nil, false
	return stale
}
