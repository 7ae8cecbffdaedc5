package plain

import (
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
)

// command is something that can be typed after a slash.
type command struct {
	name, arg, help string
	run             handler
}

// handler is given what follows a command's name.
type handler func(s *session, ctx context.Context, arg string) error

type topic struct {
	name     string
	commands []command
}

// topics is the table of commands, from which the help is made too.
func topics() []topic {
	return []topic{
		{"chats", []command{
			{"chats", "", "List the chats", (*session).listChats},
			{"go", "NAME", "Open a chat", (*session).goTo},
			{"next", "", "Open the next chat with unread messages", (*session).nextUnread},
			{"newest", "[COUNT]", "Read this chat's newest messages again", (*session).newest},
			{"scroll-up", "[COUNT]", "Read earlier messages", (*session).earlier},
			{"search", "[WORDS]", "Search all history; with no words, read more results", (*session).find},
			{"show", "NUMBER", "Open a message's chat, and read what surrounds it", onMessage((*session).show)},
			{"mute", "", "Stop telling of this chat's messages while another is open", organize("muted", client.Organizing{Muted: new(true)})},
			{"unmute", "", "Tell of them again", organize("not muted", client.Organizing{Muted: new(false)})},
			{"pin", "", "Keep this chat first in the list", organize("pinned", client.Organizing{Pinned: new(true)})},
			{"unpin", "", "Stop keeping it first", organize("not pinned", client.Organizing{Pinned: new(false)})},
			{"archive", "", "Put this chat away", organize("archived", client.Organizing{Archived: new(true)})},
			{"unarchive", "", "Take it out again", organize("not archived", client.Organizing{Archived: new(false)})},
			{"disappear", "TIME", "Make new messages disappear after a time such as 1h or 7d, or off", (*session).disappear},
			{"export", "FILE", "Write this chat to a file; .md and .json choose the format", (*session).export},
		}},
		{"messages", []command{
			{"reply", "[NUMBER] TEXT", "Reply to a message; with no number, to the newest", onMessage((*session).reply)},
			{"edit", "[NUMBER] TEXT", "Replace the text of your message", onOwnMessage((*session).edit)},
			{"delete", "[NUMBER]", "Delete your message for everyone", onOwnMessage((*session).remove)},
			{"react", "[NUMBER] EMOJI", "Add or take back a reaction, such as thumbsup", onMessage((*session).react)},
			{"attach", "[--original] FILE", "Send a file; a picture loses its position and dates unless you ask for the original", (*session).attach},
			{"save", "[NUMBER] [FOLDER]", "Download a message's files, by default to the download folder", onMessage((*session).save)},
			{"details", "[NUMBER]", "Say all about a message", onMessage((*session).details)},
			{"draft", "", "Write a message of several lines", (*session).startDraft},
			{"send", "", "Send the draft", (*session).sendDraft},
			{"discard", "", "Throw the draft away", (*session).discardDraft},
			{"outbox", "", "List what is not delivered yet", (*session).listOutbox},
			{"retry", "[NUMBER]", "Send a message again; with no number, all that failed", (*session).retry},
			{"cancel", "[NUMBER]", "Withdraw a queued message", onOwnMessage((*session).cancel)},
		}},
		{"people", []command{
			{"invite", "[FILE]", "Make an invite link, and save it if a file is given", (*session).invite},
			{"add", "LINK", "Ask to be someone's contact, from their invite", (*session).useLink},
			{"requests", "", "List the open requests", (*session).listRequests},
			{"accept", "[NUMBER or NAME]", "Accept a request", (*session).accept},
			{"dismiss", "[NUMBER or NAME]", "Turn down or withdraw a request", (*session).dismiss},
			{"contacts", "", "List contacts and blocked people", (*session).listContacts},
			{"alias", "[NAME]", "Rename this contact; with no name, undo that", (*session).alias},
			{"verify", "[NAME]", "Compare safety numbers", onPerson((*session).verify)},
			{"remove", "[NAME]", "Remove a contact", onPerson((*session).removeContact)},
			{"block", "[NUMBER or NAME]", "Block a person, or the sender of a request", (*session).block},
			{"unblock", "[NAME]", "Unblock a person", onPerson((*session).unblock)},
		}},
		{"groups", []command{
			{"group", "NAME", "Make a private group", (*session).newGroup},
			{"channel", "NAME", "Make a public channel", (*session).newChannel},
			{"join", "LINK", "Join a group or follow a channel", (*session).useLink},
			{"share", "[CONTACT]", "Make a link to this group or channel, or invite a contact to the group", (*session).share},
			{"info", "[SETTING VALUE]", "Say this chat's settings, or change its name, description, capacity or policy", (*session).info},
			{"members", "[ACTION NAME]", "List the members, or remove, ban, unban, promote, demote or transfer to one", in(client.Group, (*session).members)},
			{"nick", "[NAME]", "Choose your nickname in this group", in(client.Group, (*session).nick)},
			{"recover", "", "Ask for a new key to this group", in(client.Group, (*session).recoverKey)},
			{"rotate", "", "Replace this group's secret", in(client.Group, (*session).rotate)},
			{"leave", "", "Leave this group", in(client.Group, ending("Leave", (*client.Client).LeaveGroup))},
			{"forget", "", "Delete a group that you have left from this device", in(client.Group, ending("Delete all that this device has of", (*client.Client).ForgetGroup))},
			{"moderators", "[promote or demote NAME]", "List or change this channel's moderators", in(client.Channel, (*session).moderators)},
			{"report", "[NUMBER] REASON", "Report a post to the channel's host", onMessage((*session).reportPost)},
			{"unfollow", "", "Stop following this channel", in(client.Channel, ending("Unfollow", (*client.Client).UnfollowChannel))},
			{"close", "", "Close this group or channel for everyone", (*session).closeRoom},
		}},
		{"account", []command{
			{"settings", "[receipts on or off, lan on or off]", "Say or change the account's settings", (*session).settings},
			{"reach", "[loopback, lan, public or onion]", "Say or change how far your own relay can be reached", (*session).reach},
			{"name", "NAME", "Change your name", (*session).rename},
			{"phrase", "", "Show the recovery phrase", (*session).phrase},
			{"passphrase", "", "Set, change or remove the passphrase", (*session).changePassphrase},
			{"backup", "FILE", "Write a backup", (*session).backup},
			{"restore", "FILE", "Merge a backup in", (*session).restore},
			{"devices", "[remove NAME, rename NAME or wake ADDRESS]", "List or manage your devices", (*session).devices},
			{"link", "", "Link a new device", (*session).linkDevice},
			{"promote", "", "Make this the first device, in the place of one that is lost", (*session).promoteDevice},
			{"move", "[LINK, resume or abandon]", "Move to another relay", (*session).move},
			{"follow-relay", "", "Move to where your relay asks", (*session).followRelay},
			{"status", "", "Say which chat is open, and how the connection is", (*session).sayStatus},
			{"reconnect", "", "Try to connect now", (*session).reconnect},
			{"help", "[TOPIC or COMMAND]", "Explain the commands", (*session).help},
			{"quit", "", "Quit", func(*session, context.Context, string) error { return errQuit }},
		}},
	}
}

func lookUp(name string) (command, bool) {
	for _, t := range topics() {
		if i := slices.IndexFunc(t.commands, func(c command) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
			return t.commands[i], true
		}
	}
	return command{}, false
}

// typed acts on a line, or on several that were pasted together. Those are never sent or run,
// unless they are one wrapped link.
func (s *session) typed(ctx context.Context, lines []string) error {
	text := strings.Join(lines, "\n")
	name, arg, _ := strings.Cut(strings.TrimSpace(text), " ")
	isCommand := strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "//")
	_, notLink := client.LinkKind(arg)
	switch {
	case len(lines) > 1 && (!isCommand || notLink != nil):
		return s.addToDraft(ctx, lines, true)
	case !isCommand:
		if strings.HasPrefix(name, "//") {
			text = strings.Replace(text, "/", "", 1)
		}
		if s.draft != nil {
			return s.addToDraft(ctx, []string{text}, false)
		}
		return s.write(ctx, text)
	}
	c, ok := lookUp(name[1:])
	if !ok {
		return refusal("there is no command "+name, "/help lists them, and a message that starts with a slash needs two")
	}
	return c.run(s, ctx, strings.TrimSpace(arg))
}

func (c command) explanation() string {
	return strings.TrimSpace("/"+c.name+" "+c.arg) + ": " + c.help + "."
}

func (s *session) help(_ context.Context, arg string) error {
	var names []string
	var found bool
	for _, t := range topics() {
		names = append(names, t.name)
		for _, c := range t.commands {
			if strings.EqualFold(arg, t.name) || strings.EqualFold(arg, "all") || strings.EqualFold(strings.TrimPrefix(arg, "/"), c.name) {
				s.say("%s", c.explanation())
				found = true
			}
		}
	}
	if found {
		return nil
	}
	s.say("A line without a slash is sent to the open chat. Messages and requests are numbered for commands such as /reply 3.")
	s.say("The commands used most: /invite, /add, /accept, /chats, /go, /next, /reply, /search and /quit.")
	s.say("For more, type /help and one of: %s, or all.", strings.Join(names, ", "))
	return nil
}

// within runs a call that needs the network, for no longer than [patience].
func within[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return call(timed)
}

// do is [within] for a call without a result, and says done if it succeeds.
func (s *session) do(ctx context.Context, done string, call func(context.Context) error) error {
	_, err := within(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	if err == nil && done != "" {
		s.say("%s", done)
	}
	return err
}
