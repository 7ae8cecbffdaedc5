package tui

import (
	"fmt"
	"math"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// statusLine is the state on the left and the keys that matter now on the right.
// The state has first call on the room, then the first hint, then the reason.
func (m *model) statusLine() string {
	state, reason := m.state()
	all := m.keyHints()
	if m.selected() != nil && m.top() == nil { // these keys are shown nowhere else
		state, _, _ = strings.Cut(state, m.theme.Dim.Render(" · "))
		reason = ""
	}
	room := m.width - cells.Width(state) - 4
	right := hints(room-cells.Width(reason), all...)
	if right == "" && len(all) > 0 {
		right = hints(room, all[0])
	}
	if room-cells.Width(right) < min(cells.Width(reason), 16) { // Settings has it in full
		reason = ""
	}
	return cells.Spread(" "+state+m.theme.Dim.Render(reason), right, m.width-1)
}

func (m *model) state() (state, reason string) {
	th, s := m.theme, m.status
	var parts []string
	switch s.Connection {
	case client.Online:
		if s.Alone != "" {
			parts = append(parts, th.Warn.Render("○ "+s.Alone))
			break
		}
		parts = append(parts, th.Good.Render("●")+th.Dim.Render(" online"))
	case client.Connecting:
		parts = append(parts, th.Dim.Render("◌ connecting"))
	default:
		text := "○ offline"
		if wait := s.RetryAt.Sub(m.now()); wait > 0 && m.width >= 60 {
			text += fmt.Sprintf(", retrying in %.0f s", math.Ceil(wait.Seconds()))
		}
		parts = append(parts, th.Warn.Render(text))
	}
	parts = append(parts, m.networkState()...)
	if s.Queued > 0 {
		parts = append(parts, th.Dim.Render(fmt.Sprintf("%d queued", s.Queued)))
	}
	if s.Failed > 0 {
		parts = append(parts, th.Bad.Render(fmt.Sprintf("✗ %d failed: %s", s.Failed, m.shortcut("outbox"))))
	}
	if move := s.Move; move != nil && move.Stopped {
		parts = append(parts, th.Bad.Render("move stopped"))
	} else if moving(m) {
		parts = append(parts, th.Accent.Render(fmt.Sprintf("moving, step %d of %d", move.Current+1, len(move.Steps))))
	}
	if m.listWidth() == 0 && m.unreadElsewhere() > 0 {
		parts = append(parts, th.Accent.Render(fmt.Sprintf("%d unread", m.unreadElsewhere())))
	}
	if s.Fault != "" {
		parts = append(parts, th.Bad.Render(inert.Line(s.Fault)))
	}
	if s.Connection != client.Online {
		if s.Reason != "" {
			reason = " · " + inert.Line(s.Reason)
		}
		if !s.LastSync.IsZero() {
			reason += " · synced " + words.Moment(s.LastSync, m.when())
		}
	}
	return strings.Join(parts, th.Dim.Render(" · ")), reason
}

func (m *model) unreadElsewhere() int { return m.list.Unread - chatlist.Calling(m.chat()) }

// keyHints lists the keys worth naming, most needed first.
func (m *model) keyHints() (all []string) {
	add := func(key, label string) { all = append(all, dialog.Hint(m.theme, key, label)) }
	switch {
	case m.top() != nil:
	case m.cursor != "":
		add("Enter", "open")
		add("↑↓", "choose")
		add("Tab", "back")
	case m.selected() != nil:
		add("Enter", "actions")
		for _, a := range m.messageActions() {
			add(a.key(), strings.ToLower(a.title))
		}
		add("Esc", "back")
	default:
		add(m.shortcut("menu"), "menu")
		if m.listWidth() == 0 && composerEmpty(m) {
			add(m.shortcut("complete"), "chats")
		}
		if m.unreadElsewhere() > 0 {
			add(m.shortcut("next"), "next unread")
		}
		add(m.shortcut("go"), "go to")
		if composerEmpty(m) && m.chat().Last != nil {
			add(m.shortcut("select"), "select")
		}
		add(m.shortcut("help"), "help")
	}
	return all
}
