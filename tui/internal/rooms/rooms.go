// Package rooms holds what is known of the open group or channel, and the flows about both.
package rooms

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/tui/internal/account"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Room is a group or a channel. The other is zero, and so are both for a chat with a person.
type Room struct {
	Group   client.GroupInfo
	Channel client.ChannelInfo
}

// Model is the open chat's room.
type Model struct {
	Room
	env     *action.Env
	account *account.Model
	people  *people.Model
}

// New returns a model with no room open.
func New(env *action.Env, own *account.Model, contacts *people.Model) *Model {
	return &Model{env: env, account: own, people: contacts}
}

// Read returns the room of a chat.
func Read(ctx context.Context, c *client.Client, chat client.Chat) (room Room, err error) {
	switch {
	case chat.Can.Has(client.CanViewGroup):
		room.Group, err = c.Group(ctx, chat.ID)
	case chat.Can.Has(client.CanViewChannel):
		room.Channel, err = c.Channel(ctx, chat.ID)
	}
	return room, err
}

// ID returns the room's chat, or "".
func (r *Room) ID() string { return cmp.Or(r.Group.ID, r.Channel.ID) }

// Shareable reports whether the user can bring others in.
func (r *Room) Shareable() bool {
	return r.Group.Can.Has(client.CanInviteContact) || r.Channel.Link != ""
}

// Summary goes beside the room's name.
func (r *Room) Summary() string {
	switch {
	case r.Group.State == client.GroupJoined:
		return words.Count(len(r.Group.Members), "member")
	case r.Group.ID != "":
		return string(r.Group.State)
	case r.Channel.Closed:
		return "closed"
	}
	return words.Gist(r.Channel.Description)
}

// Handle is what follows an @ to mention somebody. About tells namesakes apart.
type Handle struct{ Name, About string }

// Mentionable returns what may follow an @.
func (m *Model) Mentionable() (list []Handle) {
	add := func(account, handle, name string) {
		if account == m.env.Account.ID || handle == "" {
			return
		}
		var about string
		if strings.Contains(handle, "#") {
			about = name + " (" + protocol.AccountID(account).Short() + ")"
		}
		list = append(list, Handle{inert.Line(handle), inert.Line(about)})
	}
	for _, member := range m.Group.Members {
		add(member.Account, member.Mention, member.Name)
	}
	for _, writer := range m.Channel.Writers {
		add(writer.Account, writer.Mention, writer.Name)
	}
	slices.SortFunc(list, func(a, b Handle) int { return cmp.Compare(a.Name, b.Name) })
	if m.Group.ID != "" {
		list = append(list, Handle{"all", "everyone here"})
	}
	return list
}

func (m *Model) groupName(g client.GroupInfo) string {
	return m.env.ChatName(client.Chat{Kind: client.Group, Name: g.Name})
}

// liveGroup has a page show the open group at once, and then afresh after every change.
func (m *Model) liveGroup(p *action.Page, show func(client.GroupInfo)) *action.Page {
	id := m.Group.ID
	show(m.Group)
	return action.Live(p, func(ctx context.Context) (client.GroupInfo, error) { return m.env.Client.Group(ctx, id) }, show)
}

func (m *Model) liveChannel(p *action.Page, show func(client.ChannelInfo)) *action.Page {
	id := m.Channel.ID
	show(m.Channel)
	return action.Live(p, func(ctx context.Context) (client.ChannelInfo, error) { return m.env.Client.Channel(ctx, id) }, show)
}
