package narrator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
)

// Status tells of the connection.
type Status struct {
	Out  *console.Console
	Env  *action.Env
	last client.Status
}

// Tell says all of the present status.
func (n *Status) Tell() {
	s := n.Env.Status
	n.Out.Say("%s%s.", words.Capital(string(s.Connection)), clauses{
		{s.Reason != "", s.Reason}, {!s.LastSync.IsZero(), "last fetched " + n.Env.Moment(s.LastSync)},
		{s.Queued > 0, fmt.Sprint(s.Queued, " queued")}, {s.Failed > 0, fmt.Sprint(s.Failed, " failed")}, {s.Fault != "", s.Fault},
		{s.Alone != "", s.Alone}, {s.Tor != "", s.Tor},
	})
	n.network(client.Status{Tor: s.Tor}, s)
	if s.Move != nil {
		n.Out.Say("%s", move(s.Move))
	}
}

// Update tells of what lasts, and not of each try to connect.
func (n *Status) Update(next client.Status) {
	last := n.last
	switch {
	case next.Connection == client.Connecting, next.Connection == client.Offline && next.Reason == "":
		next.Connection = last.Connection
	case next.Connection == last.Connection:
	case next.Connection == client.Online:
		n.Out.Say("Online.")
	case next.Removed != "":
		n.Out.Say("Offline: %s.", next.Reason)
	default:
		n.Out.Say("Offline: %s. What you write is queued.", next.Reason)
	}
	if next.Fault != last.Fault && next.Fault != "" {
		n.Out.Say("Problem: %s", words.Sentence(next.Fault))
	}
	if next.RetireTo != last.RetireTo && next.RetireTo != "" {
		n.Out.Say("Your relay is closing down, and asks you to move. /follow-relay does that.")
	}
	if line := move(next.Move); line != "" && line != move(last.Move) {
		n.Out.Say("%s", line)
	}
	if line := transfer(next.Transfer); line != transfer(last.Transfer) {
		n.Out.Say("%s", cmp.Or(line, "The transfer of history has ended."))
	}
	if next.Removed != last.Removed && next.Removed != "" {
		n.Out.Say("%s", words.Sentence(next.Removed))
	}
	n.network(last, next)
	n.last = next
}

// network says what has changed about the way to other people.
func (n *Status) network(last, next client.Status) {
	switch {
	case next.Tor != "" && (last.Tor == "" || !strings.HasSuffix(next.Tor, "%") && next.Tor != last.Tor):
		n.Out.Say("%s", words.Sentence(next.Tor))
	case next.Reach.Embedded && next.Reach.Reach.Far() && last.Reach.Progress != "" && !last.Reach.Works():
		n.Out.Say("You can now be reached from %s.", words.Reach(next.Reach.Reach))
	}
	for _, u := range next.Unreached {
		if !slices.Contains(last.Unreached, u) {
			n.Out.Say("%s %s", words.Sentence(u.Message), words.Sentence(u.Hint))
		}
	}
}

func move(m *client.Move) string {
	switch {
	case m == nil:
		return ""
	case m.Done():
		return words.Moved(*m)
	case m.Stopped:
		return "The move has stopped: " + m.Problem + ". Type /move resume or /move abandon."
	}
	return fmt.Sprintf("Moving, step %d of %d: %s%s.", m.Current+1, len(m.Steps), m.Steps[m.Current], clauses{{m.Problem != "", "held up: " + m.Problem}})
}

// transfer changes only with each quarter of the way, so that it is not told too often.
func transfer(t *client.Transfer) string {
	if t == nil {
		return ""
	}
	quarters := 4 * t.Done / max(t.Total, 1)
	return words.Transfer(*t) + clauses{
		{quarters > 0, fmt.Sprintf("%d percent of %s", 25*quarters, words.Count(t.Total, "message"))}, {t.Problem != "", "held up: " + t.Problem},
	}.String() + "."
}
