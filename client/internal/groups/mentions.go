package groups

import (
	"cmp"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Mentionable lists a group's members by the names that they have given themselves.
func (m *Groups) Mentionable(tx *profile.Tx, g Group) (members []mention.Member) {
	for account := range g.Chain.Everyone() {
		profileName := contacts.Get(tx, account).Nickname
		member := mention.Member{Account: account, Name: cmp.Or(g.OwnName(account), profileName), Others: []string{g.Known[account], profileName}}
		if account == m.Account {
			member.Others = append(member.Others, m.State().Name, g.Nickname)
		}
		members = append(members, member)
	}
	return members
}

// Resolve returns whom the user's text addresses in a group. The user's aliases count as names.
func (m *Groups) Resolve(tx *profile.Tx, chat, text string, earlier mention.Resolved) mention.Resolved {
	if !records.Has(tx, keyOf(tx, group.ID(chat))) {
		return nil
	}
	return mention.Resolve(text, m.Account, func() []mention.Member {
		g, _ := Get(tx, group.ID(chat)) // a failure sticks to tx
		members := m.Mentionable(tx, g)
		for i, member := range members {
			members[i].Others = append(member.Others, contacts.Get(tx, member.Account).Alias)
		}
		return members
	}, earlier)
}

// mentioned reports whether a member's text mentions the user.
func (u *update) mentioned(text string, from protocol.AccountID, said mention.Resolved) bool {
	return u.m.Mentions.Mentioned(text, from, said, func() []mention.Member { return u.m.Mentionable(u.tx, u.Group) })
}
