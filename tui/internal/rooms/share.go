package rooms

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Invite makes a contact invite. In a room that others can be brought into, the screen first asks which is meant.
func (m *Model) Invite(action.Target) action.Step {
	contact := m.people.Invite(client.InviteOptions{})
	if !m.Shareable() {
		return contact
	}
	p := m.shareMenu()
	p.Shorthand = func(string) action.Step { return contact }
	return p
}

// Share lists the ways to bring someone into the open group or channel.
func (m *Model) Share(action.Target) action.Step { return m.shareMenu() }

func (m *Model) shareMenu() *action.Page {
	g, c := m.Group, m.Channel
	p := &action.Page{Title: "Invite", Width: 50, View: true}
	add := func(word, label string, do func() action.Step) {
		p.Rows = append(p.Rows, action.Row{Label: label, Choices: []action.Choice{{Key: "enter", Label: "choose", Word: word, Do: do}}})
	}
	instead := func(do func() action.Step) func() action.Step {
		return func() action.Step { return action.Steps{action.Close{All: true}, do()} }
	}
	var link func() action.Step
	if c.ID != "" {
		link = func() action.Step { return m.channelLink(c) }
		add("link", "A link to this channel", instead(link))
	}
	const straightIn = "A link that lets people straight in"
	oneLink := func() action.Step { return m.oneLink(g, 0) }
	if g.Team && mayLetIn(g) {
		link = oneLink
		add("link", straightIn, instead(link))
		add("ask", "A link with which they ask to join", instead(func() action.Step { return m.groupLink(g, 0) }))
	} else if g.Can.Has(client.CanInviteByLink) {
		link = func() action.Step { return m.groupLink(g, 0) }
		add("link", "A link to this group", instead(link))
	}
	if g.Can.Has(client.CanInviteByLink) {
		add("once", "A link to this group, for one person", instead(func() action.Step { return m.groupLink(g, 1) }))
	}
	if g.Can.Has(client.CanInviteContact) {
		add("contact", "One of my contacts, straight to this group", func() action.Step { return m.pickInvitee(g) })
		add("invites", "See or revoke this group's invites", func() action.Step { return m.groupInvites(g) })
	}
	if !g.Team && mayLetIn(g) {
		add("open", straightIn, instead(oneLink))
	}
	add("friend", "Someone to be my contact instead", instead(func() action.Step { return m.people.Invite(client.InviteOptions{}) }))
	p.Shorthand = func(typed string) action.Step {
		switch {
		case link != nil && (c.ID != "" || typed == "" || isLinkChoice(typed)):
			return link()
		case typed != "":
			return m.pickInvitee(g)
		}
		return nil
	}
	return p
}

// isLinkChoice reports whether typed is meant for the page of the link that /share alone makes.
func isLinkChoice(typed string) bool {
	word, _ := words.First(typed)
	return word == "save" || word == "widen" || word == "uses"
}

func (m *Model) channelLink(c client.ChannelInfo) action.Step {
	caution := words.Sentence(c.Warning)
	if c.OwnHost && m.env.Status.Reach.Chosen == client.Internet {
		caution += " " + words.ShowsIP
	}
	p := m.account.LinkPage("Link to "+m.env.ChatName(client.Chat{Kind: client.Channel, Name: c.Name}),
		"Anyone with this link can read the channel. They run godwit with it, or paste it after /join.", c.Link, "It never expires.", caution)
	if c.OwnHost {
		m.account.OfferReach(p, client.LinkReach(c.Link), func() action.Step {
			read := func(ctx context.Context) (client.ChannelInfo, error) { return m.env.Client.Channel(ctx, c.ID) }
			return action.Fetch("Working…", read, m.channelLink).Under(p.Title)
		})
	}
	return p
}

func (m *Model) groupLink(g client.GroupInfo, uses int) action.Step {
	const about = "With this link people can ask to join, and an administrator lets them in. They run godwit with it, or paste it after /join."
	title := "Invite to " + m.groupName(g)
	return action.Fetch("Asking the host…", func(ctx context.Context) (client.GroupInvite, error) {
		return m.env.Client.InviteToGroup(ctx, g.ID, client.GroupInviteOptions{MaxUses: uses})
	}, func(invite client.GroupInvite) action.Step {
		validity := m.account.Validity(invite.Invite)
		if !g.OwnHost {
			return m.account.LinkPage(title, about, invite.Link, validity, words.Sentence(g.Warning))
		}
		p := m.account.LinkPage(title, about, invite.Link, validity, strings.TrimSpace(m.account.Caution(invite.Reach)+" The group works while your Godwit runs."))
		m.account.OfferReach(p, invite.Reach, func() action.Step { return m.groupLink(g, uses) })
		return p
	}).Under(title)
}

func (m *Model) pickInvitee(g client.GroupInfo) action.Step {
	isIn := func(account string) bool {
		return slices.ContainsFunc(g.Members, func(member client.GroupMember) bool { return member.Account == account })
	}
	return m.people.Pick("Invite to "+m.groupName(g), isIn, func(who client.Contact) action.Step {
		invite := func() action.Step {
			return action.After("Asking the host…", func(ctx context.Context) error {
				_, err := m.env.Client.InviteToGroup(ctx, g.ID, client.GroupInviteOptions{Contact: who.Account})
				return err
			}, action.Steps{action.Close{All: true}, action.Done{Text: "Invited " + who.Name + ". They will find it in their requests."}})
		}
		check := func(ctx context.Context) (string, error) { return m.env.Client.OutOfReach(ctx, g.ID, who.Account) }
		return action.Fetch("Working…", check, func(why string) action.Step {
			if why == "" {
				return invite()
			}
			p := &action.Page{Title: "Invite " + who.Name + "?", Body: []action.Para{action.Warning(words.Sentence(why))}, Escape: "cancel"}
			if g.OwnHost {
				p.Choices = []action.Choice{{Key: "w", Label: "widen my reach", Do: func() action.Step { return m.account.Widen(why, invite) }}}
			}
			p.Choices = append(p.Choices, action.Choice{Key: "y", Label: "invite anyway", Do: invite})
			return p
		})
	})
}

func (m *Model) groupInvites(g client.GroupInfo) action.Step {
	p := &action.Page{Title: "Invites to " + m.groupName(g), Noun: "invite", Empty: "Asking the host…", View: true, Remote: true}
	read := func(ctx context.Context) ([]client.GroupInvite, error) { return m.env.Client.GroupInvites(ctx, g.ID) }
	return action.Live(p, read, func(invites []client.GroupInvite) {
		p.Empty = "No invite is open."
		p.Rows = action.Rows(invites, func(invite client.GroupInvite) action.Row {
			row := action.Row{ID: invite.ID, Label: "Link", Right: "used " + words.Count(invite.Uses, "time"), Names: []string{invite.For}}
			row.Detail = strings.TrimSpace("Made by " + invite.From + ". " + m.account.Validity(invite.Invite) + " " + powers(invite))
			if invite.For != "" {
				row.Label = "For " + invite.For
			}
			if invite.Approve {
				row.Label = "Link that lets people straight in"
			}
			if invite.MaxUses > 0 {
				row.Right = fmt.Sprintf("used %d of %d", invite.Uses, invite.MaxUses)
			}
			row.Choices = []action.Choice{{Key: "x", Label: "revoke", Do: func() action.Step {
				return action.Do("Revoked.", func(ctx context.Context) error { return m.env.Client.RevokeGroupInvite(ctx, g.ID, invite.ID) })
			}}}
			return row
		})
	})
}
