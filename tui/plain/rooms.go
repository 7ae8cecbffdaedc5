package plain

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var errNoRoom = refusal("this is for a group or a channel", "open one first, with /go")

// in keeps a command to one kind of chat.
func in(kind client.ChatKind, run handler) handler {
	return func(s *session, ctx context.Context, arg string) error {
		if s.chat.Kind != kind {
			return refusal("this is for a "+string(kind), "open one first, with /go")
		}
		return run(s, ctx, arg)
	}
}

// ending returns a command that cannot be undone, and so asks first.
func ending(verb string, call func(*client.Client, context.Context, string) error) handler {
	return func(s *session, ctx context.Context, _ string) error {
		if err := s.confirm("%s the %s?", verb, chatName(s.chat)); err != nil {
			return err
		}
		return s.do(ctx, "Done.", func(ctx context.Context) error { return call(s.client, ctx, s.chat.ID) })
	}
}

func (s *session) closeRoom(ctx context.Context, _ string) error {
	const verb = "Close, for everyone and for ever,"
	switch s.chat.Kind {
	case client.Group:
		return ending(verb, (*client.Client).CloseGroup)(s, ctx, "")
	case client.Channel:
		return ending(verb, (*client.Client).CloseChannel)(s, ctx, "")
	}
	return errNoRoom
}

func (s *session) newGroup(ctx context.Context, arg string) error {
	return s.newRoom(ctx, arg, func(ctx context.Context, name string) (string, string, error) {
		group, err := s.client.CreateGroup(ctx, client.NewGroup{Name: name})
		return group.ID, group.Warning, err
	})
}

func (s *session) newChannel(ctx context.Context, arg string) error {
	return s.newRoom(ctx, arg, func(ctx context.Context, name string) (string, string, error) {
		channel, err := s.client.CreateChannel(ctx, client.NewChannel{Name: name})
		return channel.ID, channel.Warning, err
	})
}

func (s *session) newRoom(ctx context.Context, arg string, create func(context.Context, string) (id, warning string, err error)) error {
	name, err := s.needed(arg, "What is it called?")
	if err != nil {
		return err
	}
	return s.do(ctx, "/share lets others in.", func(ctx context.Context) error {
		id, warning, err := create(ctx, name)
		if err != nil {
			return err
		}
		s.warn(warning)
		return s.open(ctx, id)
	})
}

func (s *session) warn(warning string) {
	if warning != "" {
		s.say("Warning: %s", words.Sentence(warning))
	}
}

func (s *session) share(ctx context.Context, arg string) (err error) {
	if s.chat.Kind == client.Channel {
		channel, err := s.client.Channel(ctx, s.chat.ID)
		if err == nil {
			s.warn(channel.Warning)
			s.say("Anyone can follow this channel with the link on the next line.")
			s.say("%s", channel.Link)
		}
		return err
	}
	var options client.GroupInviteOptions
	if s.chat.Kind != client.Group {
		return errNoRoom
	} else if arg != "" {
		if options.Contact, err = s.client.FindPerson(ctx, arg); err != nil {
			return err
		}
		if why, _ := s.client.OutOfReach(ctx, s.chat.ID, options.Contact); why != "" { // the invite meets the same error
			if err := s.confirm("%s If it is your own relay, /reach public mends that. Invite them anyway?", words.Sentence(why)); err != nil {
				return err
			}
		}
	}
	invite, err := within(ctx, func(ctx context.Context) (client.GroupInvite, error) {
		return s.client.InviteToGroup(ctx, s.chat.ID, options)
	})
	if err == nil && arg != "" {
		s.say("Invited: %s.", invite.For)
	} else if err == nil {
		s.cautionOf(invite.Reach)
		s.say("Anyone can ask to join with the link on the next line, until %s.", s.moment(invite.ExpiresAt))
		s.say("%s", invite.Link)
	}
	return err
}

// firstWord splits a word, in lower case, off the start of text.
func firstWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return strings.ToLower(word), strings.TrimSpace(rest)
}

var policies = map[string]client.InvitePolicy{"administrators": client.InviteAdmins, "contacts": client.InviteContacts, "links": client.InviteAnyone}

func (s *session) info(ctx context.Context, arg string) error {
	if arg == "" {
		return s.describe(ctx)
	}
	var update client.GroupUpdate
	setting, value := firstWord(arg)
	capacity, _ := strconv.Atoi(value)
	switch policy, isGroup := policies[strings.ToLower(value)], s.chat.Kind == client.Group; {
	case s.chat.Kind == client.Direct:
		return errNoRoom
	case setting == "name":
		update.Name = &value
	case setting == "description":
		update.Description = &value
	case setting == "capacity" && isGroup && capacity > 0:
		update.Capacity = &capacity
	case setting == "policy" && isGroup && policy != "":
		update.Policy = &policy
	default:
		return refusal("that is not a setting", "give name or description and a text; in a group also capacity and a number, or policy and one of administrators, contacts and links")
	}
	return s.do(ctx, "Changed.", func(ctx context.Context) error {
		if s.chat.Kind == client.Channel {
			return s.client.UpdateChannel(ctx, s.chat.ID, client.ChannelUpdate{Name: update.Name, Description: update.Description})
		}
		return s.client.UpdateGroup(ctx, s.chat.ID, update)
	})
}

func (s *session) describe(ctx context.Context) error {
	s.say("%s%s.", words.Capital(chatWords(s.chat)), when{{s.chat.ForwardSecret, "forward secret"}}.words())
	switch s.chat.Kind {
	case client.Group:
		g, err := s.client.Group(ctx, s.chat.ID)
		if err != nil {
			return err
		}
		invites := map[client.InvitePolicy]string{client.InviteContacts: "members invite their contacts", client.InviteAnyone: "members make invite links"}
		s.say("Your role: %s. It has %d of %s, and %s. Its host is %s", cmp.Or(string(g.Role), "none"), len(g.Members),
			words.Count(g.Capacity, "member"), cmp.Or(invites[g.Policy], "only administrators invite"), g.Host)
		s.say("Description: %s", cmp.Or(g.Description, "none."))
	case client.Channel:
		c, err := s.client.Channel(ctx, s.chat.ID)
		if err != nil {
			return err
		}
		s.say("Your role: %s. Its host is %s", c.Role, c.Host)
		s.say("Description: %s", cmp.Or(c.Description, "none."))
	default:
		s.say("The account is %s", s.chat.ID)
	}
	return nil
}

func (s *session) members(ctx context.Context, arg string) error {
	if arg == "" {
		group, err := s.client.Group(ctx, s.chat.ID)
		for _, m := range group.Members {
			s.say("%s: %s%s.", words.Capital(string(m.Role)), m.Name, when{{m.Nickname != "", "nickname " + m.Nickname}, {m.Me, "you"}}.words())
		}
		for _, m := range group.Banned {
			s.say("Banned: %s.", m.Name)
		}
		return err
	}
	word, name := firstWord(arg)
	action := client.GroupAction(word)
	drastic := slices.Contains([]client.GroupAction{client.GroupRemove, client.GroupBan, client.GroupTransfer}, action)
	if !drastic && !slices.Contains([]client.GroupAction{client.GroupUnban, client.GroupPromote, client.GroupDemote}, action) {
		return refusal("that is not something to do to a member", "give remove, ban, unban, promote, demote or transfer, and a name")
	}
	account, err := s.client.FindInGroup(ctx, s.chat.ID, name)
	if err == nil && drastic {
		err = s.confirm("Really %s?", arg)
	}
	if err != nil {
		return err
	}
	return s.do(ctx, "Done.", func(ctx context.Context) error { return s.client.ManageGroup(ctx, s.chat.ID, action, account) })
}

func (s *session) moderators(ctx context.Context, arg string) error {
	channel, err := s.client.Channel(ctx, s.chat.ID)
	word, name := firstWord(arg)
	switch {
	case err != nil:
		return err
	case arg == "":
		for _, w := range channel.Writers {
			s.say("%s: %s.", words.Capital(string(w.Role)), w.Name)
		}
		return nil
	case word != "promote" && word != "demote":
		return refusal("that is not something to do to a moderator", "give promote or demote, and a name")
	}
	account, err := s.client.FindPerson(ctx, name)
	for _, w := range channel.Writers {
		if client.ErrorCode(err) == client.CodeNotFound && words.Fold(w.Name) == words.Fold(name) {
			account, err = w.Account, nil
		}
	}
	if err != nil {
		return err
	}
	return s.do(ctx, "Done.", func(ctx context.Context) error {
		return s.client.SetChannelModerator(ctx, s.chat.ID, account, word == "promote")
	})
}

func (s *session) nick(ctx context.Context, name string) error {
	return s.do(ctx, "Your nickname here: "+cmp.Or(name, "none")+".", func(ctx context.Context) error {
		return s.client.SetGroupNickname(ctx, s.chat.ID, name)
	})
}

func (s *session) recoverKey(ctx context.Context, _ string) error {
	group, err := within(ctx, func(ctx context.Context) (client.GroupInfo, error) { return s.client.RecoverGroup(ctx, s.chat.ID) })
	if err == nil {
		s.say("%s", words.Sentence(cmp.Or(group.Note, "this device has the group's key")))
	}
	return err
}

func (s *session) rotate(ctx context.Context, _ string) error {
	return s.do(ctx, "The group has a new secret.", func(ctx context.Context) error { return s.client.RotateGroup(ctx, s.chat.ID) })
}
