package mention

import (
	"cmp"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
)

// Member is somebody who can be mentioned.
type Member struct {
	Account protocol.AccountID
	// Name is what they call themselves in the chat now. Others count only where nobody has that Name.
	Name   string
	Others []string
}

// minTag is how much of the end of an address follows the # in "Ann#3kPq", at least.
const minTag = 4

// tagged returns the member's name with the last n characters of their address.
func (m Member) tagged(n int) string {
	address := m.Account.Address()
	return m.Name + "#" + address[max(len(address)-n, 0):]
}

// Handles returns, for each member with a name, what follows an @ to mention that one alone: the
// name, or between namesakes the name and a tag.
func Handles(members []Member) map[protocol.AccountID]string {
	names, handles := index(members, ""), map[protocol.AccountID]string{}
	for _, m := range members {
		if m.Name == "" {
			continue
		}
		handle := m.Name
		for n := minTag; n <= len(m.Account.Address()); n++ {
			if account, _ := names.find(history.Fold(handle)); account == string(m.Account) {
				break
			}
			handle = m.tagged(n)
		}
		handles[m.Account] = handle
	}
	return handles
}

// names is a chat's members by all that they can be called.
type names struct {
	accounts Resolved
	// bearers holds the members by their folded Name, for tags.
	bearers map[string][]protocol.AccountID
	maxLen  int
}

// index gives each name to those who have the best claim to it. Nobody addresses themselves, so
// the sender claims a name last.
func index(members []Member, sender protocol.AccountID) *names {
	n := &names{accounts: Resolved{}, bearers: map[string][]protocol.AccountID{}}
	const current, other, first, own = 0, 1, 2, 3
	ranks := map[string]int{}
	claim := func(name string, account protocol.AccountID, rank int) {
		if account == sender {
			rank = own
		}
		switch best, taken := ranks[name]; {
		case name == "":
		case !taken || rank < best:
			ranks[name] = rank
			n.put(name, string(account))
		case rank == best && n.accounts[name] != string(account):
			n.put(name, "")
		}
	}
	for _, m := range members {
		for i, name := range slices.Concat([]string{m.Name}, m.Others) {
			name = history.Fold(name)
			firstName, _, _ := strings.Cut(name, " ")
			claim(name, m.Account, min(current+i, other))
			claim(firstName, m.Account, first)
			if i == 0 {
				n.bearers[name] = append(n.bearers[name], m.Account)
			}
		}
	}
	n.put(Everyone, Everyone)
	return n
}

func (n *names) put(name, account string) {
	n.accounts[name], n.maxLen = account, max(n.maxLen, len(name))
}

// find resolves a whole name. A tag comes first, so that nobody can take another's as their name.
func (n *names) find(name string) (account string, known bool) {
	if i := strings.LastIndexByte(name, '#'); i > 0 && isTag(name[i+1:]) {
		for _, bearer := range n.bearers[name[:i]] {
			if !strings.HasSuffix(strings.ToLower(bearer.Address()), name[i+1:]) {
				continue
			}
			if known {
				return "", true
			}
			account, known = string(bearer), true
		}
		// A tag that fits nobody must not fall to whoever has the name before it.
		if known || n.bearers[name[:i]] != nil {
			return cmp.Or(account, n.accounts[name]), true
		}
	}
	account, known = n.accounts[name]
	return account, known
}

// longest returns the longest name that text starts with, or "".
func (n *names) longest(text string) (name, account string) {
	const maxTag = 36
	for end := min(len(text), n.maxLen+maxTag); end > 0; end-- {
		if account, known := n.find(text[:end]); known && endsWord(text, end) {
			return text[:end], account
		}
	}
	return "", ""
}

func isTag(text string) bool {
	return len(text) >= minTag && strings.Trim(text, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}
