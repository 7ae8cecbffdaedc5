package chatpane

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// View draws exactly height lines, and says how many lie above the timeline. In a low window the banners give way.
func (m *Model) View(chat client.Chat, width, height int) (lines []string, timelineTop int) {
	room, compact := height-1, m.ui.Env.Compact()
	banners := m.banners(chat, width)
	if chat.LatestPin != nil && len(banners) < room/3 {
		banners = slices.Insert(banners, 0, m.pinLine(chat, width))
	}
	if group := m.table.Rooms.Group; group.ID == chat.ID && group.Description != "" && (!compact || len(banners) < 2) {
		banners = append(banners, " "+m.ui.Theme.Dim.Render(cells.Clip(words.Gist(group.Description), width-2)))
	}
	banners = banners[:min(len(banners), room/3)]
	if len(banners) == 0 && room > 8 && !compact {
		banners = []string{""}
	}
	room -= len(banners)

	body := m.Timeline().Lines(m.Look(width), room)
	if chat.Last == nil && m.Timeline().Empty() {
		body = m.emptyChat(chat, width, room)
	}
	return slices.Concat([]string{m.header(chat, width)}, banners, body), 1 + len(banners)
}

func (m *Model) header(chat client.Chat, width int) string {
	th := m.ui.Theme
	name := " " + th.Strong.Render(words.ChatName(chat))
	if chat.Verified {
		name += th.Good.Render("  ✔ verified")
	}
	var about, timer string
	if summary := m.table.Rooms.Summary(); summary != "" {
		about = "  " + th.Dim.Render(summary)
	}
	if chat.DisappearAfter > 0 {
		timer = th.Warn.Render("  disappears after " + words.Span(time.Duration(chat.DisappearAfter)*time.Second))
	}
	left, right := name+about+timer, th.Warn.Render("public")
	if !words.Public(chat) {
		secrecy := words.ChatSecrecy(chat, m.ui.Env.Account.ID, m.table.Rooms.Group.Members)
		labels := secrecyLabels(chat, secrecy)
		label := fitting(left, width, labels...)
		if label == "" && secrecy.HeldBack() && fitting(name+timer, width, labels...) != "" { // who it is matters more than how many there are
			left = name + timer
			label = fitting(left, width, labels...)
		}
		right = th.Dim.Render(cmp.Or(label, fitting(left, width, secrecy.Briefest())))
	}
	return th.Selected.Under(cells.Spread(left, right, width-1) + " ")
}

func secrecyLabels(chat client.Chat, secrecy words.Secrecy) []string {
	if labels := secrecy.Labels(); labels != nil {
		return labels
	}
	if chat.Kind == client.Direct && !chat.Self && chat.Note == "" {
		return []string{"encrypted, not forward secret"}
	}
	return []string{"end-to-end encrypted"}
}

// fitting returns the first label that has room in the header beside left, or "".
func fitting(left string, width int, labels ...string) string {
	room := width - cells.Width(left) - 3
	for _, label := range labels {
		if cells.Width(label) <= room {
			return label
		}
	}
	return ""
}

// banners are the things that wait for the user, most urgent first.
func (m *Model) banners(chat client.Chat, width int) (lines []string) {
	e, status, waiting := m.ui.Env, &m.ui.Env.Status, m.table.People
	add := func(tone theme.Tone, text string) {
		style := m.ui.Theme.In(tone)
		for _, line := range cells.Wrap(inert.Line(text), width-4) {
			lines = append(lines, " "+style.Render("▎ "+line))
		}
	}
	if status.Removed != "" {
		add(theme.Bad, words.Sentence(status.Removed))
	}
	if status.Fault != "" {
		add(theme.Bad, words.Sentence(status.Fault))
	}
	if move := status.Move; move != nil && move.Stopped {
		add(theme.Bad, "The move to "+words.RelayName(move.To)+" has stopped and needs your decision: "+e.Shortcut("move"))
	}
	if e.Mistake != nil {
		add(theme.Warn, "The default settings apply, because of a mistake in "+e.Mistake.Error()+". See "+e.Shortcut("preferences"))
	}
	if t := status.Transfer; t != nil {
		add(theme.Accent, words.Transfer(*t)+"  "+words.Bar(int64(t.Done), int64(t.Total))+"  "+words.Sentence(t.Problem))
	}
	if m.table.Account.Retiring() {
		add(theme.Warn, "Your relay is closing, and names another to move to. Press "+e.Shortcut("follow-relay")+" to move there.")
	}
	onlyReads := words.Public(chat) && chat.ReadOnly && !m.table.Rooms.Channel.Closed // which is nothing to warn of
	if chat.Note != "" && !onlyReads && chat.Note != client.ListeningNote {           // which the composer says
		add(theme.Warn, words.Sentence(chat.Note))
	} else if chat.HostNote != "" {
		add(theme.Warn, words.Sentence(chat.HostNote))
	}
	if m.FirstRun && e.Account.Home.Embedded && !chat.Self && (chat.Last == nil || chat.Last.Notice != "") {
		add(theme.Dim, words.OwnRelay)
	}
	if waiting.Incoming == 1 {
		add(theme.Accent, people.RequestLine(waiting.Requests[0])+". Press "+e.Shortcut("requests")+" to answer.")
	} else if waiting.Incoming > 1 {
		add(theme.Accent, fmt.Sprintf("%d requests are waiting. Press %s to answer.", waiting.Incoming, e.Shortcut("requests")))
	}
	if m.offering && m.table.Staying.OfferStands() {
		add(theme.Dim, m.table.Staying.Offer())
	}
	if m.Hint != "" {
		add(theme.Dim, m.Hint)
	}
	return lines
}

// emptyChat says what to do next, in the place of messages.
func (m *Model) emptyChat(chat client.Chat, width, height int) []string {
	th, e := m.ui.Theme, m.ui.Env
	var lines []string
	say := func(style theme.Style, text string) {
		for _, line := range cells.Wrap(text, min(width-4, 52)) {
			lines = append(lines, cells.Center(style.Render(line), width))
		}
	}
	switch {
	case chat.Self && len(m.ui.Chats.Chats) == 1:
		say(th.Strong, "Welcome, "+inert.Line(e.Account.Name)+".")
		say(th.Text, "")
		say(th.Accent, "Next, invite someone: type "+e.Shortcut("invite"))
		say(th.Dim, "Were you sent a link? Type "+e.Shortcut("add"))
		if e.Account.Home.Embedded {
			say(th.Dim, words.OwnRelay)
		}
	case chat.Self:
		say(th.Dim, "Notes that only you can read.")
	case m.table.Rooms.Shareable() && chat.Can.Has(client.CanSend):
		say(th.Dim, "Nothing here yet. To bring others in, type "+e.Shortcut("share"))
	default:
		say(th.Dim, "No messages yet.")
	}
	if m.FirstRun && m.table.Account.PhraseUnsaved() {
		say(th.Text, "")
		say(th.Dim, "If this computer is lost, only your recovery phrase gets the account back.")
		say(th.Text, "To write it down, type "+e.Shortcut("phrase"))
	}
	pane := make([]string, height)
	copy(pane[max(height-len(lines), 0)/2:], lines)
	return pane
}
