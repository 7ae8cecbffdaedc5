// Package narrator puts messages, chats and the connection into plain sentences.
package narrator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
)

const (
	// remembered is how many messages keep their numbers.
	remembered = 5000
	// settleAfter is how long a message has to get delivered before the states on the way are told.
	settleAfter = time.Second
)

// Messages reads messages out, and gives each a number for commands to name it by. No number is used twice.
type Messages struct {
	// Settled fires when it is time for [Messages.TellStates].
	Settled <-chan time.Time

	out      *console.Console
	env      *action.Env
	last     int
	byID     map[string]int
	byNumber map[int]client.Message // as last told
	// unsettled holds the user's messages whose state has changed and has not been told yet.
	unsettled map[string]client.Receipt
}

// NewMessages returns a narrator that has told nothing yet.
func NewMessages(out *console.Console, env *action.Env) *Messages {
	return &Messages{out: out, env: env, byID: map[string]int{}, byNumber: map[int]client.Message{}, unsettled: map[string]client.Receipt{}}
}

// Number returns a message's number, or 0 if it has none.
func (n *Messages) Number(id string) int { return n.byID[id] }

// ID returns the ID of the message with a number, or "".
func (n *Messages) ID(number int) string { return n.byNumber[number].ID }

// Note records a message as the user now knows it, and returns its number.
func (n *Messages) Note(m client.Message) int {
	if n.byID[m.ID] == 0 {
		n.last++
		n.byID[m.ID] = n.last
		delete(n.byID, n.byNumber[n.last-remembered].ID)
		delete(n.byNumber, n.last-remembered)
	}
	n.byNumber[n.byID[m.ID]] = m
	return n.byID[m.ID]
}

// Tell reads out a message. where names its chat, if that is not the open one. Its further lines are
// indented, so that none can pass for a line of Godwit's or of somebody else's.
func (n *Messages) Tell(m client.Message, where string) {
	number, sender, sent := n.Note(m), words.Sender(m.Name, m.Mine), n.env.Moment(m.SentAt)
	if where != "" {
		where = ", in " + where
	}
	if m.Notice != "" {
		n.out.Say("%d. Notice%s, %s: %s", number, where, sent, m.Text)
		if m.Can.Has(client.CanAccept) {
			n.out.Say("/accept in that chat answers it.")
		}
		return
	}
	if m.Blocked {
		n.out.Say("%d. %s%s, %s: blocked message.", number, sender, where, sent)
		return
	}
	quote := cmp.Or(m.Quote, &client.Quote{})
	author, text, forwarded := prose.CutForward(m.Text)
	deed, acts := prose.CutAction(m.Text)
	if acts {
		text = m.Name + " " + deed
	}
	about := clauses{
		{acts, "action"},
		{forwarded, "forwarded from " + author},
		{m.Quote != nil, fmt.Sprintf("replying to %s, %q", words.Sender(quote.Name, quote.Mine), fmt.Sprintf("%.40s", inert.Line(quote.Text)))},
		{m.Mention, "mentions you"},
		{m.PassedOnBy != "", "passed on by " + m.PassedOnByName},
		{m.Edited, "edited"},
		{m.Pinned, "pinned"},
		{m.Replies > 0, words.Replies(m.Replies)},
		{m.State != "" && !m.Seen, state(m.Receipt)},
		{m.Seen, "read"},
		{!m.ExpiresAt.IsZero(), "disappearing"},
		{m.Waiting, "waiting for its key"},
	}
	lines := strings.Split(prose.NameLinks(inert.Text(text), n.env.Clock()), "\n")
	n.out.Say("%d. %s%s, %s%s: %s", number, sender, where, sent, about, lines[0])
	for _, line := range lines[1:] {
		n.out.Say("    %s", line)
	}
	for _, file := range m.Files {
		n.out.Say("Message %d has a file of %s, which /save %d saves: %s", number, words.Size(file.Size), number, file.Name)
	}
	if len(m.Reactions) > 0 {
		n.out.Say("Reactions to message %d: %s.", number, reactions(m.Reactions))
	}
}

// Sent numbers a message that the user has written, so that its state gets told.
func (n *Messages) Sent(m client.Message) {
	n.Note(m)
	n.stateChanged(m)
}

// Update tells what is new about a message that has a number, and reports whether it has one.
func (n *Messages) Update(change client.Change) bool {
	number := n.byID[change.MessageID]
	switch {
	case number == 0:
		return false
	case change.Type == client.MessageDeleted:
		n.out.Say("Message %d is deleted.", number)
		delete(n.unsettled, change.MessageID)
		return true
	case change.Message == nil:
		return true
	}
	old, m := n.byNumber[number], *change.Message
	n.Note(m)
	switch now := reactions(m.Reactions); {
	case m.Blocked:
	case m.Text != old.Text || m.Waiting != old.Waiting:
		n.Tell(m, "")
	case now != reactions(old.Reactions):
		n.out.Say("Reactions to message %d: %s.", number, cmp.Or(now, "none"))
	case m.Seen && !old.Seen:
		n.out.Say("Message %d: read.", number)
	}
	if m.Receipt != old.Receipt {
		n.stateChanged(m)
	}
	return true
}

// stateChanged tells a final state at once, and any other only if it lasts.
func (n *Messages) stateChanged(m client.Message) {
	if m.State == client.TargetAccepted || m.State == client.Failed || m.State == client.Canceled {
		delete(n.unsettled, m.ID)
		n.out.Say("Message %d: %s.", n.byID[m.ID], state(m.Receipt))
		return
	}
	n.unsettled[m.ID] = m.Receipt
	if n.Settled == nil {
		n.Settled = time.After(settleAfter)
	}
}

// TellStates tells the states that have lasted.
func (n *Messages) TellStates() {
	for _, id := range slices.SortedFunc(maps.Keys(n.unsettled), func(a, b string) int { return n.byID[a] - n.byID[b] }) {
		n.out.Say("Message %d: %s.", n.byID[id], state(n.unsettled[id]))
	}
	clear(n.unsettled)
	n.Settled = nil
}
