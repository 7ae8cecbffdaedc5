package group

import (
	"github.com/godwit-im/godwit/protocol"
)

// The types of the signed objects that stay outside the chain.
const (
	TypeInvite      = "meshline.group.invite"
	typeApplication = "meshline.group.application"
	typeRecovery    = "meshline.group.member.recovery"
)

// InviteID names an invite. Whoever knows that of a shareable invite can apply with it.
type InviteID string

// NewInviteID returns a random ID.
func NewInviteID() InviteID { return InviteID("inv_" + protocol.Random(16).String()) }

// UnmarshalText accepts only the canonical form.
func (id *InviteID) UnmarshalText(text []byte) error { return protocol.ReadID(id, "inv_", text) }

// Invite lets one named account, or anyone who holds it, apply to a group.
type Invite struct {
	InviteBody
	protocol.Signed
}

// InviteBody holds the known fields of an [Invite].
type InviteBody struct {
	ID        InviteID           `json:"invite_id"`
	Group     ID                 `json:"group_id"`
	Inviter   protocol.AccountID `json:"inviter"`
	Invitee   protocol.AccountID `json:"invitee,omitzero"`
	MaxUses   *int64             `json:"max_uses,omitzero"`
	CreatedAt int64              `json:"created_at"`
	ExpiresAt int64              `json:"expires_at"`
	Signature protocol.Signature `json:"device_signature"`
	// RawMove is present in the invite of a [Pointer], which is only for the predecessor's members.
	RawMove protocol.Doc `json:"godwit_move,omitzero"`
	// RawPowers holds [Powers].
	RawPowers protocol.Doc `json:"godwit_link,omitzero"`
}

// Check implements [protocol.Checker].
func (i InviteBody) Check() error {
	return protocol.First(
		protocol.Require(i.MaxUses == nil || *i.MaxUses > 0 && i.Invitee == "", "max_uses must be positive, and is not for a targeted invite"),
		protocol.Require(0 <= i.CreatedAt && i.CreatedAt < i.ExpiresAt, "an invite must expire after it is made"),
	)
}

// Limit returns how many accounts the invite can admit, or 0 for any number.
func (i InviteBody) Limit() int64 {
	switch {
	case i.Invitee != "":
		return 1
	case i.MaxUses != nil:
		return *i.MaxUses
	}
	return 0
}

// Sign makes the invite.
func (i InviteBody) Sign(n protocol.Network, device protocol.Signer) (Invite, error) {
	return protocol.SignNew[Invite](n, TypeInvite, i, device, signatureField)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (i *Invite) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&i.Signed, &i.InviteBody, data, protocol.Rules{Type: TypeInvite, MaxSize: maxRequestSize})
}

// Verify checks signer, and that it is the inviter's and signed this.
func (i Invite) Verify(n protocol.Network, signer protocol.Certificate) error {
	return verifyOwn(n, i.JSON(), i.Signature, i.Inviter, signer)
}

func verifyOwn(n protocol.Network, doc protocol.Doc, signature protocol.Signature, account protocol.AccountID, signer protocol.Certificate) error {
	if account != signer.Account {
		return protocol.Errorf(protocol.Forbidden, "the request names another account than its signer's")
	}
	return protocol.First(signer.Verify(n), n.VerifyDevice(doc, signer.SigningKey, signature, signatureField))
}

// Application asks to join a group with a new member key.
type Application struct {
	ApplicationBody
	protocol.Signed
}

// ApplicationBody holds the known fields of an [Application].
type ApplicationBody struct {
	Enrolment
	Group     ID                 `json:"group_id"`
	Invite    InviteID           `json:"invite_id"`
	Signature protocol.Signature `json:"device_signature"`
	// RawProof is set by [Pass.Prove].
	RawProof protocol.Doc `json:"godwit_proof,omitzero"`
	// RawRatchet asks for the group's key chain.
	RawRatchet protocol.Doc `json:"godwit_ratchet,omitzero"`
}

// Sign makes the application.
func (a ApplicationBody) Sign(n protocol.Network, device protocol.Signer) (Application, error) {
	return protocol.SignNew[Application](n, typeApplication, a, device, signatureField)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (a *Application) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&a.Signed, &a.ApplicationBody, data, protocol.Rules{Type: typeApplication, MaxSize: maxRequestSize})
}

// Verify checks signer, that it is the applicant's and signed this, and that the key is usable.
func (a Application) Verify(n protocol.Network, signer protocol.Certificate) error {
	return protocol.First(verifyOwn(n, a.JSON(), a.Signature, a.Account, signer), CheckKey(a.Key))
}

// Recovery is a member's request to have its lost member key replaced.
type Recovery struct {
	RecoveryBody
	protocol.Signed
}

// RecoveryBody holds the known fields of a [Recovery].
type RecoveryBody struct {
	Enrolment
	Group     ID                 `json:"group_id"`
	Signature protocol.Signature `json:"device_signature"`
}

// Sign makes the request.
func (r RecoveryBody) Sign(n protocol.Network, device protocol.Signer) (Recovery, error) {
	return protocol.SignNew[Recovery](n, typeRecovery, r, device, signatureField)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (r *Recovery) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&r.Signed, &r.RecoveryBody, data, protocol.Rules{Type: typeRecovery, MaxSize: maxRequestSize})
}

// Verify checks signer, that it is the member's and signed this, and that the key is usable.
func (r Recovery) Verify(n protocol.Network, signer protocol.Certificate) error {
	return protocol.First(verifyOwn(n, r.JSON(), r.Signature, r.Account, signer), CheckKey(r.Key))
}
