package tui

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// room is what is known of the open chat if it is a group or a channel. The
// other is then zero.
type room struct {
	group   client.GroupInfo
	channel client.ChannelInfo
	reads   int // counts the reads begun, so that only the last one is taken

	fetching bool // older posts
}

func (m *model) loadRoom() tea.Cmd {
	r, id := &m.room, m.open
	if r.group.ID != id && r.channel.ID != id {
		*r = room{reads: r.reads}
	}
	r.reads++
	read := r.reads
	// On a failure the room's actions are simply not on offer.
	switch m.chat().Kind {
	case client.Group:
		return call(m.ctx, m.readGroup(id), func(group client.GroupInfo, err error) tea.Cmd {
			if err == nil && read == r.reads {
				r.group = group
			}
			return nil
		})
	case client.Channel:
		return call(m.ctx, m.readChannel(id), func(channel client.ChannelInfo, err error) tea.Cmd {
			if err == nil && read == r.reads {
				r.channel = channel
			}
			return nil
		})
	}
	return nil
}

func (m *model) readGroup(id string) func(context.Context) (client.GroupInfo, error) {
	return func(ctx context.Context) (client.GroupInfo, error) { return m.client.Group(ctx, id) }
}

func (m *model) readChannel(id string) func(context.Context) (client.ChannelInfo, error) {
	return func(ctx context.Context) (client.ChannelInfo, error) { return m.client.Channel(ctx, id) }
}

// roomSummary goes beside the name in the header.
func (m *model) roomSummary() string {
	switch g, c := &m.room.group, &m.room.channel; {
	case isMember(m):
		return words.Count(len(g.Members), "member")
	case g.ID != "":
		return string(g.State)
	case c.Closed:
		return "closed"
	default:
		return words.Gist(c.Description)
	}
}

// mentionable returns the names that may follow an @ in the open chat.
func (m *model) mentionable() (names []string) {
	for _, member := range m.room.group.Members {
		if !member.Me && member.Mention != "" {
			names = append(names, inert.Line(member.Mention))
		}
	}
	for _, writer := range m.room.channel.Writers {
		if writer.Account != m.account.ID && writer.Mention != "" {
			names = append(names, inert.Line(writer.Mention))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func inGroup(m *model) bool   { return m.room.group.ID != "" }
func inChannel(m *model) bool { return m.room.channel.ID != "" }
func isMember(m *model) bool  { return m.room.group.State == client.GroupJoined }
func ownsGroup(m *model) bool { return isMember(m) && m.room.group.Role == client.GroupOwner }

func mayInvite(m *model) bool {
	return isMember(m) && (m.room.group.Role != client.GroupOrdinary || m.room.group.Policy != client.InviteAdmins)
}

func mayLeave(m *model) bool {
	state := m.room.group.State
	return (isMember(m) || state == client.GroupPending || state == client.GroupPaused) && !ownsGroup(m)
}

func mayForget(m *model) bool {
	return inGroup(m) && !isMember(m) && m.room.group.State != client.GroupPending
}

func ownsChannel(m *model) bool {
	return m.room.channel.Role == client.ChannelOwner && !m.room.channel.Closed
}

func roomActions() []action {
	return slices.Concat(
		section("This group", anywhere,
			action{title: "Invite to this group", command: "share", when: mayInvite, run: (*model).showShare},
			action{title: "Members", command: "members", when: inGroup, run: (*model).showMembers},
			action{title: "Group settings", command: "info", when: inGroup, run: (*model).showGroup},
			action{title: "My nickname here", command: "nick", arg: "[NAME]", when: isMember, run: (*model).setNickname},
			action{title: "Ask for a new key", command: "recover", when: isMember, run: (*model).recoverGroup},
			action{title: "Replace the group's secret", command: "rotate", when: ownsGroup, run: (*model).rotateGroup},
			action{title: "Leave this group", command: "leave", when: mayLeave, run: (*model).leaveGroup},
			action{title: "Close this group", command: "close", when: ownsGroup, run: (*model).closeGroup},
			action{title: "Delete this group from here", command: "forget", when: mayForget, run: (*model).forgetGroup},
		),
		section("This channel", anywhere,
			action{title: "Share this channel", command: "share", when: inChannel, run: (*model).showShare},
			action{title: "Moderators", command: "moderators", when: inChannel, run: (*model).showModerators},
			action{title: "Channel settings", command: "info", when: inChannel, run: (*model).showChannel},
			action{title: "Unfollow this channel", command: "unfollow", when: inChannel, run: (*model).unfollowChannel},
			action{title: "Close this channel", command: "close", when: ownsChannel, run: (*model).closeChannel},
		),
	)
}

// creator makes a group or a channel, and returns its ID and any warning about its host.
type creator func(ctx context.Context, name, description, host string) (id, caution string, err error)

// showCreate is the form for a new group or channel.
func (m *model) showCreate(title, about, name string, create creator) tea.Cmd {
	home := m.account.Home
	fields := []*dialog.Field{dialog.NewField("Name", name, maxName), dialog.NewField("Description (optional)", "", maxNote), linkField("")}
	fields[2].Label, fields[2].Placeholder = "Host (optional)", "Your own relay, unless you paste another's link"
	d := &dialog.Dialog{Title: title, Fields: fields, Escape: "cancel", Width: 68}
	d.Body = []dialog.Para{{Text: about + " Its host is permanent: it stays there even if you move."}}
	if !home.Reach.Far() {
		d.Body = append(d.Body, warning("Your own relay can be reached from "+words.Reach(home.Reach)+"."))
	}
	d.Choices = dialog.Enter("create", func() tea.Cmd {
		name, description, host := fields[0].Value(), fields[1].Value(), fields[2].Value()
		if name == "" {
			d.Focus(0)
			d.Fail("Type a name first.")
			return nil
		}
		var caution string
		return ask(m, d, "Asking the host…", func(ctx context.Context) (chat client.Chat, err error) {
			if chat.ID, caution, err = create(ctx, name, description, host); err != nil {
				return chat, err
			}
			return m.client.Chat(ctx, chat.ID)
		}, func(chat client.Chat) tea.Cmd {
			if caution != "" {
				m.toast = warning(words.Sentence(caution))
			}
			return m.arriveAt(chat)
		})
	})
	return m.push(d)
}

// showProfile is the form that changes a group's or channel's name and
// description. It passes on only what was changed.
func (m *model) showProfile(name, description string, save func(ctx context.Context, name, description *string) error) tea.Cmd {
	fields := []*dialog.Field{dialog.NewField("Name", name, maxName), dialog.NewField("Description", description, maxNote)}
	before := []string{fields[0].Value(), fields[1].Value()}
	d := &dialog.Dialog{Title: "Name and description", Fields: fields, Escape: "cancel"}
	d.Choices = dialog.Enter("save", func() tea.Cmd {
		var changed [2]*string
		for i, f := range fields {
			if f.Value() != before[i] {
				changed[i] = new(f.Value())
			}
		}
		if changed == [2]*string{} {
			m.close(d)
			return nil
		}
		return m.finish(d, "Saved.", func(ctx context.Context) error { return save(ctx, changed[0], changed[1]) })
	})
	return m.push(d)
}

// aboutRoom is the start of a group's or channel's settings.
func aboutRoom(name, description, host, caution string) []dialog.Para {
	body := []dialog.Para{fact("Name", inert.Line(name))}
	if description != "" {
		body = append(body, fact("About", description))
	}
	body = append(body, fact("Host", inert.Line(host)+" (permanent)"))
	if caution != "" {
		body = append(body, dialog.Para{Label: " ", Text: words.Sentence(caution), Tone: theme.Warn})
	}
	return body
}
