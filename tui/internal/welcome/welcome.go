// Package welcome is the flow that creates, recovers or joins an account on the first run.
//
// It is a stack of questions, so going back keeps the earlier answers. Each passes on the setup so far.
package welcome

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/account"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// recoveryTimeout bounds each wait for a relay during a recovery.
const recoveryTimeout = 4 * time.Minute

// Model is the welcome. Its three functions make the account.
type Model struct {
	Env     *action.Env
	Create  func(context.Context, client.Setup) (*client.Client, error)
	Recover func(context.Context, client.Setup, client.Recovery) (*client.Client, error)
	Join    func(context.Context, client.Joining) (*client.Client, error)
	// Link is the one that the user came with. If it is still set at the end, it has not been used.
	Link string
	// Created is set by the call that makes the account, even if the user quits meanwhile. The owner closes it.
	Created *client.Client

	backup string
}

// ErrIncomplete says that there is neither an account nor the means to make one.
var ErrIncomplete = errors.New("tui: Options needs a Client, or else Create, Recover and Join")

// Complete reports whether all three functions are set.
func (m *Model) Complete() bool { return m.Create != nil && m.Recover != nil && m.Join != nil }

// Start asks for a name. The flow ends with [action.Ready].
func (m *Model) Start() action.Step {
	// People paste the link that they came with.
	name := &action.Field{Label: "Your name", Placeholder: "What others see; you can change it later", Kind: action.Link}
	p := &action.Page{
		Title: "Welcome to Godwit", Fields: []*action.Field{name}, Pinned: true,
		Body: action.Text(
			"Private chat in your terminal. Messages are end-to-end encrypted, and you need no phone number or e-mail address.",
			"Already on Godwit? Type /link there, and paste its link here.",
		),
		Choices: []action.Choice{
			{Key: "enter", Label: "continue", Do: func() action.Step { return m.takeName(name) }},
			{Key: "ctrl+r", Label: "recover my account", Do: func() action.Step { return m.askPhrase(client.Setup{Name: name.Text}) }},
			{Key: "ctrl+c", Label: "quit", Do: action.Go(action.Run{Name: "quit"})},
		},
	}
	switch kind, err := client.LinkKind(m.Link); {
	case m.Link == "":
	case kind == "device":
		name.Text, p.Submit, m.Link = m.Link, true, ""
	case err != nil:
		p.Body = append(p.Body, action.Para{}, action.Warning(words.Error(err)+" Going on without it."))
		m.Link = ""
	case kind == "group":
		if link, err := client.ReadGroupLink(m.Link); err == nil && link.Name != "" {
			p.Body[len(p.Body)-1].Text = "Type your name to join " + inert.Line(link.Name) + "."
		}
	}
	return p
}

func (m *Model) takeName(name *action.Field) action.Step {
	setup := client.Setup{Name: name.Text}
	switch kind, err := client.LinkKind(name.Text); {
	case kind == "device":
		return m.askPassphrase(client.Setup{Link: name.Text})
	case err == nil:
		m.Link = name.Take()
		return action.Again{Text: "That link will be used. Now type your name."}
	case strings.Contains(name.Text, "://"):
		return action.Fail{Err: err}
	case name.Text == "":
		return action.Refuse("type a name first", "")
	case m.Link != "":
		return m.withLink(setup, m.Link, m.createFromLink)
	}
	return m.askHome(setup)
}

func (m *Model) askPhrase(setup client.Setup) action.Step {
	phrase, backup := account.PhraseField(), &action.Field{Label: "Backup file (optional)", Kind: action.Path, Optional: true}
	p := &action.Page{Title: "Recover your account", Fields: []*action.Field{phrase, backup}, Body: []action.Para{
		{Text: "The phrase brings back who you are; a backup, the rest."},
		action.Warning("Your other devices lose access. Without a backup, only the contacts that your relay kept come back."),
		action.Dim("If you still have one of them, type /promote there instead."),
	}}
	p.Choices = action.Enter("continue", func() action.Step {
		if err := client.CheckPhrase(phrase.Text); err != nil {
			p.Focus = phrase
			return action.Fail{Err: err}
		}
		setup.Phrase, m.backup = phrase.Text, backup.Text
		return m.askHome(setup)
	})
	return p
}

func (m *Model) askHome(setup client.Setup) action.Step {
	paste := action.Row{Label: "Someone whose link I have", Detail: "Paste an invite, or a relay's link.", Choices: action.Enter("choose", func() action.Step { return m.askLink(setup) })}
	own := account.ReachRows(func(reach client.Reach) action.Step {
		if err := client.TorInstalled(); err != nil && reach == client.OverTor {
			return action.Fail{Err: err}
		}
		setup := setup
		setup.Reach = reach
		return m.askPassphrase(setup)
	})
	return &action.Page{
		Title: "Who do you want to talk to?", Width: 68, Rows: append([]action.Row{paste}, own...), Default: string(client.ThisComputer),
		Shorthand: func(typed string) action.Step {
			if !strings.Contains(typed, "://") {
				return nil
			}
			return m.withLink(setup, typed, m.askPassphrase)
		},
	}
}

func (m *Model) askLink(setup client.Setup) action.Step {
	link := &action.Field{Label: "Link", Placeholder: "godwit://…", Text: m.Link, Kind: action.Link}
	return &action.Page{
		Title: "Paste the link", Fields: []*action.Field{link}, Body: []action.Para{action.Dim("Line breaks and words around it do no harm.")},
		Choices: action.Enter("continue", func() action.Step { return m.withLink(setup, link.Text, m.askPassphrase) }),
	}
}

// withLink goes on with a link. One to a channel gives the account no home, so it is opened
// afterwards, from the embedded relay. So is one to a group, for an account that is recovered.
func (m *Model) withLink(setup client.Setup, link string, next func(client.Setup) action.Step) action.Step {
	switch kind, err := client.LinkKind(link); {
	case err != nil:
		return action.Fail{Err: err}
	case kind == "group" && setup.Phrase != "" || kind == "channel":
		m.Link = link
	default:
		setup.Link = link
	}
	return next(setup)
}

func (m *Model) askPassphrase(setup client.Setup) action.Step {
	const title = "Lock it with a passphrase?"
	first := &action.Field{Label: "Passphrase (optional)", Placeholder: "Leave empty for none", Kind: action.Secret, Optional: true}
	return &action.Page{
		Title: title, Fields: []*action.Field{first},
		Body: action.Text("It protects your messages on this computer, and is asked for at each start. It cannot be reset."),
		Choices: action.Enter("continue", func() action.Step {
			setup.Passphrase = first.Text
			if setup.Passphrase == "" {
				return m.create(setup)
			}
			again := &action.Field{Label: "The same passphrase again", Kind: action.Secret}
			return &action.Page{Title: title, Fields: []*action.Field{again}, Choices: action.Enter("continue", func() action.Step {
				if again.Text == setup.Passphrase {
					return m.create(setup)
				}
				again.Text = ""
				return action.Refuse("the two differ", "try again, or go back to change the first")
			})}
		}),
	}
}
