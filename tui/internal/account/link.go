package account

import (
	"context"
	"io"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// LinkPage shows a link with the ways to pass it on. The caution may be empty.
func (m *Model) LinkPage(title, about, link, validity, caution string) *action.Page {
	p := &action.Page{Title: title, Link: link, View: true}
	p.Body = []action.Para{{Text: about}, {}, {Text: link, Tone: theme.Accent}, {}, action.Dim(validity)}
	if caution != "" {
		p.Body = append(p.Body, action.Warning(caution))
	}
	p.Choices = []action.Choice{{Key: "s", Label: "save to a file", Do: func() action.Step {
		return action.AskPath("Save the link", "godwit-invite.txt", func(name string) action.Step { return m.SaveLink(link, name) })
	}}}
	return p
}

// SaveLink writes a link to a new file.
func (m *Model) SaveLink(link, file string) action.Step {
	return m.env.SaveAs(file, func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, link+"\n")
		return err
	})
}

// Validity says how long an invite works.
func (m *Model) Validity(invite client.Invite) string {
	return "It works until " + m.env.Moment(invite.ExpiresAt) + "."
}

// Caution is what to know before passing on a link to the user's own relay.
func (m *Model) Caution(link client.Reach) string {
	return strings.TrimSpace(words.LinkCaution(link, m.env.Status.Reach) + " " + words.ReachTrouble(m.env.Status.Reach))
}

// OfferReach adds to a link's page the way to make one that gets further.
func (m *Model) OfferReach(p *action.Page, link client.Reach, again func() action.Step) {
	if m.env.Account.Home.Embedded && !link.Far() {
		p.Choices = append(p.Choices, action.Choice{Key: "w", Label: "widen its reach", Do: func() action.Step {
			return m.Widen("", func() action.Step { return action.Steps{action.Close{Page: p}, again()} })
		}})
	}
}
