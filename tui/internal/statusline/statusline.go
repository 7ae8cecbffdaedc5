// Package statusline draws the screen's last line: the state on the left, and on the right the keys that matter now.
//
// Bubbles' help is not used for the keys: it takes 13 µs a frame against 1 µs, and cannot give
// the state first call on the room.
package statusline

import (
	"fmt"
	"math"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Line is what to draw.
type Line struct {
	UI    *ui.Context
	Width int
	// Hints are the keys worth naming, most needed first.
	Hints []string
	// Mode goes before the state, already styled, if the keymap has modes.
	Mode string
	// Brief leaves the room to the hints, for keys that are shown nowhere else.
	Brief bool
	// Unread is what waits in other chats while the list is out of view.
	Unread chatlist.Unseen
}

// String draws the line. The state has first call on the room, then the first hint, then the reason.
func (l Line) String() string {
	th := l.UI.Theme
	parts, reason := l.state(), l.reason()
	if l.Brief {
		parts, reason = parts[:1], ""
	}
	if l.Unread.Chats > 0 { // first, where no width cuts it off
		parts = append([]string{l.Unread.Label(th, "")}, parts...)
	}
	state := strings.Join(parts, th.Dim.Render(" · "))
	if l.Mode != "" {
		state = l.Mode + " " + state
	}
	room := l.Width - cells.Width(state) - 4
	right := fitting(room-cells.Width(reason), l.Hints)
	if right == "" && len(l.Hints) > 0 {
		right = fitting(room, l.Hints[:1])
	}
	if room-cells.Width(right) < min(cells.Width(reason), 16) { // Settings has it in full
		reason = ""
	}
	return cells.Spread(" "+state+th.Dim.Render(reason), right, l.Width-1)
}

// fitting joins as many hints as fit, from the first on.
func fitting(width int, hints []string) string {
	for n := len(hints); n > 0; n-- {
		if line := strings.Join(hints[:n], "   "); cells.Width(line) <= width {
			return line
		}
	}
	return ""
}

func (l Line) state() []string {
	th, s := l.UI.Theme, &l.UI.Env.Status
	parts := append([]string{l.connection()}, l.network()...)
	if s.Queued > 0 {
		parts = append(parts, th.Dim.Render(fmt.Sprintf("%d queued", s.Queued)))
	}
	if s.Failed > 0 {
		parts = append(parts, th.Bad.Render(fmt.Sprintf("✗ %d failed: %s", s.Failed, l.UI.Env.Shortcut("outbox"))))
	}
	if move := s.Move; move != nil && move.Stopped {
		parts = append(parts, th.Bad.Render("move stopped"))
	} else if move != nil && !move.Done() {
		parts = append(parts, th.Accent.Render(fmt.Sprintf("moving, step %d of %d", move.Current+1, len(move.Steps))))
	}
	if s.Fault != "" {
		parts = append(parts, th.Bad.Render(inert.Line(s.Fault)))
	}
	return parts
}

func (l Line) connection() string {
	th, s := l.UI.Theme, &l.UI.Env.Status
	switch {
	case s.Connection == client.Online && s.Alone != "":
		return th.Warn.Render("○ " + s.Alone)
	case s.Connection == client.Online:
		return th.Good.Render("●") + th.Dim.Render(" online")
	case s.Connection == client.Connecting:
		return th.Dim.Render("◌ connecting")
	}
	text := "○ offline"
	if left := s.RetryAt.Sub(l.UI.Env.Clock()); left > 0 && l.Width >= 60 {
		text += fmt.Sprintf(", retrying in %.0f s", math.Ceil(left.Seconds()))
	}
	return th.Warn.Render(text)
}

// network says what stands in the way to other people.
func (l Line) network() (parts []string) {
	th, s := l.UI.Theme, &l.UI.Env.Status
	switch {
	case s.Tor != "":
		parts = append(parts, th.Accent.Render(inert.Line(s.Tor)))
	case !s.Reach.Works() && s.Reach.Progress != "":
		progress, _, _ := strings.Cut(s.Reach.Progress, ",")
		parts = append(parts, th.Accent.Render(inert.Line(progress)))
	case !s.Reach.Works():
		parts = append(parts, th.Warn.Render("reach is limited: "+l.UI.Env.Shortcut("reach")))
	}
	if len(s.Unreached) == 1 {
		parts = append(parts, th.Warn.Render(inert.Line(s.Unreached[0].Name)+" cannot be reached"))
	} else if len(s.Unreached) > 1 {
		parts = append(parts, th.Warn.Render(words.Count(len(s.Unreached), "contact")+" cannot be reached"))
	}
	return parts
}

func (l Line) reason() (reason string) {
	s := &l.UI.Env.Status
	if s.Connection == client.Online {
		return ""
	}
	if s.Reason != "" {
		reason = " · " + inert.Line(s.Reason)
	}
	if !s.LastSync.IsZero() {
		reason += " · synced " + l.UI.Env.Moment(s.LastSync)
	}
	return reason
}
