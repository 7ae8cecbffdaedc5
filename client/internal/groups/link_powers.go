package groups

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// DefaultLinkUses limits a link that admits or approves, unless its maker gives another number.
const DefaultLinkUses = 10

var errNoSecret = fault.New(fault.NotAllowed, "this device does not have the group's key to pass on").Try("recover your own key first")

// secret returns the client secret with this commitment, or errNoSecret.
func (v *visit) secret(commitment protocol.Digest) (secret protocol.Key32, _ error) {
	err := v.Store.View(func(tx *profile.Tx) error {
		var have bool
		secret, have = clientSecret(tx, v.id, commitment)
		if !have {
			return errNoSecret
		}
		return nil
	})
	return secret, err
}

// empower gives an invite that is about to be signed the powers that o asks for.
func (v *visit) empower(ctx context.Context, g Group, o InviteOptions, body *group.InviteBody) error {
	if o.Approve && !g.Chain.Members[v.Account].Role.Manages() {
		return fault.New(fault.Refused, "only this group's owner and administrators can make a link that approves by itself")
	}
	secret, err := v.secret(g.Chain.Commitment)
	if err != nil {
		return err
	}
	if body.MaxUses == nil {
		body.MaxUses = new(int64(DefaultLinkUses))
	}
	pass, powers := group.NewPass(secret, body.ID), group.Powers{Commitment: g.Chain.Commitment}
	if o.Approve {
		powers.Approve = new(pass.Key())
	}
	if o.Admit {
		powers.Admit, err = v.shareToken(ctx, protocol.ShareParams{Token: pass.Token(), Uses: *body.MaxUses, ExpiresAt: body.ExpiresAt})
	}
	body.RawPowers = protocol.MustEncode(powers)
	return err
}

// shareToken has the user's home admit newcomers.
func (v *visit) shareToken(ctx context.Context, share protocol.ShareParams) (*group.Admission, error) {
	const without = "make a link that opens no accounts; newcomers then bring their own"
	conn, err := v.HomeConn(ctx)
	if err != nil {
		return nil, err
	}
	home := v.State().Home
	admission := &group.Admission{Relay: home.Hint()}
	switch {
	case conn.Descriptor.Has(protocol.CapSharedToken):
		admission.TokenHash = protocol.HashToken(share.Token)
		err = send(ctx, conn, protocol.TokenShare, share)
	case conn.Descriptor.Has(protocol.CapAdmission) && conn.Info.Registration != protocol.RegistrationOpen:
		return nil, fault.New(fault.Refused, "your relay cannot let a group's link open accounts").Try("ask its operator to upgrade it, or " + without)
	}
	if session.Lasting(err) {
		return nil, fault.New(fault.Refused, "your relay will not let this link open accounts: %s", session.Explain(err)).Try(without)
	}
	if expires := time.Unix(share.ExpiresAt, 0); err == nil && home.Embedded && expires.After(v.State().InvitesUntil) {
		err = v.Self.Update(func(s *account.State) { s.InvitesUntil = expires })
	}
	return admission, err
}

// powersOf returns those of an invite's powers that count now.
func (g Group) powersOf(invite group.Invite) group.Powers {
	powers := invite.Powers()
	inviter, in := g.Chain.Members[invite.Inviter]
	if !in {
		powers.Admit = nil
	}
	if !inviter.Role.Manages() {
		powers.Approve = nil
	}
	return powers
}

// present returns an invite with its link. The link has the invite's powers only if this device has
// the client secret under which it was made.
func (v *visit) present(g Group, invite group.Invite, uses int64) Invite {
	powers := g.powersOf(invite)
	shown := Invite{Group: v.linkTo(g, invite), Uses: uses, Admit: powers.Admit != nil, Approve: powers.Approve != nil}
	if !shown.Admit && !shown.Approve {
		return shown
	}
	if secret, err := v.secret(powers.Commitment); err == nil {
		shown.Welcome = &link.Welcome{Pass: group.NewPass(secret, invite.ID), Approve: shown.Approve}
		if shown.Admit {
			shown.Welcome.Home = &powers.Admit.Relay
		}
	}
	return shown
}
