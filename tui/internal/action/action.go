// Package action describes what a user can do, without saying how it looks.
//
// An [Action] starts with a [Step]: a [Page] that shows or asks something, a [Call] to the engine, or
// an outcome. Each answer leads to the next step. The screen draws pages as dialogs and plain mode
// reads them out, so a flow is written once. Only a call's work runs outside the front end's goroutine.
package action

import (
	"cmp"
	"strings"

	"github.com/godwit-im/godwit/client"
)

// Action is an entry of the table.
type Action struct {
	// Name is its /command, and its name under [keys] in the settings.
	Name           string
	Section, Title string
	// LineTitle replaces Title in plain mode's help, if that speaks of the screen.
	LineTitle string
	// Arg is what may follow the command. LineArg replaces it in plain mode, where a command also
	// names what the screen picks from a list.
	Arg, LineArg string
	// Keys start it on the screen, within Scope.
	Keys  []string
	Scope Scope
	// Yields gives a key up if the user has bound it to another action.
	Yields bool
	// Numbered has each key stand for its place among Keys, as the argument.
	Numbered bool
	// KeyOnly keeps it out of the screen's commands and menu.
	KeyOnly bool
	// On is what it is done to, if that is not the open chat or the account.
	On Subject
	// Only is set for the mechanics of one front end. Anything else is offered by both.
	Only FrontEnd
	// When says whether it is available. Nil is always.
	When func(Target) bool
	// Start is nil if each front end presents the action itself.
	Start func(Target) Step
}

// Scope says where on the screen an action's keys work.
type Scope int

// The scopes.
const (
	InPanes    Scope = iota // in every pane
	Everywhere              // and in every dialog
	InComposer
	OnSelection // while a message is selected
)

// Subject is what an action is done to.
type Subject int

// The subjects. The screen takes the selected message and the open chat's person; plain mode takes
// a number or a name.
const (
	OnMessage Subject = iota + 1
	OnPerson
)

// FrontEnd is the screen or plain mode.
type FrontEnd int

// The front ends.
const (
	Screen FrontEnd = iota + 1
	Lines
)

// Target is what an action was started on.
type Target struct {
	Arg string
	// Chat is the open chat, or that of the person who was named.
	Chat client.Chat
	// Message is set for an action [OnMessage].
	Message *client.Message
}

// LineUsage returns the command as plain mode takes it.
func (a *Action) LineUsage() string {
	return strings.TrimSpace("/" + a.Name + " " + cmp.Or(a.LineArg, a.Arg))
}

// In reports whether a front end offers the action.
func (a *Action) In(f FrontEnd) bool { return a.Only == 0 || a.Only == f }

// Available reports whether the action can be started on a target now.
func (a *Action) Available(t Target) bool {
	if a.On == OnMessage && t.Message == nil {
		return false
	}
	return a.When == nil || a.When(t)
}
