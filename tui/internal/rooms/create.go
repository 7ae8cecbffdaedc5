package rooms

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// NewGroup creates a private group.
func (m *Model) NewGroup(t action.Target) action.Step {
	return m.create("New private group", "Only members can read a group.", t.Arg,
		func(ctx context.Context, name, description, host string) (string, string, error) {
			g, err := m.env.Client.CreateGroup(ctx, client.NewGroup{Name: name, Description: description, Relay: host})
			return g.ID, g.Warning, err
		})
}

// NewChannel creates a public channel.
func (m *Model) NewChannel(t action.Target) action.Step {
	return m.create("New public channel", "A channel is not encrypted: its host and anyone with the link can read it.", t.Arg,
		func(ctx context.Context, name, description, host string) (string, string, error) {
			c, err := m.env.Client.CreateChannel(ctx, client.NewChannel{Name: name, Description: description, Relay: host})
			return c.ID, c.Warning, err
		})
}

// creator makes a group or a channel, and returns its ID and any warning about its host.
type creator func(ctx context.Context, name, description, host string) (id, caution string, err error)

func (m *Model) create(title, about, typed string, create creator) action.Step {
	name := &action.Field{Label: "Name", Text: typed}
	description := &action.Field{Label: "Description (optional)", Kind: action.Sentence, Optional: true}
	host := &action.Field{Label: "Host (optional)", Placeholder: "Your own relay, unless you paste another's link", Kind: action.Link, Optional: true}
	p := &action.Page{Title: title, Fields: []*action.Field{name, description, host}, Escape: "cancel", Width: 68}
	p.Body = action.Text(about + " You can move it to another host later.")
	if reach := m.env.Account.Home.Reach; !reach.Far() {
		p.Body = append(p.Body, action.Warning("Your own relay can be reached from "+words.Reach(reach)+"."))
	}
	p.Choices = action.Enter("create", func() action.Step {
		if name.Text == "" {
			p.Focus = name
			return action.Refuse("type a name first", "")
		}
		name, description, host := name.Text, description.Text, host.Text
		return action.Fetch("Asking the host…", func(ctx context.Context) (open action.Open, err error) {
			id, caution, err := create(ctx, name, description, host)
			if err != nil {
				return open, err
			}
			if caution != "" {
				open.Note = action.Warning(words.Sentence(caution))
			}
			open.Note.Spoken = strings.TrimSpace(open.Note.Spoken + " /share lets others in.")
			open.Chat, err = m.env.Client.Chat(ctx, id)
			return open, err
		}, func(open action.Open) action.Step { return open })
	})
	return p
}

// Join takes a link to a group or a channel.
func (m *Model) Join(t action.Target) action.Step {
	others := []string{"invite", "relay"}
	if action.IsLink(t.Arg, others...) {
		return action.UseLink(t.Arg)
	}
	field := &action.Field{Label: "Link", Placeholder: "godwit://…", Text: strings.TrimSpace(t.Arg), Kind: action.Link}
	return &action.Page{
		Title: "Join a group or follow a channel", Fields: []*action.Field{field}, Escape: "cancel",
		Body: []action.Para{action.Dim("A group is private, and one of its administrators lets you in. A channel is public.")},
		Choices: action.Enter("join", func() action.Step {
			link := field.Text
			if action.IsLink(link, others...) {
				return action.Steps{action.Close{}, action.UseLink(link)}
			}
			call := m.env.OpenChat("Asking its host…", "", func(ctx context.Context) (string, error) {
				if action.IsLink(link, "channel") {
					channel, err := m.env.Client.FollowChannel(ctx, link)
					return channel.ID, err
				}
				group, err := m.env.Client.JoinGroup(ctx, link)
				return group.ID, err
			})
			if client.LinkReach(link) == client.OverTor {
				call.Busy, call.OverTor = words.NeedsTor, true
			}
			return call
		}),
	}
}
