package tui

import (
	"context"
	"io"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/qr"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// showInvite makes a contact invite, or in a group or channel asks which kind is meant.
func (m *model) showInvite(string) tea.Cmd {
	if mayInvite(m) || inChannel(m) {
		return m.showShare("")
	}
	return m.inviteContact(client.InviteOptions{})
}

func (m *model) inviteContact(options client.InviteOptions) tea.Cmd {
	d := &dialog.Dialog{Title: "Invite someone", Bare: true}
	read := func(ctx context.Context) (client.Invite, error) { return m.client.Invite(ctx, options) }
	return tea.Batch(m.push(d), ask(m, d, "Making a link…", read, func(invite client.Invite) tea.Cmd {
		about := "Send this link to anyone you want to talk to. They run godwit with it, or paste it after /add."
		if options.Admit {
			about += " One newcomer can also open an account on your relay with it."
		}
		m.present(d, about, invite.Link, m.validity(invite), m.caution(invite.Reach))
		again := func(options client.InviteOptions) tea.Cmd {
			m.close(d)
			return m.inviteContact(options)
		}
		if !options.Admit && !m.account.Home.Embedded {
			d.Choices = append(d.Choices, dialog.Choice{Key: "n", Label: "let a newcomer use my relay", Run: func() tea.Cmd {
				return again(client.InviteOptions{Admit: true})
			}})
		}
		m.offerReach(d, invite.Reach, func() tea.Cmd { return m.inviteContact(options) })
		// The status line and the banners are out of sight here.
		d.Reload = func() tea.Cmd {
			if last := &d.Body[len(d.Body)-1]; last.Tone == theme.Warn {
				*last = warning(m.caution(invite.Reach))
			}
			if m.list.Incoming > 0 {
				d.Note = dialog.Para{Text: requestLine(m.requests[m.list.Incoming-1]) + ". Press " + m.shortcut("requests") + " to answer.", Tone: theme.Accent}
			}
			return nil
		}
		return nil
	}))
}

func (m *model) validity(invite client.Invite) string {
	return "It works until " + words.Moment(invite.ExpiresAt, m.when()) + "."
}

// present fills a bare dialog with a link and the ways to pass it on.
func (m *model) present(d *dialog.Dialog, about, link, validity, caution string) {
	d.Body = append(text(about, link), dialog.Para{}, dim(validity))
	d.Body[2].Tone = theme.Accent
	if caution != "" {
		d.Body = append(d.Body, warning(caution))
	}
	d.Choices = []dialog.Choice{
		{Key: "c", Label: "copy", Run: func() tea.Cmd { return m.copy(link) }},
		{Key: "q", Label: "QR code", Run: func() tea.Cmd { return m.push(&dialog.Dialog{Title: d.Title, Bare: true, Art: qr.Art(link)}) }},
		{Key: "s", Label: "save to a file", Run: func() tea.Cmd {
			return m.askPath("Save the link", "godwit-invite.txt", func(d *dialog.Dialog, name string) tea.Cmd {
				return m.toil(d, "Saving…", func(context.Context, func(string)) (string, error) {
					path, err := files.Create(m.environ, name, func(w io.Writer) error {
						_, err := io.WriteString(w, link+"\n")
						return err
					})
					return "Saved as " + path, err
				}, nil)
			})
		}},
	}
}
