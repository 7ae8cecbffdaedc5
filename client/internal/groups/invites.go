package groups

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

const defaultInviteLife = 7 * 24 * time.Hour

// InviteOptions shapes an invite. Only the ID is required.
type InviteOptions struct {
	ID      group.InviteID
	Life    time.Duration
	MaxUses int64
	// Contact is the one account that it is for, and is sent to.
	Contact protocol.AccountID
	// Admit lets its holders open accounts on the user's home, and Approve has them approved unasked.
	Admit, Approve bool
}

// Invite is an invite that works.
type Invite struct {
	link.Group
	Uses int64
	// Admit and Approve are the powers that it has now.
	Admit, Approve bool
	// Sent is the outbox entry that brings it to a contact.
	Sent string
}

func (v *visit) linkTo(g Group, invite group.Invite) link.Group {
	return link.Group{Relay: link.Relay{Network: v.Network, RelayHint: v.conn.Target().Hint()}, Host: g.Host.ID, Invite: invite, Name: g.Name()}
}

func (m *Groups) checkInviteOptions(o InviteOptions) error {
	person, err := profile.Read(m.Store, func(tx *profile.Tx) contacts.Person { return contacts.Get(tx, o.Contact) })
	switch {
	case o.Life != 0 && o.Life < time.Second:
		return fault.New(fault.BadInput, "an invite must last at least a second")
	case o.MaxUses < 0 || o.MaxUses > protocol.MaxInteger || o.MaxUses > 1 && o.Contact != "":
		return fault.New(fault.BadInput, "the number of uses must be positive, and an invite to a contact has one")
	case o.Contact != "" && (o.Admit || o.Approve):
		return fault.New(fault.BadInput, "only a link can open accounts or approve by itself, and an invite to a contact needs neither")
	case err == nil && o.Contact != "" && !person.MayWrite():
		return fault.New(fault.NotFound, "that account is not one of your contacts").Try("send them an invite link instead")
	}
	return err
}

// Invite makes an invite.
func (m *Groups) Invite(ctx context.Context, id group.ID, o InviteOptions) (made Invite, err error) {
	if err := m.checkInviteOptions(o); err != nil {
		return made, err
	}
	err = m.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err != nil {
			return err
		}
		invite, err := v.createInvite(ctx, g, o)
		if err != nil {
			return err
		}
		var sendErr error
		var sent string
		g, err = m.edit(id, func(u *update) {
			if o.Contact == "" {
				return
			}
			if u.Invited == nil {
				u.Invited = map[protocol.AccountID]group.InviteID{}
			}
			u.Invited[o.Contact] = invite.ID
			invitation := group.Invitation{Invite: invite, Host: v.conn.Target().Hint(), Name: u.Name()}
			sent, sendErr = contacts.Send(u.tx, m.book, o.Contact, "invitation to "+u.Name(), group.TypeInvitation, invitation)
		})
		made = v.present(g, invite, 0)
		made.Sent = sent
		return protocol.First(err, sendErr)
	})
	return made, err
}

func (v *visit) createInvite(ctx context.Context, g Group, o InviteOptions) (group.Invite, error) {
	self, longest := v.Self, v.conn.Info.Limits.MaxGroupInviteTTL
	life := cmp.Or(int64(o.Life/time.Second), min(int64(defaultInviteLife/time.Second), longest))
	_, isMember := g.Chain.Members[o.Contact]
	switch role := g.Chain.Members[self.Account].Role; {
	case !g.Chain.Policy.Allows(role, true):
		return group.Invite{}, fault.New(fault.Refused, "only this group's owner and administrators can invite")
	case !g.Chain.Policy.Allows(role, o.Contact != ""):
		return group.Invite{}, fault.New(fault.Refused, "only this group's owner and administrators can make invite links").Try("invite a contact instead")
	case isMember:
		return group.Invite{}, fault.New(fault.NotAllowed, "that contact is a member already")
	case g.Chain.Bans[o.Contact]:
		return group.Invite{}, fault.New(fault.Refused, "that contact is banned from the group").Try("lift the ban first")
	case life > longest:
		return group.Invite{}, fault.New(fault.BadInput, "an invite on this group's host lasts at most %.4g days", float64(longest)/(24*60*60))
	}
	now := self.Now().Unix()
	body := group.InviteBody{ID: o.ID, Group: v.wire, Inviter: self.Account, Invitee: o.Contact, CreatedAt: now, ExpiresAt: now + life}
	if o.MaxUses > 0 && o.Contact == "" {
		body.MaxUses = &o.MaxUses
	}
	if o.Admit || o.Approve {
		if err := v.empower(ctx, g, o, &body); err != nil {
			return group.Invite{}, err
		}
	}
	invite, err := body.Sign(self.Network, self.Device)
	if err != nil {
		return invite, broken(err)
	}
	err = send(ctx, v.conn, group.MethodInviteCreate, invite)
	if protocol.CodeOf(err) == protocol.StateConflict {
		if earlier, _ := v.inviteByMember(ctx, g, o.ID); !earlier.IsZero() { // this call is being run again
			return earlier, nil
		}
	}
	if admit := body.Powers().Admit; admit != nil && protocol.CodeOf(err) != "" {
		_ = (tokens{v}).endToken(ctx, *admit) // nobody has the token, so it only takes up room until it expires
	}
	return invite, err
}

// Invites lists the invites that work and that the user may see.
func (m *Groups) Invites(ctx context.Context, id group.ID) (found []Invite, err error) {
	err = m.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err != nil {
			return err
		}
		return listAll(ctx, v, group.MethodInviteList, func(list group.InviteList) (group.Cursor, error) {
			for _, entry := range list.Invites {
				if _, known := g.Known[entry.Invite.Inviter]; known && entry.Invite.Group == v.wire && entry.Invite.RawMove == nil {
					found = append(found, v.present(g, entry.Invite, entry.Uses))
				}
			}
			return list.Next, session.InvalidAnswer(group.MethodInviteList, list.Verify(m.Network))
		})
	})
	return found, err
}

// Revoke ends an invite, given by its ID or its link.
func (m *Groups) Revoke(ctx context.Context, id group.ID, text string) error {
	var invite group.InviteID
	if invite.UnmarshalText([]byte(text)) != nil {
		parsed, err := link.ParseGroup(text, m.Network)
		if err != nil {
			return err
		}
		invite = parsed.Invite.ID
	}
	return m.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err == nil {
			err = (tokens{v}).dropTokenOf(ctx, g, invite)
		}
		if err != nil {
			return err
		}
		err = send(ctx, v.conn, group.MethodInviteRevoke, group.InviteParams{Group: v.wire, Invite: invite})
		switch protocol.CodeOf(err) {
		case protocol.NotFound:
			return fault.New(fault.NotFound, "this group has no such invite, or it has expired or been used up")
		case protocol.Forbidden:
			return fault.New(fault.Refused, "only the group's owner can revoke another member's invite")
		case protocol.StateConflict: // revoked already
			err = nil
		}
		if err == nil {
			_, err = m.edit(id, func(u *update) {
				maps.DeleteFunc(u.Invited, func(_ protocol.AccountID, made group.InviteID) bool { return made == invite })
			})
		}
		if err != nil {
			return err
		}
		return unfinished((tokens{v}).endTokens(ctx), "the invite is revoked, but the relay on which it opens accounts has not been told yet")
	})
}

// invitations holds what contacts have sent, by the blinded ID of its request.
const invitations = profile.Table[group.Invitation]("group_invitations")

// invitationID is the same for every invitation to one group, so the latest replaces the others.
func invitationID(id group.ID) string {
	return history.DeriveID(string(id), string(history.GroupInvitation))
}

func (m *Groups) onInvitation(tx *profile.Tx, in inbox.Incoming) error {
	if in.Own {
		return nil
	}
	var invitation group.Invitation
	err := protocol.Decode(in.Content, &invitation)
	invite, from := invitation.Invite, contacts.Get(tx, in.Envelope.From)
	id := invitationID(invite.Group)
	if err := protocol.First(err,
		protocol.Require(from.MayWrite(), "its sender is not a contact"),
		protocol.Require(invite.Inviter == from.Account && invite.Invitee == m.Account, "the invite is not from its sender to this account"),
		protocol.Require(invitations.Has(tx, tx.Blind(id)) || history.GetTotals(tx).Requests < history.MaxRequests, "there are too many requests"),
	); err != nil {
		return err
	}
	if isAnswered(tx, invite) {
		return nil
	}
	invitations.Put(tx, tx.Blind(id), invitation)
	history.PutRequest(tx, history.Request{
		ID: id, Kind: history.GroupInvitation, Incoming: true, Account: from.Account, Name: from.Name(),
		Group: string(invite.Group), GroupName: invitation.Name, At: m.Now(),
	})
	m.Inbox.Arrived(tx)
	// If the user seems to be a member, the timeline will show whether that is still so.
	tx.OnCommit(func() { m.watcher.Nudge(string(invite.Group)) })
	return nil
}

// answered holds the invite in each group's last invitation that one of the account's devices has
// accepted or dismissed.
const answered = synced.Kind[group.InviteID]("group_invitation")

func isAnswered(tx *profile.Tx, invite group.Invite) bool {
	return answered.Get(tx, string(invite.Group)) == invite.ID
}

func onAnswered(tx *profile.Tx, chat string, invite group.InviteID) bool {
	id := invitationID(group.ID(chat))
	if invitation, ok := invitations.Get(tx, tx.Blind(id)); ok && invitation.Invite.ID == invite {
		invitations.Delete(tx, tx.Blind(id))
		history.DeleteRequest(tx, id)
	}
	return true
}

// dropInvitation closes an invitation on every device.
func (m *Groups) dropInvitation(tx *profile.Tx, id string) {
	if invitation, ok := invitations.Get(tx, tx.Blind(id)); ok {
		chat, invite := string(invitation.Invite.Group), invitation.Invite.ID
		answered.Put(tx, m.values, chat, invite)
		onAnswered(tx, chat, invite)
	}
}

func (u *update) dropInvitation() { u.m.dropInvitation(u.tx, invitationID(u.ID)) }

func (m *Groups) answerInvitation(ctx context.Context, id string, accept bool) error {
	invitation, err := profile.Read(m.Store, func(tx *profile.Tx) group.Invitation {
		invitation, _ := invitations.Get(tx, tx.Blind(id))
		return invitation
	})
	if err == nil && accept {
		_, err = m.join(ctx, session.TargetOf(invitation.Host), ticket{Invite: invitation.Invite})
	}
	if err != nil && (invitation.Invite.ExpiresAt == 0 || m.Now().Unix() < invitation.Invite.ExpiresAt) {
		return err // it stays until it is dismissed or has expired, as a full group may have room later
	}
	return protocol.First(err, m.Store.Update(func(tx *profile.Tx) error {
		m.dropInvitation(tx, id)
		return nil
	}))
}
