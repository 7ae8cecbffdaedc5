package tui

import (
	"cmp"
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (m *model) takeRequests(requests []client.Request) {
	m.noteRequests(requests)
	m.requests, m.list.Incoming = requests, 0
	for _, r := range requests {
		if r.Incoming {
			m.list.Incoming++
		}
	}
	m.list.Outgoing = len(requests) - m.list.Incoming
}

func requestName(r client.Request) string { return cmp.Or(r.Name, client.ShortID(r.Account)) }

// requestLine says who asks for what.
func requestLine(r client.Request) string {
	return cells.Clip(inert.Line(requestName(r)), 24) + " " + wish(r)
}

func wish(r client.Request) string {
	group := "# " + cells.Clip(inert.Line(r.GroupName), 24)
	switch r.Kind {
	case client.GroupInvitation:
		return "invites you to " + group
	case client.GroupApplication:
		return "asks to join " + group
	case client.GroupRecovery:
		return "asks for a new key to " + group
	}
	return "wants to be your contact"
}

func (m *model) showRequests(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Requests", Empty: "Nobody is waiting. To get a link that others can ask with, type " + m.shortcut("invite") + "."}
	show := func(requests []client.Request) {
		var items []dialog.Item
		for _, r := range requests {
			items = append(items, m.requestItem(d, r))
		}
		d.SetItems(items)
	}
	show(m.requests) // at once, for a key that is already on its way
	return live(m, d, m.client.Requests, show)
}

func (m *model) requestItem(d *dialog.Dialog, r client.Request) dialog.Item {
	item := dialog.Item{ID: r.ID, Label: requestName(r), Right: client.ShortID(r.Account)}
	dismiss := func(label, done string) dialog.Choice {
		return dialog.Choice{Key: "d", Label: label, Run: func() tea.Cmd {
			return m.answer(d, done, func(ctx context.Context) error { return m.client.Dismiss(ctx, r.ID) })
		}}
	}
	if !r.Incoming {
		state := words.StateOf(r.State)
		item.Heading, item.Right, item.Tone = "Waiting for their answer", state.Mark, state.Tone
		item.Label, item.Detail = cmp.Or(r.GroupName, item.Label), words.Why(r.Receipt)
		item.Choices = []dialog.Choice{dismiss("withdraw", "Withdrawn.")}
		if r.State == client.Failed {
			item.Choices = append(item.Choices, m.retryChoice(d, r.Sent))
		}
		if r.Kind == client.ContactRequest && r.State != client.TargetAccepted && r.Reason != "" {
			item.Detail += " If their relay cannot be reached, send them your own invite."
			item.Choices = append(item.Choices, dialog.Choice{Key: "i", Label: "my invite", Run: func() tea.Cmd {
				return m.inviteContact(client.InviteOptions{})
			}})
		}
		return item
	}

	item.Detail = words.Sentence(wish(r))
	if note := strings.TrimSpace(r.Note); note != "" {
		item.Detail += "\n“" + inert.Line(note) + "”"
	}
	accept := dialog.Choice{Key: "a", Label: "accept", Run: func() tea.Cmd { return m.accept(d, r) }}
	switch r.Kind {
	case client.GroupApplication:
		item.Choices = []dialog.Choice{accept, dismiss("reject", "Rejected."), {Key: "b", Label: "ban", Run: func() tea.Cmd {
			return m.answer(d, "Banned.", m.manage(r.Group, client.GroupBan, r.Account))
		}}}
	case client.GroupRecovery:
		item.Detail += "\nAccept only if they told you that they lost their key."
		item.Choices = []dialog.Choice{accept, dismiss("reject", "Rejected.")}
	default:
		item.Choices = []dialog.Choice{accept, dismiss("dismiss", "Dismissed."), {Key: "b", Label: "block", Run: func() tea.Cmd {
			return m.answer(d, "Blocked. To undo that, type "+m.shortcut("contacts")+".", func(ctx context.Context) error {
				if r.Kind != client.ContactRequest {
					if err := m.client.Dismiss(ctx, r.ID); err != nil {
						return err
					}
				}
				return m.client.Block(ctx, r.Account)
			})
		}}}
	}
	return item
}

// answer deals with one request, and closes the list if that was the last.
func (m *model) answer(d *dialog.Dialog, done string, work job) tea.Cmd {
	if len(m.requests) <= 1 {
		return m.finish(d, done, work)
	}
	return m.within(d, done, work)
}

// accept says yes, and goes to the chat that this opens unless more requests wait.
func (m *model) accept(d *dialog.Dialog, r client.Request) tea.Cmd {
	work := func(ctx context.Context) error {
		_, err := m.client.Accept(ctx, r.ID)
		return err
	}
	if m.list.Incoming > 1 {
		return m.within(d, "Accepted "+requestName(r)+".", work)
	}
	return m.enter(d, "Accepting…", "", func(ctx context.Context) (string, error) { return cmp.Or(r.Group, r.Account), work(ctx) })
}
