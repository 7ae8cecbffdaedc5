package tui

import (
	"regexp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/emoji"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var (
	commandPattern = regexp.MustCompile(`^/([a-zA-Z][a-zA-Z-]*)(?:[ \t]+|$)`)
	emojiPattern   = regexp.MustCompile(`^:[\w+-]{2,}:?$`)
)

// parseCommand reads "/name argument". A path is no command, and neither is
// anything of several lines, unless that is a link which arrived wrapped.
func parseCommand(text string) (name, arg string, ok bool) {
	match := commandPattern.FindStringSubmatch(text)
	if match == nil {
		return "", "", false
	}
	name, arg = strings.ToLower(match[1]), text[len(match[0]):]
	if strings.Contains(arg, "\n") && !holdsLink(arg) {
		return "", "", false
	}
	return name, strings.TrimSpace(arg), true
}

// commands returns the commands on offer whose names start so, an exact one first.
func (m *model) commands(prefix string) (found []action) {
	for _, a := range m.actions {
		switch {
		case a.command == "" || !strings.HasPrefix(a.command, prefix) || !a.offered(m):
		case a.command == prefix:
			found = slices.Insert(found, 0, a)
		default:
			found = append(found, a)
		}
	}
	return found
}

func (m *model) runCommand(name, arg string) tea.Cmd {
	found := m.commands(name)
	exists := slices.ContainsFunc(m.actions, func(a action) bool { return a.command == name })
	switch exact := len(found) > 0 && found[0].command == name; {
	case exists && !exact:
		m.complain("/" + name + " does not apply here. Esc shows what does.")
	case len(found) == 0:
		m.complain("There is no command /" + name + ". To send this as a message, start it with //.")
	case !exact && len(found) > 1:
		m.complain("Several commands start with /" + name + ". Tab steps through them.")
	case arg != "" && found[0].arg == "":
		m.complain("/" + found[0].command + " takes nothing after it. To send this as a message, start it with //.")
	default:
		m.composer.SetText("")
		return tea.Batch(m.edited(nil), found[0].run(m, arg))
	}
	return nil
}

// candidate is something that the word at the cursor could become.
type candidate struct{ text, label, about string }

// completion is a round of Tab presses.
type completion struct {
	candidates []candidate
	at         int
}

// candidates returns the completions of the word at the cursor.
func (m *model) candidates() (found []candidate) {
	c := &m.composer
	if c.cycle != nil {
		return c.cycle.candidates
	}
	switch word := c.Word(); {
	case strings.HasPrefix(word, "/") && word == c.Text() && c.editing == nil:
		for _, a := range m.commands(strings.ToLower(word[1:])) {
			found = append(found, candidate{"/" + a.command + " ", a.usage(), a.title})
		}
	case emojiPattern.MatchString(word):
		for _, e := range emoji.Find(strings.Trim(word, ":"), 30) {
			found = append(found, candidate{text: e.Text, label: e.Text + " :" + e.Name + ":"})
		}
	case strings.HasPrefix(word, "@"):
		for _, name := range m.mentionable() {
			if strings.HasPrefix(words.Fold(name), words.Fold(word[1:])) {
				found = append(found, candidate{text: "@" + name + " ", label: "@" + name})
			}
		}
	}
	return found
}

// complete is Tab: it takes the next candidate, or goes to the chat list.
func (m *model) complete(string) tea.Cmd {
	c := &m.composer
	if c.Text() == "" {
		m.cursor, m.reveal = m.open, true
		return nil
	}
	next, old := completion{candidates: m.candidates()}, c.Word()
	if len(next.candidates) == 0 {
		return m.completeDraftPath()
	}
	if c.cycle != nil {
		next.at, old = (c.cycle.at+1)%len(next.candidates), next.candidates[c.cycle.at].text
	}
	err := c.Replace(len(old), next.candidates[next.at].text)
	cmd := m.edited(err)
	if err == nil && len(next.candidates) > 1 {
		c.cycle = &next
	}
	return cmd
}
