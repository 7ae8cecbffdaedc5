package composer

import (
	"regexp"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/emoji"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var emojiPattern = regexp.MustCompile(`^:[\w+-]{2,}:?$`)

// candidate is something that the word at the cursor could become.
type candidate struct{ text, label, about string }

// completion is a round of Tab presses.
type completion struct {
	candidates []candidate
	at         int
}

// completable returns the word at the cursor, or the words since an @ if somebody's name starts with them.
func (m *Model) completable() string {
	line, word := m.LineBefore(), m.Word()
	at := strings.LastIndex(" "+line, " @")
	if at < 0 || word == "" || len(line)-at == len(word) || len(line)-at > present.MaxName {
		return word
	}
	typed := words.Fold(line[at+1:])
	for _, handle := range m.table.Rooms.Mentionable() {
		if strings.HasPrefix(words.Fold(handle.Name), typed) {
			return line[at:]
		}
	}
	return word
}

// candidates returns the completions of the word at the cursor.
func (m *Model) candidates() (found []candidate) {
	if m.cycle != nil {
		return m.cycle.candidates
	}
	switch word := m.completable(); {
	case strings.HasPrefix(word, "/") && word == m.Text() && m.editing == nil:
		for _, e := range m.keys.Commands(strings.ToLower(word[1:])) {
			found = append(found, candidate{"/" + e.Name + " ", e.Usage(), e.Title})
		}
	case emojiPattern.MatchString(word):
		for _, e := range emoji.Find(strings.Trim(word, ":"), 30) {
			found = append(found, candidate{text: e.Text, label: e.Text + " :" + e.Name + ":"})
		}
	case strings.HasPrefix(word, "@"):
		for _, handle := range m.table.Rooms.Mentionable() {
			if strings.HasPrefix(words.Fold(handle.Name), words.Fold(word[1:])) {
				found = append(found, candidate{"@" + handle.Name + " ", "@" + handle.Name, handle.About})
			}
		}
	}
	return found
}

// Complete is Tab: it takes the next candidate.
func (m *Model) Complete() tea.Cmd {
	next, old := completion{candidates: m.candidates()}, m.completable()
	if len(next.candidates) == 0 {
		return m.completePath()
	}
	if m.cycle != nil {
		next.at, old = (m.cycle.at+1)%len(next.candidates), next.candidates[m.cycle.at].text
	}
	err := m.Replace(len(old), next.candidates[next.at].text)
	cmd := m.Edited(err)
	if err == nil && len(next.candidates) > 1 {
		m.cycle = &next
	}
	return cmd
}

// completePath completes the path that ends at the cursor, if there is one.
func (m *Model) completePath() tea.Cmd {
	line := m.LineBefore()
	typed := files.LastPath(line)
	if typed == "" {
		return nil
	}
	return m.ui.CompletePath(typed, func(longer string, others dialog.Para) tea.Cmd {
		if m.LineBefore() != line {
			return nil
		}
		m.ui.Dialogs.Toast = others
		return m.Edited(m.Replace(len(typed), longer))
	})
}
