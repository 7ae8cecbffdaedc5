package tui

import (
	"fmt"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// pane is the open chat, drawn.
type pane struct {
	lines       []string
	cursor      term.Point
	timelineTop int
}

// chatPane stacks the header, the banners, the timeline, the tray and the
// composer. In a low window the banners give way first, then the tray.
func (m *model) chatPane() pane {
	chat, width, height := m.chat(), m.chatWidth(), m.height-1
	box, cursor := m.composerBox(chat, width)
	room := height - 1 - len(box)
	tray := m.tray(width)
	tray = tray[:min(len(tray), room-1)]
	room -= len(tray)
	banners := m.banners(chat, width)
	banners = banners[:min(len(banners), room/3)]
	if len(banners) == 0 && room > 8 {
		banners = []string{""}
	}
	room -= len(banners)

	look := timeline.Look{Theme: m.theme, Width: width, Today: m.when()}
	year, month, day := look.Today.Date()
	look.Today.Time = time.Date(year, month, day, 0, 0, 0, 0, look.Today.Location())
	messages := m.timeline().Lines(look, room)
	if chat.Last == nil && m.timeline().Empty() {
		messages = m.emptyChat(chat, width, room)
	}
	box[0] = m.composerTop(chat, width) // only now is it settled whether the view follows
	cursor.Y += height - len(box)
	return pane{slices.Concat([]string{m.header(chat, width)}, banners, messages, tray, box), cursor, 1 + len(banners)}
}

func (m *model) header(chat client.Chat, width int) string {
	th := m.theme
	left, right := " "+th.Strong.Render(words.ChatName(chat)), th.Dim.Render("end-to-end encrypted")
	if chat.Verified {
		left += th.Good.Render("  ✔ verified")
	}
	if about := m.roomSummary(); about != "" {
		left += "  " + th.Dim.Render(about)
	}
	if chat.DisappearAfter > 0 {
		left += th.Warn.Render("  disappears after " + words.Span(time.Duration(chat.DisappearAfter)*time.Second))
	}
	switch {
	case chat.Kind == client.Channel:
		right = th.Warn.Render("public")
	case chat.ForwardSecret:
		right = th.Dim.Render("forward secret")
	case withPerson(m) && chat.Note == "":
		right = th.Dim.Render("encrypted, not forward secret")
	}
	if chat.Kind != client.Channel && cells.Width(left)+cells.Width(right)+3 > width {
		right = ""
	}
	return th.Selected.Under(cells.Spread(left, right, width-1) + " ")
}

// banners are the things that wait for the user, most urgent first.
func (m *model) banners(chat client.Chat, width int) (lines []string) {
	add := func(tone theme.Tone, text string) {
		style := m.theme.In(tone)
		for _, line := range cells.Wrap(inert.Line(text), width-4) {
			lines = append(lines, " "+style.Render("▎ "+line))
		}
	}
	if m.status.Removed != "" {
		add(theme.Bad, words.Sentence(m.status.Removed))
	}
	if m.status.Fault != "" {
		add(theme.Bad, words.Sentence(m.status.Fault))
	}
	if move := m.status.Move; move != nil && move.Stopped {
		add(theme.Bad, "The move to "+relayName(move.To)+" has stopped and needs your decision: "+m.shortcut("move"))
	}
	if m.mistake != nil {
		add(theme.Warn, "The default settings apply, because of a mistake in "+m.mistake.Error()+". See "+m.shortcut("preferences"))
	}
	if t := m.status.Transfer; t != nil {
		add(theme.Accent, transferLine(*t))
	}
	if retiring(m) {
		add(theme.Warn, "Your relay is closing, and names another to move to. Press "+m.shortcut("follow-relay")+" to move there.")
	}
	if chat.Note != "" && (chat.Kind != client.Channel || m.room.channel.Closed || !chat.ReadOnly) { // only reading is nothing to warn of
		add(theme.Warn, words.Sentence(chat.Note))
	}
	if m.firstRun && m.account.Home.Embedded && !chat.Self && (chat.Last == nil || chat.Last.Notice != "") {
		add(theme.Dim, words.OwnRelay)
	}
	if m.list.Incoming == 1 {
		add(theme.Accent, requestLine(m.requests[0])+". Press "+m.shortcut("requests")+" to answer.")
	} else if m.list.Incoming > 1 {
		add(theme.Accent, fmt.Sprintf("%d requests are waiting. Press %s to answer.", m.list.Incoming, m.shortcut("requests")))
	}
	if m.options.Hint != "" {
		add(theme.Dim, m.options.Hint)
	}
	return lines
}

// emptyChat says what to do next, in the place of messages.
func (m *model) emptyChat(chat client.Chat, width, height int) []string {
	th := m.theme
	var lines []string
	say := func(style theme.Style, text string) {
		for _, line := range cells.Wrap(text, min(width-4, 52)) {
			lines = append(lines, cells.Center(style.Render(line), width))
		}
	}
	switch {
	case chat.Self && len(m.list.Chats) == 1:
		say(th.Strong, "Welcome, "+inert.Line(m.account.Name)+".")
		say(th.Text, "")
		say(th.Accent, "Next, invite someone: type "+m.shortcut("invite"))
		say(th.Dim, "Were you sent a link? Type "+m.shortcut("add"))
		if m.account.Home.Embedded {
			say(th.Dim, words.OwnRelay)
		}
	case chat.Self:
		say(th.Dim, "Notes that only you can read.")
	case chat.Kind == client.Direct || chat.ReadOnly:
		say(th.Dim, "No messages yet.")
	default:
		say(th.Dim, "Nothing here yet. To bring others in, type "+m.shortcut("share"))
	}
	if m.firstRun && m.phraseUnsaved() {
		say(th.Text, "")
		say(th.Dim, "If this computer is lost, only your recovery phrase gets the account back.")
		say(th.Text, "To write it down, type "+m.shortcut("phrase"))
	}
	pane := make([]string, height)
	copy(pane[max(height-len(lines), 0)/2:], lines)
	return pane
}

// tray is what sits on the composer: an outcome, completions, or what is being answered.
func (m *model) tray(width int) (lines []string) {
	const maxCandidates = 6
	th, c := m.theme, &m.composer
	if m.toast.Text != "" {
		for _, line := range cells.Wrap(inert.Line(m.toast.Text), width-2) {
			lines = append(lines, " "+th.In(m.toast.Tone).Render(line))
		}
	}
	if found := m.candidates(); len(found) > 0 {
		at := 0
		if c.cycle != nil {
			at = c.cycle.at
		}
		top := cells.Window(0, at, at, len(found), maxCandidates)
		for i := top; i < min(top+maxCandidates, len(found)); i++ {
			line, mark := th.Text.Render(found[i].label), ""
			if found[i].about != "" {
				line = cells.Fit(line, 20) + th.Dim.Render(found[i].about)
			}
			if i == at {
				mark = th.Dim.Render("Tab")
			}
			if line = "  " + cells.Spread(line, mark, width-4) + "  "; i == at {
				line = th.Selected.Under(line)
			}
			lines = append(lines, line)
		}
	}
	hint := dialog.Hint(th, m.shortcut("menu"), "cancel") // beside whatever that key would cancel first
	pending := func(about string) {
		if about != "" {
			lines, hint = append(lines, " "+cells.Spread(th.Accent.Render("┃ ")+th.Dim.Render(inert.Line(about)), hint, width-2)), ""
		}
	}
	if c.editing != nil {
		pending("Editing a message")
		return lines
	}
	pending(m.stagedLine())
	if c.replyTo != "" {
		pending("Replying to " + c.quote)
	}
	return lines
}

func (m *model) composerEdge() theme.Style {
	if m.cursor == "" && m.selected() == nil {
		return m.theme.Accent
	}
	return m.theme.Rule
}

// composerBox draws the composer, but for its first line.
func (m *model) composerBox(chat client.Chat, width int) ([]string, term.Point) {
	th, edge := m.theme, m.composerEdge()
	rows, cursor := m.composer.View(width-4, max(min(m.height/4, 10), 1))
	style := th.Text
	if composerEmpty(m) {
		style, rows = th.Dim, []string{placeholder(chat)}
	}
	box, side := []string{""}, edge.Render("│")
	for _, row := range rows {
		box = append(box, side+" "+cells.Fit(style.Render(row), width-4)+" "+side)
	}
	box = append(box, edge.Render("╰"+cells.Repeat("─", width-2)+"╯"))
	return box, term.Point{X: cursor.X + 2, Y: cursor.Y + 1}
}

// composerTop is the composer's upper border, which carries what must not be missed while writing.
func (m *model) composerTop(chat client.Chat, width int) string {
	th, edge := m.theme, m.composerEdge()
	var left, right string
	if chat.Kind == client.Channel && !chat.ReadOnly {
		left = th.Warn.Render(" public ")
	}
	if !m.timeline().Following() {
		right = th.Dim.Render(" ↓ " + m.shortcut("newest") + " for the newest ")
		if chat.Unread > 0 {
			right = th.Badge.Render(fmt.Sprintf(" ↓ %d new below ", chat.Unread))
		}
		right = cells.Clip(right, width-4-cells.Width(left))
	}
	return edge.Render("╭─") + left + edge.Render(cells.Repeat("─", width-4-cells.Width(left+right))) + right + edge.Render("─╮")
}

func placeholder(chat client.Chat) string {
	switch {
	case chat.ReadOnly:
		return "Read only; /commands still work"
	case chat.Self:
		return "Write a note"
	case chat.Kind == client.Channel:
		return "Post to " + words.ChatName(chat) + ", for anyone to read"
	}
	return "Message " + words.ChatName(chat)
}
