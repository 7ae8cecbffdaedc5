package timeline

import (
	"fmt"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// runGap is the pause after which the same sender is named again.
const runGap = 5 * time.Minute

// block draws a message with all that goes above it. Its first lead rows, the
// separators, are not part of the message.
func (t *Timeline) block(i int) (rows []string, lead int) {
	e, look := t.entries[i], t.view.Look
	th, width := look.Theme, look.Width-2
	var before *entry
	if i > 0 {
		before = t.entries[i-1]
	}
	newDay := before == nil && !t.older || before != nil && !words.SameDay(before.SentAt, e.SentAt.In(look.Today.Location()))
	newRun := before == nil || newDay || e.ID == t.firstNew || e.Mention || before.spoken() != e.spoken() ||
		e.spoken() && (before.From != e.From || e.SentAt.Sub(before.SentAt).Abs() > runGap)
	// Messages of several rows would run into each other.
	apart := !newRun && e.spoken() && len(t.body(before))+len(t.body(e)) > 2
	if !look.Compact && (apart || newRun && (before != nil || t.older)) {
		rows = append(rows, "")
	}
	if newDay {
		rows = append(rows, " "+rule(th.Rule, th.Dim, words.Day(e.SentAt, look.Today), width))
	}
	if e.ID == t.firstNew {
		rows = append(rows, " "+rule(th.Accent, th.Title, fmt.Sprintf("%d new", t.newCount), width))
	}
	lead = len(rows)

	add := func(line string) {
		first := len(rows) == lead
		if look.Compact && first {
			line = t.columns(e) + line
		} else {
			line = cells.Blank(t.Indent()) + line
		}
		switch {
		case e.ID == t.selected:
			line = th.Selected.Under(th.Accent.Render("▌") + cells.Fit(line, width+1))
		case e.Mention && look.Compact && first:
			line = th.Mention.Render("@") + line
		case e.Mention:
			line = th.Warn.Render("┃") + line
		default:
			line = " " + line
		}
		rows = append(rows, line)
	}
	if newRun && e.spoken() && !look.Compact {
		add(heading(e, look, width))
	}
	for _, line := range t.body(e) {
		add(line)
	}
	// While several messages wait they share a reason, so only the last gives it.
	if e.State == client.Queued && e.Reason != "" && i == len(t.entries)-1 {
		for _, line := range cells.Wrap(inert.Line(words.Why(e.Receipt)), width-t.Indent()) {
			add(th.Dim.Render(line))
		}
	}
	return rows, lead
}

// heading is the row above a run of messages in the roomy layout.
func heading(e *entry, look Look, width int) string {
	after := "  " + look.Theme.Dim.Render(words.Clock(e.SentAt, look.Today))
	if e.Mention {
		after += "  " + look.Theme.Mention.Render(" @ you ")
	}
	return cells.Clip(look.nameStyle(e).Render(cells.Clip(words.Sender(e.Name, e.Mine), width-cells.Width(after)))+after, width)
}

func (l Look) nameStyle(e *entry) theme.Style {
	switch {
	case e.Mine:
		return l.Theme.Title
	case l.Names == nil:
		return l.Theme.Strong
	}
	return l.Names.Of(e.From)
}

// spoken reports whether an entry stands under its sender's name.
func (e *entry) spoken() bool { return e.Notice == "" && !e.Blocked && !e.IsAction() }

func (t *Timeline) body(e *entry) []string {
	if e.body == nil {
		e.body = body(e, t.view.Look, t.view.Width-2-t.Indent())
	}
	return e.body
}

// body draws what a message says, and its send state.
func body(e *entry, look Look, width int) (rows []string) {
	m, th := &e.Message, look.Theme
	if m.Notice != "" {
		return notice(m, look, width)
	}
	if m.Blocked {
		return []string{th.Dim.Render(cells.Clip("· Blocked message from "+words.Sender(m.Name, false), width))}
	}
	if m.Quote != nil {
		quote := words.Sender(m.Quote.Name, m.Quote.Mine) + ": " + words.Gist(m.Quote.Text)
		rows = append(rows, th.Rule.Render("┃ ")+th.Dim.Render(cells.Clip(quote, width-2)))
	} else if m.ReplyTo != "" {
		rows = append(rows, th.Rule.Render("┃ ")+th.Dim.Render(cells.Clip("a message that is not here", width-2)))
	}

	// Leaving room for the usual marks keeps the text still while the state changes.
	state, room := words.StateOf(m.State), width
	if state.Mark != "" {
		room -= 3
		if width >= 48 {
			room = width - 10
		}
	}
	quoted := len(rows)
	rows = append(rows, said(e, look, room)...)
	for i := quoted; m.Mention && look.Calls != nil && i < len(rows); i++ {
		rows[i] = look.Calls.mark(rows[i], th.Mention)
	}
	rows = append(rows, fileRows(e, th, room, width)...)

	if m.Seen {
		state = words.State{Mark: "✓✓ seen", Tone: theme.Good}
	}
	mark := th.In(state.Tone).Render(state.Mark)
	if m.Edited {
		mark = strings.TrimSpace(th.Dim.Render("edited") + " " + mark)
	}
	if m.Replies > 0 {
		mark = strings.TrimSpace(th.Accent.Render("↳ "+words.Replies(m.Replies)) + " " + mark)
	}
	if m.Pinned {
		mark = strings.TrimSpace(th.Accent.Render("pinned") + " " + mark)
	}
	if last := len(rows) - 1; cells.Width(rows[last])+cells.Width(mark) < width {
		rows[last] = cells.Spread(rows[last], mark, width)
	} else if mark != "" {
		rows = append(rows, cells.Spread("", mark, width))
	}
	if m.PassedOnBy != "" {
		rows = append(rows, th.Dim.Render(cells.Clip("passed on by "+inert.Line(m.PassedOnByName), width)))
	}
	if len(m.Reactions) > 0 {
		rows = append(rows, cells.Clip(reactions(m.Reactions, th), width))
	}
	if m.State == client.Failed {
		for _, line := range cells.Wrap(inert.Line(words.Why(m.Receipt))+" Select it with ↑ to retry.", width) {
			rows = append(rows, th.Bad.Render(line))
		}
	}
	return rows
}

// reactions puts the user's own in brackets.
func reactions(all []client.Reaction, th *theme.Theme) (row string) {
	for _, r := range all {
		text := fmt.Sprintf("%s %d", inert.Line(r.Emoji), len(r.Names))
		if r.Mine {
			row += th.Accent.Render("["+text+"]") + " "
		} else {
			row += " " + th.Dim.Render(text) + "  "
		}
	}
	return strings.TrimRight(row, " ")
}

func notice(m *client.Message, look Look, width int) (rows []string) {
	text, sign, style := inert.Line(m.Text), "· ", look.Theme.Dim
	if m.Notice != client.NoticeEvent {
		sign, style = "! ", look.Theme.Warn
	}
	if m.Notice == client.NoticeReconnect {
		text = words.Sentence(text) + " Select this line with ↑ to answer."
	}
	for _, line := range cells.Wrap(text, width-2) {
		rows, sign = append(rows, style.Render(sign+line)), "  "
	}
	return rows
}
