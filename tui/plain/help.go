package plain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/action"
)

// topics are the words that /help takes, each for some sections of the table, and for actions of other sections.
var topics = []struct {
	name           string
	sections, also []string
}{
	{"chats", []string{"Getting around", "This chat"}, []string{"newest"}},
	{"messages", []string{"Writing", "With a message selected"}, []string{"attach", "outbox"}},
	{"people", []string{"People"}, []string{"accept", "alias", "verify", "remove", "block", "unblock"}},
	{"groups", []string{"Groups and channels", "This group", "This channel"}, []string{"report"}},
	{"account", []string{"Account", "Godwit"}, []string{"status"}},
}

func explanation(a *action.Action) string {
	return a.LineUsage() + ": " + cmp.Or(a.LineTitle, a.Title) + "."
}

func (s *session) help(_ context.Context, t action.Target) error {
	wanted := strings.ToLower(t.Arg)
	var names, sections, also []string
	for _, topic := range topics {
		names = append(names, topic.name)
		if topic.name == wanted {
			sections, also = topic.sections, topic.also
		}
	}
	found := s.actions(func(a *action.Action) bool {
		return wanted == "all" || slices.Contains(sections, a.Section) || slices.Contains(also, a.Name) || a.Name == strings.TrimPrefix(wanted, "/")
	})
	for _, a := range found {
		s.console.Say("%s", explanation(a))
	}
	if found == nil {
		s.console.Say("A line without a slash is sent to the open chat. Messages and requests are numbered for commands such as /reply 3.")
		s.console.Say("The commands used most: /invite, /add, /accept, /chats, /go, /next, /reply, /search and /quit.")
		s.console.Say("For more, type /help and one of: %s, or all.", strings.Join(names, ", "))
	}
	return nil
}
