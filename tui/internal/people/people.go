// Package people holds the open requests, and the flows about contacts.
package people

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/account"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Model knows who is waiting for an answer.
type Model struct {
	env     *action.Env
	account *account.Model

	// Requests has the incoming ones first, and Incoming is how many those are.
	Requests []client.Request
	Incoming int
}

// New returns a model with no requests.
func New(env *action.Env, own *account.Model) *Model { return &Model{env: env, account: own} }

// Invite makes a link that others can ask to be a contact with.
func (m *Model) Invite(options client.InviteOptions) action.Step {
	const title = "Invite someone"
	read := func(ctx context.Context) (client.Invite, error) { return m.env.Client.Invite(ctx, options) }
	return action.Fetch("Making a link…", read, func(invite client.Invite) action.Step {
		about := "Send this link to anyone you want to talk to. They run godwit with it, or paste it after /add."
		if options.Admit {
			about += " One newcomer can also open an account on your relay with it."
		}
		p := m.account.LinkPage(title, about, invite.Link, m.account.Validity(invite), m.account.Caution(invite.Reach))
		if !options.Admit && !m.env.Account.Home.Embedded {
			p.Choices = append(p.Choices, action.Choice{Key: "n", Label: "let a newcomer use my relay", Word: "newcomer", Do: func() action.Step {
				return action.Steps{action.Close{}, m.Invite(client.InviteOptions{Admit: true})}
			}})
		}
		m.account.OfferReach(p, invite.Reach, func() action.Step { return m.Invite(options) })
		p.Shorthand = func(file string) action.Step {
			if file == "" {
				return nil
			}
			notes := action.Page{View: true, Body: p.Body[len(p.Body)-2:]}
			return action.Steps{&notes, m.account.SaveLink(invite.Link, file)}
		}
		// The screen's status line and banners are out of sight here.
		p.Refresh = func() {
			if last := &p.Body[len(p.Body)-1]; last.Tone == theme.Warn {
				*last = action.Warning(m.account.Caution(invite.Reach))
			}
			if m.Incoming > 0 {
				p.Note = action.Para{Text: RequestLine(m.Requests[m.Incoming-1]) + ". Press " + m.env.Shortcut("requests") + " to answer.", Tone: theme.Accent}
			}
		}
		return p
	}).Under(title)
}

// Add asks to be the contact of whoever made an invite.
func (m *Model) Add(t action.Target) action.Step {
	others := []string{"group", "channel", "relay"}
	if action.IsLink(t.Arg, others...) {
		return action.UseLink(t.Arg)
	}
	link := &action.Field{Label: "Link", Placeholder: "godwit://…", Text: strings.TrimSpace(t.Arg), Kind: action.Link}
	note := &action.Field{Label: "Note (optional)", Placeholder: "So that they know it is you", Kind: action.Sentence, Optional: true}
	p := &action.Page{Title: "Add a contact", Fields: []*action.Field{link, note}, Escape: "cancel"}
	if t.Arg == "" {
		p.Body = []action.Para{action.Dim("Paste the invite that they gave you.")}
	} else {
		p.Focus = note
	}
	p.Choices = action.Enter("send the request", func() action.Step {
		invite, greeting := link.Text, note.Text
		if action.IsLink(invite, others...) {
			return action.Steps{action.Close{}, action.UseLink(invite)}
		}
		p.Focus = link // where any mistake is
		var done string
		overTor := client.LinkReach(invite) == client.OverTor && client.TorInstalled() == nil
		if overTor {
			done = words.NeedsTor
		}
		call := m.env.OpenChat("Adding…", done, func(ctx context.Context) (string, error) {
			added, err := m.env.Client.AddContact(ctx, invite, greeting)
			return added.Account, err
		})
		call.OverTor = overTor
		return call
	})
	return p
}
