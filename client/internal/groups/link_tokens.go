package groups

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// tokens ends, during a visit, the tokens with which a group's links open accounts.
type tokens struct{ *visit }

// tokenPatience bounds the wait for a relay that is to end a token, as the group's other work waits too.
const tokenPatience = 5 * time.Second

// deadToken is a registration token whose link has ended, and whose relay has yet to be told.
type deadToken struct {
	group.Admission
	ExpiresAt int64
}

// dropTokens notes that these invites' tokens are to be ended.
func (r *Record) dropTokens(invites ...group.Invite) {
	for _, invite := range invites {
		admit := invite.Powers().Admit
		if admit == nil || len(admit.TokenHash) == 0 {
			continue
		}
		if !slices.ContainsFunc(r.DeadTokens, func(t deadToken) bool { return bytes.Equal(t.TokenHash, admit.TokenHash) }) {
			r.DeadTokens = append(r.DeadTokens, deadToken{*admit, invite.ExpiresAt})
		}
	}
}

// dropTokenOf is dropTokens for an invite that the user is about to revoke, if they may.
func (v tokens) dropTokenOf(ctx context.Context, g Group, id group.InviteID) error {
	invite, err := v.inviteByMember(ctx, g, id)
	if session.Lasting(err) { // the revocation is refused too, and says why
		return nil
	}
	if err == nil && (invite.Inviter == v.Account || g.Chain.Owner == v.Account) {
		_, err = v.edit(v.id, func(u *update) { u.dropTokens(invite) })
	}
	return err
}

// dropTokensOf is dropTokens for the working invites of the accounts that are given, with the roles that
// they had. A relay that only an ordinary member has named is left alone: a visit would show it the user's address.
func (v tokens) dropTokensOf(ctx context.Context, inviters map[protocol.AccountID]group.Role) error {
	var invites []group.Invite
	err := listAll(ctx, v.visit, group.MethodInviteList, func(list group.InviteList) (group.Cursor, error) {
		for _, entry := range list.Invites {
			if inviters[entry.Invite.Inviter] != "" && entry.Invite.Group == v.wire && entry.Invite.Powers().Admit != nil {
				invites = append(invites, entry.Invite)
			}
		}
		return list.Next, session.InvalidAnswer(group.MethodInviteList, list.Verify(v.Network))
	})
	if err != nil {
		return err
	}
	_, err = v.edit(v.id, func(u *update) {
		u.Departed = nil
		for _, invite := range invites {
			if inviters[invite.Inviter].Manages() || v.isFamiliar(u.tx, invite.Powers().Admit.Relay) {
				u.dropTokens(invite)
			}
		}
	})
	return err
}

func (v tokens) isFamiliar(tx *profile.Tx, relay protocol.RelayHint) bool {
	id := relay.Key.RelayID()
	_, known := account.KnownRelay(tx, id)
	return known || id == v.conn.Target().ID || id == v.State().Home.ID
}

// endTokens tells relays of the tokens that are to be ended. One that cannot be told is tried again
// next time, until its token has expired.
func (v tokens) endTokens(ctx context.Context) error {
	r, err := profile.Read(v.Store, func(tx *profile.Tx) Record {
		r, _ := records.Get(tx, keyOf(tx, v.id))
		return r
	})
	if len(r.DeadTokens) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, tokenPatience)
	defer cancel()
	left := slices.DeleteFunc(slices.Clone(r.DeadTokens), func(t deadToken) bool {
		if v.Now().Unix() >= t.ExpiresAt {
			return true
		}
		failure := v.endToken(ctx, t.Admission)
		err = errors.Join(err, failure)
		return failure == nil || session.Lasting(failure)
	})
	_, saveErr := v.edit(v.id, func(u *update) { u.DeadTokens = left })
	return protocol.First(saveErr, err)
}

func (v tokens) endToken(ctx context.Context, token group.Admission) (err error) {
	conn := v.conn
	switch target := session.TargetOf(token.Relay); target.ID {
	case conn.Target().ID:
	case v.State().Home.ID:
		conn, err = v.HomeConn(ctx)
	default:
		conn, err = v.Dialer.Connect(ctx, target)
		if err == nil {
			defer conn.Close()
		}
	}
	if err != nil {
		return err
	}
	return send(ctx, conn, protocol.TokenEnd, protocol.TokenEndParams{Hash: token.TokenHash})
}

// tidyTokens ends the tokens of those who have gone, and any others that are due. A failure holds nothing up.
func (v tokens) tidyTokens(ctx context.Context, g Group) {
	var err error
	if len(g.Departed) > 0 {
		err = v.dropTokensOf(ctx, g.Departed)
	}
	if err := errors.Join(err, v.endTokens(ctx)); err != nil {
		v.Log.Warn("a link's registration token could not be ended yet", "error", err)
	}
}

// closeWithLinks closes the group, and then ends the tokens of its links, which the host no longer lists by then.
func (v tokens) closeWithLinks(ctx context.Context) error {
	g, err := v.current(ctx)
	if err == nil && g.Chain.Owner == v.Account {
		roles := map[protocol.AccountID]group.Role{}
		for account, member := range g.Chain.Members {
			roles[account] = member.Role
		}
		err = v.dropTokensOf(ctx, roles)
	}
	if err == nil {
		err = v.administer(ctx, just(group.Close{}, nil))
	}
	if err == nil {
		v.tidyTokens(ctx, Group{})
	}
	return err
}
