package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Member is somebody who shares a group with the user.
type Member struct {
	Account string
	// Name is the one under which they joined, and never a nickname.
	Name string
	// GroupName is that of a group that both are in.
	GroupName string
}

// Members lists, by name, the members of the user's groups with whom there is no chat yet, without
// those who are blocked. It reads every roster, so call it once for a search and not for each key.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	return call(ctx, c, membersOp, none{})
}

var membersOp = define("members", func(o *owner, _ context.Context, _ none) ([]Member, error) {
	list, err := profile.Read(o.Store, func(tx *profile.Tx) (list []Member) {
		for _, who := range o.Members.Directory(tx) {
			if _, hasChat := history.GetChat(tx, string(who.Account)); !hasChat && !contacts.Get(tx, who.Account).Blocked {
				list = append(list, Member{string(who.Account), cmp.Or(cmp.Or(who.Names...), who.Account.Short()), who.GroupName})
			}
		}
		return list
	})
	slices.SortStableFunc(list, func(a, b Member) int { return cmp.Compare(history.Fold(a.Name), history.Fold(b.Name)) })
	return list, err
})

// StartChat returns the ID of the direct chat with a member of one of the user's groups, and starts
// that chat if need be. who is an account, or the name under which they joined, in any letter case.
//
// In a team, what is written there goes out at once. Elsewhere they get a request that names the
// group, and it goes out when they accept. It is [CodeNotAllowed] if they cannot be asked this way.
func (c *Client) StartChat(ctx context.Context, who string) (string, error) {
	return call(ctx, c, startChatOp, who)
}

var startChatOp = define("chat.start", func(o *owner, ctx context.Context, who string) (string, error) {
	account, err := o.Members.Start(ctx, func(tx *profile.Tx) (protocol.AccountID, error) {
		if id, err := o.accountID(strings.TrimSpace(who)); err == nil {
			return id, nil
		}
		var candidates []candidate
		for _, member := range o.Members.Directory(tx) {
			name := cmp.Or(member.Names...)
			if i := slices.IndexFunc(member.Names, func(name string) bool { return history.Fold(name) == history.Fold(who) }); i >= 0 {
				name = member.Names[i]
			}
			candidates = append(candidates, candidate{id: string(member.Account), name: name})
		}
		id, err := choose("member", who, candidates)
		return protocol.AccountID(id), err
	})
	return string(account), err
})

// FindRecipient is [Client.FindChat], and if no chat has that name, [Client.StartChat].
func (c *Client) FindRecipient(ctx context.Context, name string) (string, error) {
	chat, missing := c.FindChat(ctx, name)
	if ErrorCode(missing) != CodeNotFound {
		return chat, missing
	}
	chat, err := c.StartChat(ctx, name)
	if ErrorCode(err) == CodeNotFound {
		return "", missing
	}
	return chat, err
}
