package rooms

import (
	"math"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/duration"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var postings = map[client.Posting]string{
	client.PostingAll:    "Everyone",
	client.PostingAdmins: "Only administrators; the others can react",
}

func postingChoice(g client.GroupInfo, update func(client.GroupUpdate) action.Step) action.Choice {
	return action.Choice{Key: "p", Label: "posting", Do: func() action.Step {
		return &action.Page{
			Title: "Who may post?", Width: 54,
			Rows: action.Rows([]client.Posting{client.PostingAll, client.PostingAdmins}, func(p client.Posting) action.Row {
				return action.Option(postings[p], p == g.Posting, func() action.Step { return update(client.GroupUpdate{Posting: &p}) }, string(p))
			}),
		}
	}}
}

func historyText(seconds int64) string {
	if seconds == 0 {
		return "Read only what is written after they join"
	}
	return "Are given the last " + words.Span(time.Duration(seconds)*time.Second) + " of messages"
}

func historyChoice(update func(client.GroupUpdate) action.Step) action.Choice {
	return action.Choice{Key: "h", Label: "history", Do: func() action.Step {
		const ask = `How far back newcomers can read, such as 30d, or "off". What is written while it is off is never passed on.`
		return action.Prompt("History for newcomers", ask, action.Field{}, func(typed string) action.Step {
			span, err := duration.Parse(typed)
			if err != nil && !strings.EqualFold(strings.TrimSpace(typed), "off") {
				return action.Refuse(err.Error(), `or type "off"`)
			}
			return update(client.GroupUpdate{History: new(int64(math.Ceil(span.Seconds())))})
		})
	}}
}
