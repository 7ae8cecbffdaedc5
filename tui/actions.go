package tui

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// action is something that a user can do. The keys, the menu, the palette, the
// slash commands and the help are all made from one table of these.
type action struct {
	section string
	title   string
	id      string // its name in the settings file, if that is not its command
	command string // without its slash; one that has it is in the menu and the palette
	arg     string // what may follow the command
	keys    key.Binding
	scope   scope
	when    func(*model) bool // nil if it is always on offer
	run     func(m *model, arg string) tea.Cmd
}

// scope says where an action's keys work.
type scope int

const (
	anywhere  scope = iota // in every pane
	always                 // and in every dialog
	writing                // in the composer
	onMessage              // while a message is selected
)

func (a *action) offered(m *model) bool {
	if a.scope == onMessage && m.selected() == nil {
		return false
	}
	return a.when == nil || a.when(m)
}

func (a *action) name() string { return cmp.Or(a.id, a.command) }

func (a *action) usage() string { return strings.TrimSpace("/" + a.command + " " + a.arg) }

// key returns the action's main key as it is printed, or "".
func (a *action) key() string { return a.keys.Help().Key }

func keys(names ...string) key.Binding {
	return key.NewBinding(key.WithKeys(names...), key.WithHelp(words.Key(names[0]), ""))
}

// shortcut returns the quickest way to an action, for naming it in a hint.
func (m *model) shortcut(name string) string {
	for _, a := range m.actions {
		if a.name() == name && a.key() != "" {
			return a.key()
		}
	}
	return "/" + name
}

func section(name string, s scope, list ...action) []action {
	for i := range list {
		if list[i].section = name; list[i].scope == anywhere {
			list[i].scope = s
		}
	}
	return list
}

func just(cmd tea.Cmd) func(*model, string) tea.Cmd {
	return func(*model, string) tea.Cmd { return cmd }
}

func composerEmpty(m *model) bool { return m.composer.Text() == "" }

func actions() (table []action) {
	add := func(list []action) { table = append(table, list...) }
	add(section("Writing", writing,
		action{title: "Send", id: "send", keys: keys("enter"), run: (*model).submit},
		action{title: "New line", id: "new-line", keys: keys("ctrl+j", "alt+enter", "shift+enter"), run: func(m *model, _ string) tea.Cmd {
			return m.edited(m.composer.Replace(0, "\n"))
		}},
		action{title: "Complete a /command, @name, :emoji: or path; with nothing typed, go to the chat list", id: "complete", keys: keys("tab"), run: (*model).complete},
		action{title: "With nothing typed, select messages", id: "select", keys: keys("up"), when: composerEmpty, run: func(m *model, _ string) tea.Cmd {
			m.timeline().Select(-1)
			return nil
		}},
		action{title: "Back to the newest message", id: "newest", keys: keys("end"), when: func(m *model) bool { return !m.timeline().Following() }, run: func(m *model, _ string) tea.Cmd {
			m.timeline().Follow()
			return nil
		}},
		action{title: "Close what is open; else the menu", id: "menu", keys: keys("esc"), run: (*model).escape},
	))
	add(section("People", anywhere,
		action{title: "Invite someone", command: "invite", run: (*model).showInvite},
		action{title: "Add a contact", command: "add", arg: "[LINK]", run: (*model).showAdd},
		action{title: "Requests", command: "requests", keys: keys("ctrl+r"), run: (*model).showRequests},
		action{title: "Contacts and blocked people", command: "contacts", run: (*model).showContacts},
	))
	add(section("Groups and channels", anywhere,
		action{title: "New private group", command: "group", arg: "[NAME]", run: (*model).newGroup},
		action{title: "New public channel", command: "channel", arg: "[NAME]", run: (*model).newChannel},
		action{title: "Join a group or follow a channel", command: "join", arg: "[LINK]", run: (*model).showJoin},
	))
	add(section("Account", anywhere,
		action{title: "Move to another relay", command: "move", arg: "[LINK]", when: firstDevice, run: (*model).showMove},
		action{title: "Devices", command: "devices", run: (*model).showDevices},
		action{title: "Link a new device", command: "link", when: firstDevice, run: (*model).linkDevice},
		action{title: "Make this the first device", command: "promote", when: linkedDevice, run: (*model).promoteDevice},
		action{title: "Outbox", command: "outbox", run: (*model).showOutbox},
		action{title: "Change my name", command: "name", arg: "[NAME]", run: (*model).setName},
		action{title: "Recovery phrase", command: "phrase", when: hasPhrase, run: (*model).showPhrase},
		action{title: "Passphrase", command: "passphrase", run: (*model).changePassphrase},
		action{title: "Back up", command: "backup", run: (*model).showBackup},
		action{title: "Restore a backup", command: "restore", run: (*model).showRestore},
		action{title: "Move to where my relay asks", command: "follow-relay", keys: keys("ctrl+g"), when: retiring, run: (*model).followRetirement},
		action{title: "Choose who can reach me", command: "reach", arg: "[REACH]", when: choosesReach, run: (*model).showReach},
		action{title: "Try to connect now", command: "reconnect", when: notOnline, run: (*model).reconnect},
		action{title: "Settings", command: "settings", run: (*model).showSettings},
	))
	add(section("This chat", anywhere,
		action{title: "Attach a file", command: "attach", arg: "[PATH]", keys: keys("ctrl+t"), when: writable, run: (*model).attach},
		action{title: "Write in your editor", command: "editor", keys: keys("ctrl+o"), run: (*model).openEditor},
		action{title: "Rename this contact", command: "alias", arg: "[NAME]", when: withPerson, run: onPerson((*model).rename)},
		action{title: "Compare safety numbers", command: "verify", when: withPerson, run: onPerson((*model).verify)},
		action{title: "Remove this contact", command: "remove", when: withPerson, run: onPerson((*model).remove)},
		action{title: "Block this person", command: "block", when: withPerson, run: onPerson((*model).block)},
		action{title: "Unblock someone", command: "unblock", when: estranged, run: (*model).showContacts},
	))
	add(section("This chat", anywhere, append(organizing(),
		action{title: "Disappearing messages", command: "disappear", when: private, run: (*model).showDisappearing},
		action{title: "Export this chat", command: "export", run: (*model).showExport},
	)...))
	add(roomActions())
	add(section("Getting around", anywhere,
		action{title: "Go to a chat or run an action", command: "go", arg: "[NAME]", keys: keys("ctrl+k"), run: (*model).showPalette},
		action{title: "Search all history", command: "search", arg: "[WORDS]", keys: keys("ctrl+f"), run: (*model).showSearch},
		action{title: "Next unread chat", command: "next", keys: keys("ctrl+n"), run: (*model).nextUnread},
		action{title: "Scroll up", id: "scroll-up", keys: keys("pgup"), run: func(m *model, _ string) tea.Cmd { return m.scroll(-1) }},
		action{title: "Scroll down", id: "scroll-down", keys: keys("pgdown"), run: func(m *model, _ string) tea.Cmd { return m.scroll(1) }},
	))
	add(section("Godwit", anywhere,
		action{title: "Theme, notifications and keys", command: "preferences", run: (*model).showPreferences},
		action{title: "Help", command: "help", keys: keys("f1"), run: (*model).showHelp},
		action{title: "Switch the mouse on or off", command: "mouse", run: (*model).toggleMouse},
		action{title: "Redraw the screen", id: "redraw", keys: keys("ctrl+l"), scope: always, run: just(term.Redraw)},
		action{title: "Suspend", id: "suspend", keys: keys("ctrl+z"), scope: always, when: func(*model) bool { return term.CanSuspend }, run: just(term.Suspend)},
		action{title: "Quit", command: "quit", keys: keys("ctrl+c"), scope: always, run: just(tea.Quit)},
	))
	add(section("With a message selected", onMessage,
		action{title: "Accept", id: "accept", keys: keys("a"), when: asksToReconnect, run: (*model).acceptReconnect},
		action{title: "Retry", id: "retry", keys: keys("t"), when: retriable, run: (*model).retrySelected},
		action{title: "Cancel", id: "cancel", keys: keys("x"), when: cancelable, run: (*model).cancelSelected},
		action{title: "View", id: "view", keys: keys("v"), when: viewable, run: (*model).viewSelected},
		action{title: "Save", id: "save", keys: keys("s"), when: hasFiles, run: (*model).saveSelected},
		action{title: "Reply", id: "reply", keys: keys("r"), when: answerable, run: (*model).reply},
		action{title: "React", id: "react", keys: keys("+"), when: func(m *model) bool { return answerable(m) && private(m) }, run: (*model).react},
		action{title: "Edit", id: "edit", keys: keys("e"), when: amendable, run: (*model).editSelected},
		action{title: "Delete", id: "delete", keys: keys("d"), run: (*model).deleteSelected},
		action{title: "Open its link", id: "open", keys: keys("o"), when: hasLink, run: (*model).openSelectedLink},
		action{title: "Copy", id: "copy", keys: keys("c"), when: hasText, run: (*model).copySelected},
		action{title: "Details", id: "details", keys: keys("i"), run: (*model).showDetails},
		action{title: "Report", id: "report", keys: keys("!"), when: reportable, run: (*model).reportPost},
	))
	return table
}
