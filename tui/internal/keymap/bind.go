package keymap

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// keyPattern matches the keys that terminals send in a form of their own.
var keyPattern = regexp.MustCompile(`^(\S|ctrl\+[a-gj-ln-z^]|alt\+[a-z0-9/.,;<>=]|(alt|shift)\+enter|enter|esc|tab|shift\+tab|` +
	`(ctrl\+)?(alt\+)?(shift\+)?(up|down|left|right|home|end|pgup|pgdown|insert|delete|f[1-9]|f1[0-2]))$`)

func binding(names []string) key.Binding {
	if len(names) == 0 {
		return key.NewBinding()
	}
	return key.NewBinding(key.WithKeys(names...), key.WithHelp(words.Key(names[0]), ""))
}

// Bind returns the screen's actions with the user's keys, or the first mistake among those.
func Bind(actions []action.Action, bindings []settings.Binding) (entries []Entry, _ *settings.Mistake) {
	for i := range actions {
		if a := &actions[i]; a.In(action.Screen) {
			entries = append(entries, Entry{a, binding(defaultKeys(a, bindings))})
		}
	}
	for _, b := range bindings {
		if problem := rebind(entries, b); problem != "" {
			return nil, &settings.Mistake{Line: b.Line, Message: problem}
		}
	}
	// Only now, so that two actions can swap their keys.
	for _, b := range slices.Backward(bindings) {
		for _, typed := range b.Keys {
			for _, other := range entries {
				if other.Name != b.Action && slices.Contains(other.Binding.Keys(), keyName(typed)) {
					return nil, &settings.Mistake{Line: b.Line, Message: fmt.Sprintf("%s is also the key of %q", words.Key(keyName(typed)), other.Name)}
				}
			}
		}
	}
	return entries, nil
}

// defaultKeys returns an action's keys, less those that it yields to the user's.
func defaultKeys(a *action.Action, bindings []settings.Binding) []string {
	if !a.Yields {
		return a.Keys
	}
	return slices.DeleteFunc(slices.Clone(a.Keys), func(name string) bool {
		return slices.ContainsFunc(bindings, func(b settings.Binding) bool {
			return slices.ContainsFunc(b.Keys, func(typed string) bool { return keyName(typed) == name })
		})
	})
}

func rebind(entries []Entry, b settings.Binding) (problem string) {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == b.Action })
	if i < 0 {
		return fmt.Sprintf("there is no action %q", b.Action)
	}
	var names []string
	for _, typed := range b.Keys {
		switch name := keyName(typed); {
		case name == "":
		case !keyPattern.MatchString(name):
			return fmt.Sprintf("%q is not a key that a terminal can send", typed)
		case term.Key(name).IsText() && entries[i].Scope != action.OnSelection:
			return fmt.Sprintf("%q is needed for typing", typed)
		default:
			names = append(names, name)
		}
	}
	if len(names) == 0 && entries[i].KeyOnly {
		return b.Action + " has no command, so it needs a key"
	}
	for i := range entries {
		if entries[i].Name == b.Action {
			entries[i].Binding = binding(names)
		}
	}
	return ""
}

// keyName reads a key as people write it: "Ctrl-T", "ctrl + t", "^T" or "PgDn".
func keyName(typed string) string {
	if len(typed) <= 1 {
		return typed
	}
	if strings.EqualFold(typed, "ctrl+^") || typed == "^^" {
		return "ctrl+^"
	}
	return strings.NewReplacer(" ", "", "-", "+", "^", "ctrl+", "control", "ctrl", "pgdn", "pgdown", "pagedown", "pgdown", "pageup", "pgup", "escape", "esc").
		Replace(strings.ToLower(typed))
}
