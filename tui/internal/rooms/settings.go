package rooms

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

type policy struct {
	value      client.InvitePolicy
	word, text string
}

var policies = []policy{
	{client.InviteAdmins, "administrators", "Only administrators"},
	{client.InviteContacts, "contacts", "Members too, straight to their contacts"},
	{client.InviteAnyone, "links", "Members too, also by link"},
}

// GroupSettings shows the open group.
func (m *Model) GroupSettings(action.Target) action.Step {
	p := &action.Page{Title: "Group settings", Width: 76, View: true}
	return m.liveGroup(p, func(g client.GroupInfo) {
		p.Body = append(about(g.Name, g.Description, g.Host, g.Warning), action.Fact("Members", fmt.Sprintf("%d, of at most %d", len(g.Members), g.Capacity)))
		for _, policy := range policies {
			if policy.value == g.Policy {
				p.Body = append(p.Body, action.Fact("Who invites", policy.text))
			}
		}
		p.Body = append(p.Body, action.Fact("Who posts", postings[g.Posting]), action.Fact("Newcomers", historyText(g.History)))
		secrecy := words.GroupSecrecy(g, m.env.Account.ID)
		p.Body = append(p.Body, action.Fact("Privacy", secrecy.Privacy()+". The host sees the name, the description and who is a member."))
		if secrecy.HeldBack() {
			p.Body = append(p.Body, action.Fact("Limit", secrecy.Why()))
		}
		if g.Role != "" {
			p.Body = append(p.Body, action.Fact("Your role", words.Capital(string(g.Role))))
		}
		if g.Note != "" {
			p.Body = append(p.Body, action.Para{Label: "State", Text: words.Sentence(g.Note), Tone: theme.Warn})
		}
		if g.RotationDue && !g.ForwardSecret { // a new key chain shuts them out without the owner
			p.Body = append(p.Body, action.Fact("Secret", "A member has gone. The owner's Godwit replaces the secret as soon as it is online."))
		}
		p.Choices, p.Shorthand = []action.Choice{{Key: "m", Label: "members", Do: action.Go(action.Run{Name: "members"})}}, nil
		if g.Can.Has(client.CanUpdate) {
			m.offerGroupUpdates(p, g)
		}
		p.Choices = append(p.Choices, rehostChoice(g.Can)...)
	})
}

func (m *Model) offerGroupUpdates(p *action.Page, g client.GroupInfo) {
	update := func(change client.GroupUpdate) action.Step {
		return action.Do("Saved.", func(ctx context.Context) error { return m.env.Client.UpdateGroup(ctx, g.ID, change) })
	}
	offerEdit(p, g.Name, g.Description, func(name, description *string) action.Step {
		return update(client.GroupUpdate{Name: name, Description: description})
	})
	p.Choices = append(p.Choices,
		action.Choice{Key: "w", Label: "who invites", Word: "policy", Do: func() action.Step {
			return &action.Page{
				Title: "Who may invite?", Body: []action.Para{action.Dim("Whoever invites, an administrator approves.")}, Width: 54,
				Rows: action.Rows(policies, func(p policy) action.Row {
					return action.Option(p.text, p.value == g.Policy, func() action.Step { return update(client.GroupUpdate{Policy: &p.value}) }, p.word)
				}),
			}
		}},
		postingChoice(g, update), historyChoice(update),
		action.Choice{Key: "s", Label: "size", Word: "capacity", Do: func() action.Step {
			return action.Prompt("Size of the group", "The most members that it may have.", action.Field{Text: strconv.Itoa(g.Capacity)}, func(typed string) action.Step {
				capacity, err := strconv.Atoi(typed)
				if err != nil || capacity < 1 {
					return action.Refuse("type a whole number, such as 50", "")
				}
				return update(client.GroupUpdate{Capacity: &capacity})
			})
		}},
	)
}

// ChannelSettings shows the open channel.
func (m *Model) ChannelSettings(action.Target) action.Step {
	p := &action.Page{Title: "Channel settings", Width: 68, View: true}
	return m.liveChannel(p, func(c client.ChannelInfo) {
		p.Body = append(about(c.Name, c.Description, c.Host, c.Warning),
			action.Para{Label: "Privacy", Text: "Public: posts are signed, but not encrypted.", Tone: theme.Warn},
			action.Fact("Created", words.Day(c.CreatedAt, m.env.Now())), action.Fact("Your role", words.Capital(string(c.Role))),
		)
		if c.Closed {
			p.Body = append(p.Body, action.Fact("State", "Closed"))
		}
		p.Choices, p.Shorthand = []action.Choice{{Key: "m", Label: "moderators", Do: action.Go(action.Run{Name: "moderators"})}}, nil
		if c.Can.Has(client.CanUpdate) {
			offerEdit(p, c.Name, c.Description, func(name, description *string) action.Step {
				return action.Do("Saved.", func(ctx context.Context) error {
					return m.env.Client.UpdateChannel(ctx, c.ID, client.ChannelUpdate{Name: name, Description: description})
				})
			})
		}
		p.Choices = append(p.Choices, rehostChoice(c.Can)...)
	})
}

// offerEdit adds the way to change a room's name and description. save is given only what was changed.
func offerEdit(p *action.Page, name, description string, save func(name, description *string) action.Step) {
	p.Shorthand = func(typed string) action.Step {
		switch setting, value := words.First(typed); setting {
		case "name":
			return save(&value, nil)
		case "description":
			return save(nil, &value)
		}
		return nil
	}
	p.Choices = append(p.Choices, action.Choice{Key: "e", Label: "edit", Do: func() action.Step {
		before := []string{strings.TrimSpace(inert.Line(name)), strings.TrimSpace(inert.Line(description))}
		fields := []*action.Field{
			{Label: "Name", Text: before[0], Optional: true},
			{Label: "Description", Text: before[1], Kind: action.Sentence, Optional: true},
		}
		return &action.Page{Title: "Name and description", Fields: fields, Escape: "cancel", Choices: action.Enter("save", func() action.Step {
			var changed [2]*string
			for i, f := range fields {
				if f.Text != before[i] {
					changed[i] = new(f.Text)
				}
			}
			if changed == [2]*string{} {
				return action.Done{Text: "Nothing was changed."}
			}
			return save(changed[0], changed[1])
		})}
	}})
}

// about is the start of a group's or channel's settings.
func about(name, description, host, caution string) []action.Para {
	body := []action.Para{action.Fact("Name", inert.Line(name))}
	if description != "" {
		body = append(body, action.Fact("About", description))
	}
	body = append(body, action.Fact("Host", inert.Line(host)))
	if caution != "" {
		body = append(body, action.Para{Label: " ", Text: words.Sentence(caution), Tone: theme.Warn})
	}
	return body
}
