package narrator

import (
	"strconv"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// clauses prints as those whose conditions hold, each after a comma.
type clauses []struct {
	holds bool
	text  string
}

func (list clauses) String() (text string) {
	for _, clause := range list {
		if clause.holds {
			text += ", " + clause.text
		}
	}
	return text
}

// tagged adds what tells a person from another of the same name.
func tagged(name, tag string) string {
	if tag == "" {
		return name
	}
	return name + " (" + words.Address(tag) + ")"
}

// ChatName names a chat with its kind.
func ChatName(c client.Chat) string {
	switch {
	case c.Self:
		return "your notes"
	case c.Kind == client.Group:
		return "group " + c.Name
	case c.Kind == client.Channel:
		return "public channel " + c.Name
	}
	return "chat with " + tagged(c.Name, c.Tag)
}

// Chat names a chat with all that sets it apart.
func Chat(c client.Chat) string {
	return ChatName(c) + clauses{
		{c.IsTeam, "a team"}, {c.Team != "", "a room of a team"},
		{c.Unread > 0, strconv.Itoa(c.Unread) + " unread"}, {c.Mentioned, "mentions you"}, {c.Verified, "verified"},
		{c.Pinned, "pinned"}, {c.Muted, "muted"}, {c.Notify == client.NotifyMentions, "mentions only"},
		{c.Archived, "archived"}, {c.Draft.Text != "", "has a draft"},
		{c.DisappearAfter > 0, "messages disappear after " + words.Span(time.Duration(c.DisappearAfter)*time.Second)},
	}.String()
}

// Request says what an incoming request asks for.
func Request(r client.Request) string {
	text := tagged(r.Name, client.ShortID(r.Account)) + " " + people.Purpose(r, "group "+r.GroupName) + "."
	if r.Kind == client.ContactRequest && r.Group == "" {
		text = tagged(r.Name, client.ShortID(r.Account)) + " asks to be your contact."
	}
	if r.Kind == client.GroupMoveRequest {
		return text + " " + people.AboutFollowing(r)
	}
	if r.Note != "" {
		text += " Note: " + r.Note
	}
	return text
}

func state(r client.Receipt) string {
	text := words.StateOf(r.State).Word
	if r.State == client.Failed && r.MayHaveArrived {
		text += ", but may have arrived"
	}
	if r.Reason != "" {
		text += " (" + r.Reason + ")"
	}
	return text
}

func reactions(list []client.Reaction) string {
	var parts []string
	for _, r := range list {
		parts = append(parts, r.Emoji+" from "+strings.Join(r.Names, " and "))
	}
	return strings.Join(parts, ", ")
}
