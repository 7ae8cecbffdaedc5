package words

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// Error says what happened and what to do about it.
func Error(err error) string {
	if e, ok := errors.AsType[*client.Error](err); ok && e.Hint != "" {
		return Sentence(e.Message) + " " + Sentence(e.Hint)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "There was no answer in time. Check the connection, and try again."
	}
	return Sentence(err.Error())
}

// State is how a send state is shown.
type State struct {
	Mark    string // beside the message
	Word    string // in plain mode
	Meaning string
	Tone    theme.Tone
}

// States lists the send states in the order that a message passes through them.
var States = []client.State{
	client.Queued, client.Submitting, client.SubmissionUnknown, client.RelayAccepted,
	client.TargetAccepted, client.Failed, client.Canceled,
}

// StateOf returns the zero State for a message that this device did not send.
func StateOf(state client.State) State {
	switch state {
	case client.Queued:
		return State{"○ queued", "queued", "Stored here; no relay has it yet", theme.Dim}
	case client.Submitting:
		return State{"◌ sending", "sending", "On its way", theme.Dim}
	case client.SubmissionUnknown:
		return State{"? unconfirmed", "unconfirmed", "No answer yet; it is being sent again", theme.Warn}
	case client.RelayAccepted:
		return State{"✓", "at your relay", "At your relay, which will pass it on", theme.Dim}
	case client.TargetAccepted:
		return State{"✓✓", "delivered", "At their relay; not necessarily read", theme.Good}
	case client.Failed:
		return State{"✗ failed", "failed", "Given up; it can be sent again", theme.Bad}
	case client.Canceled:
		return State{"⊘ canceled", "canceled", "Withdrawn before it was sent", theme.Dim}
	}
	return State{}
}

// Why explains what a message is waiting for or why it failed, or returns "".
func Why(r client.Receipt) string {
	if r.State == client.Failed && r.MayHaveArrived {
		return Sentence(r.Reason) + " It may have arrived."
	}
	return Sentence(r.Reason)
}

// ChatName returns a chat's inert name, after the sign of its kind. A person
// cannot pass for a group or a channel by putting that sign in their name.
func ChatName(c client.Chat) string {
	name := Tagged(c.Name, c.Tag)
	switch {
	case c.Self:
		return "Notes to self"
	case c.Kind == client.Group:
		return "# " + name
	case c.Kind == client.Channel:
		return "» " + name
	case name == "":
		return client.ShortID(c.ID)
	case name[0] == '#' || []rune(name)[0] == '»' || Fold(name) == "notes to self":
		return "“" + name + "”"
	}
	return name
}

// Tagged returns an inert name. If it looks like somebody else's, the tag that
// tells them apart goes first, where a narrow pane cannot cut it off.
func Tagged(name, tag string) string {
	if tag != "" {
		name = "(" + tag + ") " + name
	}
	return inert.Line(name)
}

// Flag says in a word how a chat has been set apart, if it has.
func Flag(c client.Chat) string {
	switch {
	case c.Archived:
		return "archived"
	case c.Muted:
		return "muted"
	case c.Notify == client.NotifyMentions:
		return "mentions only"
	case c.Pinned:
		return "pinned"
	}
	return ""
}

// Sender returns the inert name of a message's author.
func Sender(name string, mine bool) string {
	switch {
	case mine:
		return "You"
	case Fold(name) == "you":
		return "“" + inert.Line(name) + "”"
	}
	return inert.Line(name)
}

// Gist returns the start of a text as one inert line.
func Gist(text string) string {
	const enough = 400 // bytes, for the widest pane
	for i := range text {
		if i >= enough {
			return inert.Line(text[:i]) + "…"
		}
	}
	return inert.Line(text)
}

// Reach says who can connect to a relay.
func Reach(r client.Reach) string {
	switch r {
	case client.ThisComputer:
		return "this computer only"
	case client.LocalNetwork:
		return "this network only"
	case client.OverTor:
		return "anywhere, through Tor"
	}
	return "the internet"
}

// Public reports whether anyone can read a chat.
func Public(c client.Chat) bool { return c.Kind == client.Channel }

// Address puts a shortened account into words.
func Address(short string) string { return "address " + strings.ReplaceAll(short, "…", " to ") }

// RelayName returns a relay's inert name.
func RelayName(r client.Relay) string {
	if r.Embedded {
		return "the relay on this computer"
	}
	if address, err := url.Parse(r.Endpoint); err == nil && r.Name == "" {
		r.Name = address.Host
	}
	return inert.Line(cmp.Or(r.Name, r.ID))
}

// Moved says that a move has ended, and what became of the chats that were to go along.
func Moved(move client.Move) string {
	text := "Your account now lives on " + RelayName(move.To) + "."
	groups := false
	for _, chat := range move.Chats {
		if chat.Refusal != "" {
			text += " Moving the " + string(chat.Kind) + " " + inert.Line(chat.Name) + " is not done: " + inert.Line(chat.Refusal) + "."
		} else if chat.Kind == client.Group {
			groups = true
		}
	}
	if groups {
		text += " Members follow by themselves, and are let in while an administrator is online."
	}
	return text
}

// Transfer says which way the history for a new device is going.
func Transfer(t client.Transfer) string {
	if t.Sending {
		return "Sending your history to the new device"
	}
	return "Receiving your history from your first device"
}
