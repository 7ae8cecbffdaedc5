package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/storage/profile"
)

// Event is one notification, as notify_command gets it.
type Event struct {
	// Type is "message" or "request" for one of those, and "summary" for several.
	Type    string `json:"type"`
	Summary string `json:"summary"`
	// Account is the user's own, as profiles share their settings.
	Account  string `json:"account"`
	Messages int    `json:"messages"`
	Requests int    `json:"requests"`
	Mention  bool   `json:"mention"`

	// These are set if all of it is from one chat, or from one person.
	Chat     string       `json:"chat,omitzero"`
	ChatName string       `json:"chat_name,omitzero"`
	Kind     history.Kind `json:"kind,omitzero"`
	From     string       `json:"from,omitzero"`
	Name     string       `json:"name,omitzero"`

	// ID is the one message's or request's.
	ID   string `json:"id,omitzero"`
	Text string `json:"text,omitzero"`
}

// describe leaves out what has been read or answered meanwhile. Its Type is "" if that is all.
func (a *Alerts) describe(tx *profile.Tx, news []history.Change, quote bool) Event {
	e := Event{Account: string(a.Account)}
	var last, lastRequest item
	var names []string
	seen, chats, senders := map[[2]string]bool{}, map[string]bool{}, map[string]bool{}
	for _, change := range news {
		key := [2]string{change.Chat, change.Message}
		found, _ := a.look(tx, change)
		if found == nil || seen[key] {
			continue
		}
		seen[key] = true
		from := string(cmp.Or(found.request.Account, found.message.From))
		if !senders[from] {
			senders[from], e.From, e.Name = true, from, found.sender(tx)
		}
		if found.request.ID != "" {
			e.Requests, lastRequest = e.Requests+1, *found
			continue
		}
		e.Messages, e.Mention, chats[found.chat.ID], last = e.Messages+1, e.Mention || found.message.Mention, true, *found
		if name := clip(found.sender(tx), nameLength); len(names) <= mostNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(senders) > 1 {
		e.From, e.Name = "", ""
	}
	if len(chats) == 1 && e.Requests == 0 {
		e.Chat, e.ChatName, e.Kind = last.chat.ID, inert.Line(last.chat.Name), last.chat.Kind
	}
	var lines []string
	switch who := list(names); {
	case len(chats) > 1:
		lines = append(lines, fmt.Sprintf("%d new messages in %d chats, from %s", e.Messages, len(chats), who))
	case e.Messages == 1 && quote && last.message.Text != "":
		lines = append(lines, last.quoted(who))
	case e.Messages == 1:
		lines = append(lines, who+last.where()+": 1 new message")
	case e.Messages > 1:
		lines = append(lines, fmt.Sprintf("%s%s: %d new messages", who, last.where(), e.Messages))
	}
	if e.Requests > 0 {
		lines = append(lines, clip(lastRequest.sender(tx), nameLength)+" "+purpose(lastRequest.request))
	}
	if e.Requests > 1 {
		lines = append(lines, fmt.Sprintf("%d new requests in all", e.Requests))
	}
	e.Summary = strings.Join(lines, "; ")
	switch {
	case e.Messages+e.Requests > 1:
		e.Type = "summary"
	case e.Requests == 1:
		e.Type, e.ID = "request", lastRequest.request.ID
	case e.Messages == 1:
		e.Type, e.ID = "message", last.message.ID
		if quote {
			e.Text = inert.Text(last.message.Text)
		}
	}
	return e
}

// sender is named as on the screen, where a tag tells namesakes apart.
func (it item) sender(tx *profile.Tx) string {
	m, r := it.message, it.request
	name, tag := it.chat.Name, contacts.Tag(tx, cmp.Or(r.Account, m.From))
	if r.ID != "" {
		name = cmp.Or(r.Name, r.Account.Short())
	} else if it.chat.Kind != history.Direct {
		name, tag = cmp.Or(contacts.Get(tx, m.From).Alias, m.Name, contacts.NameOf(tx, m.From, "")), ""
	}
	if tag != "" {
		name = "(" + tag + ") " + name
	}
	return inert.Line(name)
}

// quoted says who wrote what, and where.
func (it item) quoted(who string) string {
	said := clip(prose.Preview(who, it.message.Text, it.message.Markdown), textLength)
	if _, acts := prose.CutAction(it.message.Text); acts && it.where() == "" {
		return said
	}
	return who + it.where() + ": " + said
}

func (it item) where() string {
	switch it.chat.Kind {
	case history.Group:
		return " in # " + clip(it.chat.Name, nameLength)
	case history.Channel:
		return " in » " + clip(it.chat.Name, nameLength)
	}
	return ""
}

func purpose(r history.Request) string {
	group := "# " + clip(r.GroupName, nameLength)
	switch r.Kind {
	case history.ContactRequest:
		return "wants to be your contact"
	case history.GroupInvitation:
		return "invites you to " + group
	case history.GroupApplication:
		return "asks to join " + group
	case groups.MoveRequest:
		return "has taken over " + group + ", and asks you to follow"
	}
	return "asks for a new key to " + group
}

// How much a summary holds: names, and characters of a name and of a text.
const mostNames, nameLength, textLength = 3, 40, 120

func list(names []string) string {
	if len(names) > mostNames {
		return strings.Join(names[:mostNames], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

// clip returns the start of a text as an inert line.
func clip(text string, runes int) string {
	short := fmt.Sprintf("%.*s", runes, text)
	if short != text {
		short += "…"
	}
	return inert.Line(short)
}
