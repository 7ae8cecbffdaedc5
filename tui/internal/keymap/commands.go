package keymap

import (
	"regexp"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/action"
)

var commandPattern = regexp.MustCompile(`^/([a-zA-Z][a-zA-Z-]*)(?:[ \t]+|$)`)

// ParseCommand reads "/name argument". A path is no command, and neither is
// anything of several lines, unless that is a link which arrived wrapped.
func ParseCommand(text string) (name, arg string, ok bool) {
	match := commandPattern.FindStringSubmatch(text)
	if match == nil {
		return "", "", false
	}
	name, arg = strings.ToLower(match[1]), text[len(match[0]):]
	if strings.Contains(arg, "\n") && !action.IsLink(arg) {
		return "", "", false
	}
	return name, strings.TrimSpace(arg), true
}

// Unescape takes the first slash off a message that starts with two to avoid being a command.
func Unescape(text string) string {
	if rest, slash := strings.CutPrefix(text, "/"); slash && commandPattern.MatchString(rest) {
		return rest
	}
	return text
}

// Commands returns the commands on offer whose names start so, an exact one first.
func (m *Map) Commands(prefix string) (found []Entry) {
	for _, e := range m.Entries {
		switch {
		case e.KeyOnly || !strings.HasPrefix(e.Name, prefix) || !m.Offered(e.Action):
		case e.Name == prefix:
			found = slices.Insert(found, 0, e)
		default:
			found = append(found, e)
		}
	}
	return found
}

// Resolve returns the action that a typed command means, or else why there is none.
func (m *Map) Resolve(name, arg string) (_ *action.Action, problem string) {
	found := m.Commands(name)
	exists := slices.ContainsFunc(m.Entries, func(e Entry) bool { return e.Name == name && !e.KeyOnly })
	switch exact := len(found) > 0 && found[0].Name == name; {
	case exists && !exact:
		return nil, "/" + name + " does not apply here. Esc shows what does."
	case len(found) == 0:
		return nil, "There is no command /" + name + ". To send this as a message, start it with //."
	case !exact && len(found) > 1:
		return nil, "Several commands start with /" + name + ". Tab steps through them."
	case arg != "" && found[0].Arg == "":
		return nil, "/" + found[0].Name + " takes nothing after it. To send this as a message, start it with //."
	}
	return found[0].Action, ""
}
