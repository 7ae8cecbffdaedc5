package history

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/godwit-im/godwit/storage/profile"
)

// Fold returns a name in the form in which names are compared: letter case, the way accents were
// typed and stray spaces make no difference.
func Fold(name string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFC.String(name))), " ")
}

// settleMention makes a reply to the user a mention, and anything from a blocked person none.
func (m *Message) settleMention(tx *profile.Tx) {
	if m.Blocked || m.Mine {
		m.Mention = false
	} else if !m.Mention && m.ReplyTo != "" {
		parent, _ := Get(tx, m.ReplyTo)
		m.Mention = parent.Mine
	}
}
