package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chats"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/preferences"
	"github.com/godwit-im/godwit/tui/internal/staying"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// An entry without Start has a presenter in each front end that offers it.

func writing() []action.Action {
	screenKey := func(name, title string, keys ...string) action.Action {
		return action.Action{Name: name, Title: title, Keys: keys, Scope: action.InComposer, KeyOnly: true, Only: action.Screen}
	}
	return []action.Action{
		{Name: "send", Title: "Send", LineTitle: "Send the draft", Keys: keys("enter"), Scope: action.InComposer, KeyOnly: true},
		screenKey("new-line", "New line", "ctrl+j", "alt+enter", "shift+enter"),
		screenKey("complete", "Complete a /command, @name, :emoji: or path; with nothing typed, go to the chat list", "tab"),
		screenKey("select", "With nothing typed, select messages", "up"),
		{
			Name: "newest", Title: "Back to the newest message", LineTitle: "Read this chat's newest messages again", LineArg: "[COUNT]",
			Keys: keys("end"), Scope: action.InComposer, KeyOnly: true,
		},
		screenKey("menu", "Close what is open; else the menu", "esc"),
		{Name: "draft", Title: "Write a message of several lines, for /send", Only: action.Lines},
		{Name: "discard", Title: "Throw the draft away", Only: action.Lines},
	}
}

func (tb *Table) people() []action.Action {
	return []action.Action{
		{Name: "invite", Title: "Invite someone", LineArg: "[FILE]", Start: tb.Rooms.Invite},
		{Name: "add", Title: "Add a contact", Arg: "[LINK]", Start: tb.People.Add},
		{Name: "requests", Title: "Requests", LineArg: "[ACTION NUMBER]", Keys: keys("ctrl+r"), Start: tb.People.ListRequests},
		{Name: "dismiss", Title: "Turn down or withdraw a request; short for /requests dismiss", LineArg: "[NUMBER or NAME]", Only: action.Lines},
		{Name: "contacts", Title: "Contacts and blocked people", LineArg: "[ACTION NAME]", Start: tb.People.Contacts},
	}
}

func (tb *Table) newRooms() []action.Action {
	return []action.Action{
		{Name: "group", Title: "New private group", Arg: "[NAME]", Start: tb.Rooms.NewGroup},
		{Name: "team", Title: "New team", Arg: "[NAME]", Start: tb.Rooms.NewTeam},
		{Name: "channel", Title: "New public channel", Arg: "[NAME]", Start: tb.Rooms.NewChannel},
		{Name: "join", Title: "Join a group or follow a channel", Arg: "[LINK]", Start: tb.Rooms.Join},
	}
}

func (tb *Table) account() []action.Action {
	e, own := tb.env, tb.Account
	first := func(target) bool { return !e.Account.Linked }
	return []action.Action{
		{Name: "move", Title: "Move to another relay", Arg: "[LINK]", LineArg: "[LINK, resume or abandon]", When: first, Start: own.Move},
		{Name: "devices", Title: "Devices", LineArg: "[remove NAME, rename NAME or wake ADDRESS]", Start: own.Devices},
		{Name: "link", Title: "Link a new device", When: first, Start: own.LinkDevice},
		{Name: "promote", Title: "Make this the first device", When: func(target) bool { return e.Account.Linked }, Start: own.Promote},
		{Name: "outbox", Title: "Outbox", LineArg: "[ACTION NUMBER]", Start: tb.with(chats.Outbox)},
		{Name: "name", Title: "Change my name", Arg: "[NAME]", Start: func(t target) step {
			return action.Setting{
				Title: "Your name", About: "People who already know you keep the name that they first saw.",
				Now: e.Account.Name, Done: "Your name is changed.", Set: e.Client.SetName,
			}.Change(t.Arg)
		}},
		{Name: "phrase", Title: "Recovery phrase", When: func(target) bool { return e.Account.HasPhrase }, Start: own.Phrase},
		{Name: "passphrase", Title: "Passphrase", Start: own.Passphrase},
		{Name: "backup", Title: "Back up", LineArg: "[FILE]", Start: own.Backup},
		{Name: "restore", Title: "Restore a backup", LineArg: "[FILE]", Start: own.Restore},
		{Name: "follow-relay", Title: "Move to where my relay asks", Keys: keys("ctrl+g"), When: func(target) bool { return own.Retiring() }, Start: own.FollowRelay},
		{
			Name: "reach", Title: "Choose who can reach me", Arg: "[REACH]", LineArg: "[loopback, lan, public or onion]",
			When: func(t target) bool { return own.ChoosesReach() || t.Arg != "" }, Start: own.Reach,
		},
		{
			Name: "reconnect", Title: "Try to connect now", When: func(target) bool { return e.Status.Connection != client.Online },
			Start: func(target) step { return action.Do("Trying now.", e.Client.Reconnect) },
		},
		{Name: "settings", Title: "Settings", Arg: "[NAME VALUE]", LineArg: "[receipts on or off, lan on or off]", Start: own.Settings},
	}
}

func (tb *Table) chat() []action.Action {
	person := func(name, title string, can client.Ability, flow func(client.Contact) step) action.Action {
		return action.Action{Name: name, Title: title, LineArg: "[NAME]", On: action.OnPerson, When: chatCan(can), Start: onPerson(flow)}
	}
	block := person("block", "Block this person", client.CanBlock, tb.People.Block)
	block.LineArg = "[NUMBER or NAME]"
	return slices.Concat(
		[]action.Action{
			{Name: "attach", Title: "Attach a file", Arg: "[PATH]", LineArg: "[--original] FILE", Keys: keys("ctrl+t"), When: chatCan(client.CanSend)},
			{Name: "editor", Title: "Write in your editor", Keys: keys("ctrl+o"), Only: action.Screen},
			{Name: "alias", Title: "Rename this contact", Arg: "[NAME]", When: chatCan(client.CanSetAlias), Start: func(t target) step {
				return tb.People.Alias(people.Person(t.Chat)).Change(t.Arg)
			}},
			person("verify", "Compare safety numbers", client.CanVerify, tb.People.Verify),
			person("remove", "Remove this contact", client.CanRemoveContact, tb.People.Remove),
			block,
			person("unblock", "Unblock this person", client.CanUnblock, tb.People.Unblock),
		},
		tb.switches("mute", "Muted. It still counts unread messages, but does not notify.",
			func(c client.Chat) bool { return c.Muted }, func(on *bool) client.Organizing { return client.Organizing{Muted: on} }),
		tb.switches("pin", "Pinned to the top of the list.",
			func(c client.Chat) bool { return c.Pinned }, func(on *bool) client.Organizing { return client.Organizing{Pinned: on} }),
		tb.switches("archive", "Archived. It leaves the list until a message arrives, and /go still finds it.",
			func(c client.Chat) bool { return c.Archived }, func(on *bool) client.Organizing { return client.Organizing{Archived: on} }),
		[]action.Action{
			{Name: "notify", Title: "Notifications from this chat", Arg: "[LEVEL]", LineArg: "[all, mentions or none]", Start: tb.with(chats.Notify)},
			{Name: "disappear", Title: "Disappearing messages", Arg: "[TIME]", When: chatCan(client.CanSetTimer), Start: tb.with(chats.Disappear)},
			{
				Name: "info", Title: "About this chat", Start: tb.with(chats.About),
				When: func(t target) bool {
					return !t.Chat.Can.Has(client.CanViewGroup) && !t.Chat.Can.Has(client.CanViewChannel)
				},
			},
			{Name: "export", Title: "Export this chat", Arg: "[FILE]", Start: tb.with(chats.Export)},
		},
	)
}

// switches returns the action that sets a chat apart in some way, and the one that undoes that.
func (tb *Table) switches(verb, done string, is func(client.Chat) bool, change func(on *bool) client.Organizing) []action.Action {
	entry := func(name, done string, on bool) action.Action {
		return action.Action{
			Name: name, Title: words.Capital(name) + " this chat", When: func(t target) bool { return is(t.Chat) != on },
			Start: func(t target) step {
				return action.Do(done, func(ctx context.Context) error { return tb.env.Client.Organize(ctx, t.Chat.ID, change(&on)) })
			},
		}
	}
	return []action.Action{entry(verb, done, true), entry("un"+verb, "", false)}
}

func (tb *Table) group() []action.Action {
	e, g := tb.env, &tb.Rooms.Group
	open := func(target) bool { return g.ID != "" }
	return []action.Action{
		{Name: "share", Title: "Invite to this group", LineArg: "[CONTACT, once or invites]", When: roomCan(&g.Can, client.CanInviteContact), Start: tb.Rooms.Share},
		{Name: "members", Title: "Members", LineArg: "[ACTION NAME]", When: open, Start: tb.Rooms.Members},
		{Name: "rooms", Title: "This team's rooms", LineArg: "[ACTION NAME]", When: func(target) bool { return tb.Rooms.Team() != "" }, Start: tb.Rooms.Rooms},
		{Name: "room", Title: "New room in this team", Arg: "[NAME]", When: roomCan(&g.Can, client.CanAddRoom), Start: tb.Rooms.NewRoom},
		{Name: "info", Title: "Group settings", LineArg: "[name, description, capacity, policy, posting or history, and a VALUE]", When: open, Start: tb.Rooms.GroupSettings},
		{Name: "nick", Title: "My nickname here", Arg: "[NAME]", When: roomCan(&g.Can, client.CanSetNickname), Start: func(t target) step {
			return action.Setting{
				Title: "Your nickname in " + e.ChatName(t.Chat), About: "Every member sees it. Leave it empty for none.",
				Now: g.Nickname, Done: "Your nickname is changed.", Clearable: true,
				Set: func(ctx context.Context, nickname string) error {
					return e.Client.SetGroupNickname(ctx, t.Chat.ID, nickname)
				},
			}.Change(t.Arg)
		}},
		{Name: "recover", Title: "Ask for a new key", When: roomCan(&g.Can, client.CanRecoverKey), Start: tb.Rooms.RecoverKey},
		{Name: "rotate", Title: "Replace the group's secret", When: roomCan(&g.Can, client.CanRotate), Start: tb.confirm(
			"Replace the group's secret?", "Do this if it may have leaked. Members need do nothing, and it happens by itself when someone is removed.",
			"replace it", "The secret is replaced.", (*client.Client).RotateGroup)},
		{Name: "rehost", Title: "Move this group to another relay", Arg: "[LINK]", When: roomCan(&g.Can, client.CanMove), Start: tb.Rooms.Rehost},
		{Name: "rehost", Title: "Take this group over", Arg: "[LINK]", When: roomCan(&g.Can, client.CanTakeOver), Start: tb.Rooms.Rehost},
		{Name: "leave", Title: "Leave this group", When: roomCan(&g.Can, client.CanLeave), Start: func(t target) step {
			return tb.confirm("Leave CHAT?", tb.Rooms.AboutLeaving(), "leave", "You have left.", (*client.Client).LeaveGroup)(t)
		}},
		{Name: "close", Title: "Close this group", When: roomCan(&g.Can, client.CanClose), Start: tb.confirm(
			"Close CHAT?", "This ends the group for everyone, and cannot be undone. Each member keeps their history.",
			"close it for good", "The group is closed.", (*client.Client).CloseGroup)},
		{Name: "forget", Title: "Delete this group from here", When: roomCan(&g.Can, client.CanForget), Start: tb.confirm(
			"Delete CHAT from here?", "Its history and keys are erased from this profile. That cannot be undone.",
			"delete", "Deleted.", (*client.Client).ForgetGroup)},
	}
}

func (tb *Table) channel() []action.Action {
	c := &tb.Rooms.Channel
	open := func(target) bool { return c.ID != "" }
	return []action.Action{
		{Name: "share", Title: "Share this channel", When: open, Start: tb.Rooms.Share},
		{Name: "moderators", Title: "Moderators", LineArg: "[promote or demote NAME]", When: open, Start: tb.Rooms.Moderators},
		{Name: "info", Title: "Channel settings", LineArg: "[name or description, and a VALUE]", When: open, Start: tb.Rooms.ChannelSettings},
		{Name: "rehost", Title: "Move this channel to another relay", Arg: "[LINK]", When: roomCan(&c.Can, client.CanMove), Start: tb.Rooms.Rehost},
		{Name: "unfollow", Title: "Unfollow this channel", When: roomCan(&c.Can, client.CanUnfollow), Start: func(t target) step {
			about := "Its posts are removed from here. Its link brings them back."
			if c.Role != client.ChannelReader {
				about += " You keep your role, but you need that link to use it: save it first with " + tb.env.Shortcut("share") + "."
			}
			return tb.confirm("Unfollow CHAT?", about, "unfollow", "Unfollowed.", (*client.Client).UnfollowChannel)(t)
		}},
		{Name: "close", Title: "Close this channel", When: roomCan(&c.Can, client.CanClose), Start: tb.confirm(
			"Close CHAT?", "Nobody can post, edit or delete there again. That cannot be undone.",
			"close it for good", "The channel is closed.", (*client.Client).CloseChannel)},
	}
}

func gettingAround() []action.Action {
	return []action.Action{
		{Name: "go", Title: "Go to a chat or run an action", LineTitle: "Open a chat", Arg: "[NAME]", Keys: keys("ctrl+k")},
		{Name: "search", Title: "Search all history", LineTitle: "Search all history; with no words, read more results", Arg: "[WORDS]", Keys: keys("ctrl+f")},
		{Name: "next", Title: "Next unread chat", Keys: keys("ctrl+n", "alt+a")},
		{Name: "scroll-up", Title: "Scroll up", LineTitle: "Read earlier messages", LineArg: "[COUNT]", Keys: keys("pgup"), KeyOnly: true},
		{Name: "scroll-down", Title: "Scroll down", Keys: keys("pgdown"), KeyOnly: true, Only: action.Screen},
		// These read out what the screen always has in view.
		{Name: "chats", Title: "List the chats", Only: action.Lines},
		{Name: "status", Title: "Say which chat is open, and how the connection is", Only: action.Lines},
		{Name: "show", Title: "Open a message's chat, and read what surrounds it", LineArg: "NUMBER", On: action.OnMessage, Only: action.Lines},
	}
}

func (tb *Table) program() []action.Action {
	return []action.Action{
		{Name: "preferences", Title: "Theme, notifications and keys", LineTitle: "List or change the settings", LineArg: "[change NAME]", Start: tb.with(preferences.List)},
		{Name: "stay", Title: staying.Title, Arg: "[on or off]", When: tb.Staying.Available, Start: tb.Staying.Switch},
		{Name: "help", Title: "Help", LineArg: "[TOPIC or COMMAND]", Keys: keys("f1")},
		{Name: "mouse", Title: "Switch the mouse on or off", Only: action.Screen, Start: tb.with(preferences.ToggleMouse)},
		{Name: "redraw", Title: "Redraw the screen", Keys: keys("ctrl+l"), Scope: action.Everywhere, KeyOnly: true, Only: action.Screen},
		{Name: "suspend", Title: "Suspend", Keys: keys("ctrl+z"), Scope: action.Everywhere, KeyOnly: true, Only: action.Screen},
		{Name: "quit", Title: "Quit", Keys: keys("ctrl+c"), Scope: action.Everywhere},
	}
}

func (tb *Table) message() []action.Action {
	e, m := tb.env, tb.Messages
	list := []action.Action{
		{Name: "accept", Title: "Accept", LineTitle: "Accept a request, or a wish to reconnect", LineArg: "[NUMBER or NAME]", Keys: keys("a"), When: messageCan(client.CanAccept), Start: func(t target) step {
			return tb.People.Reconnect(t.Message.Chat)
		}},
		{Name: "retry", Title: "Retry", LineTitle: "Send a message again; with no number, all that failed", Keys: keys("t"), When: messageCan(client.CanRetry), Start: func(t target) step {
			return action.Do("", action.WithoutResult(e.Client.Retry, t.Message.ID))
		}},
		{Name: "cancel", Title: "Cancel", LineTitle: "Withdraw a queued message", Keys: keys("x"), When: func(t target) bool { return t.Message.Can.Has(client.CanCancel) || m.Downloading(t) }, Start: m.Cancel},
		{Name: "view", Title: "View", Keys: keys("v"), Only: action.Screen, When: m.Viewable, Start: m.View},
		{Name: "save", Title: "Save", LineTitle: "Download a message's files, by default to the download folder", LineArg: "[NUMBER] [FOLDER]", Keys: keys("s"), When: m.Savable, Start: m.Save},
		{Name: "reply", Title: "Reply", LineArg: "[NUMBER] TEXT", Keys: keys("r"), When: messageCan(client.CanReply)},
		{Name: "react", Title: "React", LineTitle: "Add or take back a reaction, such as thumbsup", LineArg: "[NUMBER] EMOJI", Keys: keys("+"), When: messageCan(client.CanReact), Start: m.React},
		{Name: "edit", Title: "Edit", LineArg: "[NUMBER] TEXT", Keys: keys("e"), When: messageCan(client.CanEdit)},
		{Name: "delete", Title: "Delete", LineTitle: "Delete a message, for everyone or only here", Keys: keys("d"), When: messageCan(client.CanErase), Start: m.Delete},
		{Name: "open", Title: "Open its link", Keys: keys("o")},
		{
			Name: "copy", Title: "Copy", LineTitle: "Print a message's text", Keys: keys("c"), When: func(t target) bool { return t.Message.Text != "" },
			Start: func(t target) step { return action.Copy{Text: inert.Text(t.Message.Text)} }, // a clipboard is often pasted into a shell
		},
		{Name: "message", Title: "Message its author", Keys: keys("m"), When: people.FromMember, Start: tb.People.MessageAuthor},
		{Name: "details", Title: "Details", Keys: keys("i"), Start: m.Details},
		{Name: "report", Title: "Report", LineArg: "[NUMBER] REASON", Keys: keys("!"), When: messageCan(client.CanReport), Start: m.Report},
	}
	list = append(list, unreadFrom())
	for i := range list {
		a := &list[i]
		a.On, a.Scope, a.KeyOnly, a.LineArg = action.OnMessage, action.OnSelection, true, cmp.Or(a.LineArg, "[NUMBER]")
	}
	return list
}
