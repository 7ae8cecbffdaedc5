package tui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// keyPattern matches the keys that terminals send in a form of their own.
var keyPattern = regexp.MustCompile(`^(\S|ctrl\+[a-gj-ln-z]|alt\+[bdf]|(alt|shift)\+enter|enter|esc|tab|shift\+tab|` +
	`(ctrl\+)?(alt\+)?(shift\+)?(up|down|left|right|home|end|pgup|pgdown|insert|delete|f[1-9]|f1[0-2]))$`)

// rebind returns the table of actions with the user's keys, or the first mistake among those.
func rebind(bindings []settings.Binding) ([]action, *settings.Mistake) {
	table := actions()
	for _, b := range bindings {
		mistake := func(format string, arg string) ([]action, *settings.Mistake) {
			return nil, &settings.Mistake{Line: b.Line, Message: fmt.Sprintf(format, arg)}
		}
		i := slices.IndexFunc(table, func(a action) bool { return a.name() == b.Action })
		if i < 0 {
			return mistake("there is no action %q", b.Action)
		}
		var names []string
		for _, typed := range b.Keys {
			switch name := keyName(typed); {
			case name == "":
			case !keyPattern.MatchString(name):
				return mistake("%q is not a key that a terminal can send", typed)
			case term.Key(name).IsText() && table[i].scope != onMessage:
				return mistake("%q is needed for typing", typed)
			default:
				names = append(names, name)
			}
		}
		binding := key.NewBinding()
		if len(names) > 0 {
			binding = keys(names...)
		} else if table[i].command == "" {
			return mistake("%s has no command, so it needs a key", b.Action)
		}
		for i := range table {
			if table[i].name() == b.Action {
				table[i].keys = binding
			}
		}
	}
	// Only now, so that two actions can swap their keys.
	for _, b := range slices.Backward(bindings) {
		for _, typed := range b.Keys {
			for _, other := range table {
				if other.name() != b.Action && slices.Contains(other.keys.Keys(), keyName(typed)) {
					return nil, &settings.Mistake{Line: b.Line, Message: fmt.Sprintf("%s is also the key of %q", words.Key(keyName(typed)), other.name())}
				}
			}
		}
	}
	return table, nil
}

// keyName reads a key as people write it: "Ctrl-T", "ctrl + t", "^T" or "PgDn".
func keyName(typed string) string {
	if len(typed) <= 1 {
		return typed
	}
	return strings.NewReplacer(" ", "", "-", "+", "^", "ctrl+", "control", "ctrl", "pgdn", "pgdown", "pagedown", "pgdown", "pageup", "pgup", "escape", "esc").
		Replace(strings.ToLower(typed))
}
