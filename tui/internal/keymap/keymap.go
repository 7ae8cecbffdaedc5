// Package keymap is the ways to start an action on the screen: keys, commands, menus and the help.
package keymap

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// Entry is an action with the user's keys.
type Entry struct {
	*action.Action
	Binding key.Binding
}

// Key returns the main key as it is printed, or "".
func (e *Entry) Key() string { return e.Binding.Help().Key }

// Usage returns the command with what may follow it, or "" if it has none.
func (e *Entry) Usage() string {
	if e.KeyOnly {
		return ""
	}
	return strings.TrimSpace("/" + e.Name + " " + e.Arg)
}

// Map finds actions. Offered and Run say whether one is available now, and start it.
type Map struct {
	UI      *ui.Context
	Entries []Entry
	Offered func(*action.Action) bool
	Run     func(a *action.Action, arg string) tea.Cmd
}

// Bound returns the action that a key starts now, or nil.
func (m *Map) Bound(k term.Key, scope action.Scope) *action.Action {
	for i := range m.Entries {
		if e := &m.Entries[i]; e.Scope == scope && key.Matches(k, e.Binding) && m.Offered(e.Action) {
			return e.Action
		}
	}
	return nil
}

// Argument returns what a key gives its action: for one that is numbered, the key's place among its keys.
func (m *Map) Argument(a *action.Action, k term.Key) string {
	for i := range m.Entries {
		if e := &m.Entries[i]; e.Action == a && a.Numbered {
			return strconv.Itoa(slices.Index(e.Binding.Keys(), string(k)) + 1)
		}
	}
	return ""
}

// Shortcut returns the quickest way to an action, for naming it in a hint.
func (m *Map) Shortcut(name string) string {
	for i := range m.Entries {
		if e := &m.Entries[i]; e.Name == name && e.Key() != "" {
			return e.Key()
		}
	}
	return "/" + name
}

// OnSelection returns what can be done with the selected message.
func (m *Map) OnSelection() (found []Entry) {
	for _, e := range m.Entries {
		if e.Scope == action.OnSelection && e.Key() != "" && m.Offered(e.Action) {
			found = append(found, e)
		}
	}
	return found
}
