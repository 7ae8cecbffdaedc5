package plain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/action"
)

// topics are the words that /help takes, each for some sections of the table.
var topics = []struct {
	name     string
	sections []string
}{
	{"chats", []string{"Getting around", "This chat"}},
	{"messages", []string{"Writing", "With a message selected"}},
	{"people", []string{"People"}},
	{"groups", []string{"Groups and channels", "This group", "This channel"}},
	{"account", []string{"Account", "Godwit"}},
}

func explanation(a *action.Action) string {
	return a.LineUsage() + ": " + cmp.Or(a.LineTitle, a.Title) + "."
}

func (s *session) help(_ context.Context, t action.Target) error {
	wanted := strings.ToLower(t.Arg)
	var names, sections []string
	for _, topic := range topics {
		names = append(names, topic.name)
		if topic.name == wanted {
			sections = topic.sections
		}
	}
	found := s.actions(func(a *action.Action) bool {
		return wanted == "all" || slices.Contains(sections, a.Section) || a.Name == strings.TrimPrefix(wanted, "/")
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
