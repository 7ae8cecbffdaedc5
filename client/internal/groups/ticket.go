package groups

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// ticket is what an application is made from.
type ticket struct {
	Invite group.Invite
	// Pass is set if the link approves by itself.
	Pass *group.Pass `json:",omitzero"`
}

func ticketOf(l link.Group) (host session.Target, t ticket) {
	host, t.Invite = session.Target{ID: l.Host}, l.Invite
	if l.Relay.Endpoint != "" {
		host = session.TargetOf(l.Relay.RelayHint)
	}
	if l.Welcome != nil && l.Welcome.Approve {
		t.Pass = &l.Welcome.Pass
	}
	return host, t
}

// Expect gives a profile that is being made the group of a link. The application goes out once the
// account has a home, however often the client is stopped until then.
func Expect(tx *profile.Tx, l link.Group, now time.Time) {
	host, t := ticketOf(l)
	g := Group{Record: Record{ID: l.Invite.Group, Host: host, Title: l.Name, Membership: Pending, Ticket: &t}}
	records.Put(tx, keyOf(tx, g.ID), g.Record)
	history.PutChat(tx, string(g.ID), history.Group, history.Look{Name: g.Name(), Note: g.Note()}, now)
}

// redeem applies with the stored ticket. A refusal ends the group, with its reason.
func (v *visit) redeem(ctx context.Context, t ticket) (_ Group, more bool, _ error) {
	err := explain(v.apply(ctx, t))
	if code := fault.CodeOf(err); code == fault.ExpiredLink || code == fault.Refused && protocol.CodeOf(err) == "" || session.Lasting(err) {
		why := session.Explain(err)
		_, err = v.edit(v.id, func(u *update) {
			u.Ticket = nil
			if u.Membership.active() {
				u.end(Rejected, why)
			}
		})
	}
	g, readErr := v.get(v.id)
	return g, err == nil && g.Membership.active(), protocol.First(err, readErr)
}

// expectsLink reports whether an application with t will be approved unasked, as far as the applicant can tell.
func (g Group) expectsLink(t ticket) bool {
	return t.Pass != nil && (!g.Chain.Exists() || g.Membership == Left || g.Membership == Pending && g.ByLink)
}
