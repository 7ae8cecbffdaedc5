// Package messages holds the flows about one message, and the downloads that are under way.
package messages

import (
	"context"
	"net/url"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Model knows which messages' files are being fetched, and which thread is open.
type Model struct {
	// Thread is the ID of the message that what is written answers, while its thread is open.
	Thread string

	env       *action.Env
	downloads map[string]context.CancelFunc
}

// New returns a model with no download under way.
func New(env *action.Env) *Model { return &Model{env: env, downloads: map[string]context.CancelFunc{}} }

// Delete asks whether to delete a message for everyone, where that can be done, or only here.
func (m *Model) Delete(t action.Target) action.Step {
	id := t.Message.ID
	p := &action.Page{Title: "Delete this message?", Escape: "cancel", Body: []action.Para{quoted(t.Message.Preview()), {}}}
	if t.Message.Can.Has(client.CanDelete) {
		p.Body = append(p.Body, action.Text("Everyone's Godwit erases it, but other apps may not, and copies may have been made.")...)
		if !t.Message.Mine && t.Chat.Kind == client.Group {
			p.Body = append(p.Body, action.Para{}, action.Para{Text: "The group is told that you deleted a message from " + words.Sender(t.Message.Name, false) + "."})
		}
		p.Choices = []action.Choice{{Key: "y", Label: "for everyone", Do: func() action.Step { return action.Do("Deleted.", action.WithoutResult(m.env.Client.Delete, id)) }}}
	} else {
		p.Body = append(p.Body, action.Text("It is erased from this device for good. Others keep theirs.")...)
	}
	p.Choices = append(p.Choices, action.Choice{Key: "h", Label: "only here", Word: "here", Do: func() action.Step {
		return action.Do("Erased from this device.", action.With(m.env.Client.Erase, id))
	}})
	return action.Live(p, func(ctx context.Context) (action.Para, error) {
		now, err := m.env.Client.Message(ctx, id)
		if client.ErrorCode(err) == client.CodeNotFound {
			return action.Dim("It is gone."), nil
		}
		return quoted(now.Preview()), err
	}, func(gist action.Para) { p.Body[0] = gist })
}

// quoted is labelled in plain mode, so that somebody's text cannot pass for a line of Godwit's.
func quoted(text string) action.Para {
	return action.Para{Text: words.Gist(text), Tone: theme.Dim, Spoken: "It says: " + words.Gist(text)}
}

// Report tells a channel's host of a post.
func (m *Model) Report(t action.Target) action.Step {
	reason := &action.Field{Label: "Reason", Kind: action.Sentence}
	return &action.Page{
		Title: "Report this post", Fields: []*action.Field{reason}, Escape: "cancel",
		Body: action.Text("The report goes to whoever runs the channel's host. They will see your account."),
		Choices: action.Enter("report", func() action.Step {
			why := reason.Text
			return action.Do("Reported.", func(ctx context.Context) error { return m.env.Client.ReportPost(ctx, t.Message.ID, why) })
		}),
	}
}

// Details says all about a message.
func (m *Model) Details(t action.Target) action.Step {
	p := &action.Page{Title: "Message details", View: true}
	show := func(message client.Message) {
		p.Body = nil
		add := func(label, text string) {
			if text := strings.TrimSpace(text); text != "" {
				p.Body = append(p.Body, action.Fact(label, inert.Line(text)))
			}
		}
		add("From", message.Name)
		add("Account", message.From)
		add("Sent", message.SentAt.In(m.env.Clock().Location()).Format("Monday 2 January 2006, 15:04:05 MST"))
		if state := words.StateOf(message.State); state.Mark != "" {
			p.Body = append(p.Body, action.Para{Label: "State", Text: state.Mark + "  " + state.Meaning, Spoken: state.Word + ". " + state.Meaning})
		}
		add("Why", words.Why(message.Receipt))
		switch {
		case message.Notice != "":
			add("Kind", "A line added by Godwit")
		case words.Public(t.Chat):
			add("Privacy", "Public: signed, but not encrypted")
		default:
			add("Privacy", words.Secrecy{ForwardSecret: message.ForwardSecret, PostQuantum: message.PostQuantum}.Privacy())
		}
		if message.Waiting {
			add("Waiting", "Its key has not come. It opens by itself once a member who has the key is online.")
		}
		if message.Seen {
			add("Seen", "They have read it")
		}
		if !message.ExpiresAt.IsZero() {
			add("Disappears", m.env.Moment(message.ExpiresAt))
		}
		for _, r := range message.Reactions {
			add(r.Emoji, strings.Join(r.Names, ", "))
		}
		add("ID", message.ID)
	}
	show(*t.Message)
	return action.Live(p, func(ctx context.Context) (client.Message, error) { return m.env.Client.Message(ctx, t.Message.ID) }, show)
}

// OpenLink acts on a Godwit link in a message, or else lists its web addresses.
func OpenLink(text string, addresses []string) action.Step {
	if action.IsLink(text) {
		return action.UseLink(text)
	}
	return Addresses(addresses...)
}

// Addresses says where links go before any is opened.
func Addresses(addresses ...string) action.Step {
	return &action.Page{Title: "Open a link", Empty: "It has no link.", Rows: action.Rows(addresses, func(address string) action.Row {
		row := action.Row{ID: address, Label: "Write an e-mail", Detail: address, Choices: []action.Choice{
			{Key: "enter", Label: "open", Do: func() action.Step { return action.Do("", action.With(links.Open, address)) }},
			{Key: "c", Label: "copy", Do: action.Go(action.Copy{Text: address})},
		}}
		if u, err := url.Parse(address); err != nil {
			row.Label = "An odd address"
		} else if u.Host != "" {
			row.Label = url.PathEscape(u.Hostname())
		}
		return row
	})}
}
