package protocol

import "time"

// Via is what a request says when it rests on a member's card, and not on an invite that was handed over.
type Via struct {
	Group string `json:"group_id"`
	// Team and Name, the recipient's, are for the sender's other devices. The recipient goes by its own chain.
	Team bool   `json:"team,omitzero"`
	Name string `json:"name,omitzero"`
}

// Check implements [Checker].
func (v Via) Check() error {
	return First(CheckText("group_id", v.Group, MaxNameSize), CheckOptionalText("name", v.Name, 2*MaxNameSize))
}

// NewMemberInvite signs an invite for the members of the inviter's groups. See [Authorization.Covers].
func NewMemberInvite(n Network, device *Device, inviter AccountID, expires time.Time) (Invite, error) {
	body := InviteBody{Inviter: inviter, Signer: device.Identity(inviter).ID(n), ExpiresAt: expires.Unix(), Member: true}
	return SignNew[Invite](n, TypeInvite, body, device, "device_signature")
}

// Covers refuses an envelope that hides from its reader that it comes under a member's invite. The
// reader does not see the authorization, and could not otherwise turn away a former member.
func (a Authorization) Covers(h Header) error {
	if a.Invite.Member && !h.Member {
		return Errorf(Forbidden, "this invite is only for the members of a group")
	}
	return nil
}
