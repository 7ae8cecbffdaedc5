package client

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/search"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// maxQuerySize is in bytes.
const maxQuerySize = 1024

// indexBeforeSearch is how long a search spends on an index that is behind, before it reads what that lacks.
const indexBeforeSearch = 200 * time.Millisecond

// Query says what [Client.Search] looks for.
type Query struct {
	// Words must each start a word of the message or of its files' names, in any order, letter case and
	// accenting. Scripts that omit spaces are found anywhere in a line. If it is blank, all messages of
	// Chat and From are listed; without those, there is no result.
	Words string
	// Chat and From, a chat's ID and an account's, narrow the search if they are set.
	Chat, From string
	// After is the Cursor of the last hit of the page before.
	After uint64
	// Limit is the most hits to return; 0 means 50.
	Limit int
}

// Hit is a message that was found.
type Hit struct {
	Message Message
	// ChatName is the name of its chat.
	ChatName string
	// Matches are the parts of the message's text that matched, in order.
	Matches []Span
	// FileMatches has the same for the name of each of the message's Files.
	FileMatches [][]Span
	Cursor      uint64
}

// Span is a part of a text, in bytes from Start up to End.
type Span = search.Span

// Search finds messages in all stored history, the last to be stored first. It is quick enough to
// call on each key. To show a hit in place, ask [Client.Messages] for the pages before and after it.
func (c *Client) Search(ctx context.Context, query Query) ([]Hit, error) {
	switch {
	case len(query.Words) > maxQuerySize:
		return nil, &Error{Code: CodeTooLong, Message: fmt.Sprintf("the search has %d bytes, and the limit is %d", len(query.Words), maxQuerySize), Hint: "use fewer words"}
	case query.Limit < 0:
		return nil, &Error{Code: CodeBadInput, Message: "the limit is negative"}
	}
	if err := checkText("the search", query.Words); err != nil {
		return nil, err
	}
	return call(ctx, c, searchOp, query)
}

var searchOp = define("search", func(o *owner, ctx context.Context, q Query) ([]Hit, error) {
	words := search.Parse(q.Words)
	if len(words.Prefixes()) == 0 && strings.TrimSpace(q.Words) != "" {
		return nil, nil // punctuation is not indexed
	}
	indexing, cancel := context.WithTimeout(ctx, indexBeforeSearch)
	defer cancel()
	// Commands may never run long enough for the upkeep to do this. If it fails, searching is only slower.
	if err := history.Index(indexing, o.Store); err != nil && indexing.Err() == nil {
		o.Log.Error("building the search index failed", "error", err)
	}
	return core.View(o.Store, func(tx *profile.Tx) (hits []Hit, _ error) {
		if _, ok := history.GetChat(tx, q.Chat); !ok && q.Chat != "" {
			return nil, history.ErrNoChat
		}
		filter := history.Filter{Query: words, Chat: q.Chat, From: protocol.AccountID(q.From), Before: q.After}
		history.Search(ctx, tx, filter, func(m history.Message) bool {
			chat, _ := history.GetChat(tx, m.Chat)
			if folds(tx, chat, m.From) {
				return ctx.Err() == nil
			}
			hit := Hit{Message: o.show.messageOf(tx, chat, m), ChatName: chat.Name, Matches: words.Parts(m.Text), Cursor: m.Doc}
			for _, file := range hit.Message.Files {
				hit.FileMatches = append(hit.FileMatches, words.Parts(file.Name))
			}
			hits = append(hits, hit)
			return len(hits) < cmp.Or(q.Limit, 50)
		})
		return hits, ctx.Err()
	})
})
