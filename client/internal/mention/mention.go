// Package mention finds out whom a text addresses. Its sender resolves names to accounts, and its
// reader does the same for a message that does not say.
package mention

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/protocol"
)

// Everyone is the name that addresses a whole chat, and what it resolves to.
const Everyone = "all"

// maxNames bounds the work on one text, and the size of its [Resolved].
const maxNames = 100

// Resolved maps each name that a text uses, folded, to an account, to [Everyone], or to "" if
// several members have it. It is nil if the text uses no member's name.
type Resolved = map[string]string

// Roster lists a chat's members. It is called only for a text that may name one.
type Roster func() []Member

// Resolve returns whom a text by sender addresses. earlier is what the text resolved to before an
// edit, or nil: a name that it had keeps its meaning. A forward addresses nobody.
func Resolve(text string, sender protocol.AccountID, roster Roster, earlier Resolved) Resolved {
	if _, _, forwarded := prose.CutForward(text); forwarded || !strings.ContainsAny(text, "@:") {
		return nil
	}
	address, starts := addressee(text), afterAts(history.Fold(text))
	if address == "" && starts == nil {
		return nil
	}
	names := index(roster(), sender)
	for name, account := range earlier {
		if account != "" {
			names.put(name, account)
		}
	}
	found := Resolved{}
	if account, known := names.find(address); known && address != Everyone {
		found[address] = account
	}
	for _, rest := range starts {
		if name, account := names.longest(rest); name != "" {
			found[name] = account
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found
}

// addressee returns the folded "Name" of a text that starts with "Name: ", or "".
func addressee(text string) string {
	name, rest, found := strings.Cut(strings.TrimSpace(text), ":")
	next, _ := utf8.DecodeRuneInString(rest)
	if !found || len(name) > protocol.MaxNameSize || strings.Contains(name, "\n") || rest != "" && !unicode.IsSpace(next) {
		return ""
	}
	return history.Fold(name)
}

// afterAts returns the rest of a text after each @ that starts a word.
func afterAts(text string) (rests []string) {
	for i, r := range text {
		if r == '@' && startsWord(text, i) && i+1 < len(text) && text[i+1] != ' ' && len(rests) < maxNames {
			rests = append(rests, text[i+1:])
		}
	}
	return rests
}

// Reader decides what mentions the user.
type Reader struct {
	Me       protocol.AccountID
	Keywords func() []string
}

// Mentioned reports whether a text by sender mentions the user. said is the sender's word on that, or nil.
func (r Reader) Mentioned(text string, sender protocol.AccountID, said Resolved, roster Roster) bool {
	if sender == r.Me {
		return false
	}
	if _, words, forwarded := prose.CutForward(text); forwarded {
		return hasWord(words, r.Keywords())
	}
	if said == nil {
		said = Resolve(text, sender, roster, nil)
	}
	accounts := slices.Collect(maps.Values(said))
	return slices.Contains(accounts, string(r.Me)) || slices.Contains(accounts, Everyone) || hasWord(text, r.Keywords())
}

// Encode returns the value of godwit_mentions, or nil to leave it out.
func Encode(r Resolved) protocol.Doc {
	if len(r) == 0 {
		return nil
	}
	doc, _ := protocol.Encode(r) // without it, readers resolve the names themselves
	return doc
}

// Decode reads godwit_mentions. One that is malformed is as good as none, and costs no message.
func Decode(doc protocol.Doc) (r Resolved) {
	if !doc.IsObject() || protocol.Decode(doc, &r) != nil {
		return nil
	}
	return r
}
