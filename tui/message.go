package tui

import (
	"context"
	"net/url"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// The conditions and actions here are used only while a message is selected.

func hasText(m *model) bool { return m.selected().Text != "" }

func hasLink(m *model) bool {
	return len(m.timeline().Links()) > 0 || !m.selected().Mine && holdsLink(m.selected().Text)
}

func asksToReconnect(m *model) bool { return m.selected().Notice == client.NoticeReconnect }

func cancelable(m *model) bool { return m.selected().State == client.Queued || downloading(m) }

func retriable(m *model) bool {
	return m.selected().State == client.Failed || m.selected().State == client.Canceled
}

func answerable(m *model) bool {
	return m.selected().Notice == "" && !m.selected().Waiting && !m.selected().Blocked && !retriable(m) && !m.chat().ReadOnly
}

// take returns the selected message, and gives the focus back to the composer.
func (m *model) take() client.Message {
	message := *m.selected()
	m.focusComposer()
	return message
}

// copySelected copies the inert text, since a clipboard is often pasted into a shell.
func (m *model) copySelected(string) tea.Cmd { return m.copy(inert.Text(m.take().Text)) }

func (m *model) openSelectedLink(string) tea.Cmd {
	addresses := m.timeline().Links()
	if message := m.take(); holdsLink(message.Text) {
		return m.openLink(message.Text)
	}
	return m.showAddresses(addresses...)
}

// showAddresses says where links go before any is opened.
func (m *model) showAddresses(addresses ...string) tea.Cmd {
	d := &dialog.Dialog{Title: "Open a link"}
	var items []dialog.Item
	for _, address := range addresses {
		item := dialog.Item{ID: address, Label: "Write an e-mail", Detail: address, Choices: []dialog.Choice{
			{Key: "enter", Label: "open", Run: func() tea.Cmd {
				return m.finish(d, "", func(ctx context.Context) error { return links.Open(ctx, address) })
			}},
			{Key: "c", Label: "copy", Run: func() tea.Cmd { return m.copy(address) }},
		}}
		if u, err := url.Parse(address); err != nil {
			item.Label = "An odd address"
		} else if u.Host != "" {
			item.Label = url.PathEscape(u.Hostname())
		}
		items = append(items, item)
	}
	d.SetItems(items)
	return m.push(d)
}

func (m *model) cancelSelected(string) tea.Cmd {
	id := m.take().ID
	if stop := m.downloads[id]; stop != nil {
		stop()
		return nil
	}
	return m.do("", m.cancel(id))
}

func (m *model) retrySelected(string) tea.Cmd {
	id := m.take().ID
	m.timeline().Follow()
	return m.do("", m.retry(id))
}

func (m *model) acceptReconnect(string) tea.Cmd {
	chat := m.take().Chat
	return m.do("Reconnected.", func(ctx context.Context) error {
		_, err := m.client.Accept(ctx, chat)
		return err
	})
}

func (m *model) showDetails(string) tea.Cmd {
	d, id, public := &dialog.Dialog{Title: "Message details"}, m.selected().ID, inChannel(m)
	show := func(message client.Message) {
		d.Body = nil
		add := func(label, text string) {
			if text = strings.TrimSpace(text); text != "" {
				d.Body = append(d.Body, fact(label, inert.Line(text)))
			}
		}
		state := words.StateOf(message.State)
		add("From", message.Name)
		add("Account", message.From)
		add("Sent", message.SentAt.In(m.now().Location()).Format("Monday 2 January 2006, 15:04:05 MST"))
		add("State", state.Mark+"  "+state.Meaning)
		add("Why", words.Why(message.Receipt))
		switch {
		case message.Notice != "":
			add("Kind", "A line added by Godwit")
		case public:
			add("Privacy", "Public: signed, but not encrypted")
		case message.ForwardSecret:
			add("Privacy", "End-to-end encrypted, and forward secret")
		default:
			add("Privacy", "End-to-end encrypted")
		}
		if message.Seen {
			add("Seen", "They have read it")
		}
		if !message.ExpiresAt.IsZero() {
			add("Disappears", words.Moment(message.ExpiresAt, m.when()))
		}
		for _, r := range message.Reactions {
			add(r.Emoji, strings.Join(r.Names, ", "))
		}
		add("ID", message.ID)
	}
	show(*m.selected())
	return live(m, d, func(ctx context.Context) (client.Message, error) { return m.client.Message(ctx, id) }, show)
}
