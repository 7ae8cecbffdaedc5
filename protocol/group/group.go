// Package group holds the wire objects, keys and administration chain of Meshline's private
// groups (group.host.v1). It does no I/O.
//
// A group's members, roles and secret commitment are a [State], the result of a chain of signed
// [Operation] values. The host runs each operation through [State.Next] before it stores it, and
// every member runs it through again with [State.Apply], so no member takes the host's word.
package group

import (
	"github.com/godwit-im/godwit/protocol"
)

// Limits of the specification, in bytes.
const (
	maxDescriptionSize = 4 << 10
	maxRequestSize     = 1 << 20
)

// ID names a group. It is derived from the creator, the host and a nonce.
type ID string

// DeriveID returns the ID of the group that creator makes on host with this nonce.
func DeriveID(n protocol.Network, creator protocol.AccountID, host protocol.RelayID, nonce protocol.Bytes) ID {
	hash := n.Hash(protocol.MustEncode(struct {
		Type    string             `json:"$type"`
		Creator protocol.AccountID `json:"creator"`
		Nonce   protocol.Bytes     `json:"nonce"`
		Host    protocol.RelayID   `json:"relay_id"`
	}{"meshline.group.identity", creator, nonce, host}))
	return ID("grp_" + protocol.Bytes(hash[:16]).String())
}

// UnmarshalText accepts only the canonical form.
func (id *ID) UnmarshalText(text []byte) error { return protocol.ReadID(id, "grp_", text) }

// Role is what a member may do.
type Role string

// The roles. A group has exactly one owner.
const (
	RoleOwner  Role = "owner"
	RoleAdmin  Role = "administrator"
	RoleMember Role = "member"
)

// Manages reports whether the role is the owner's or an administrator's.
func (r Role) Manages() bool { return r == RoleOwner || r == RoleAdmin }

// Oversees reports whether r may decide on a key recovery of a member whose role is target.
func (r Role) Oversees(target Role) bool {
	return r == RoleOwner || r == RoleAdmin && target == RoleMember
}

// Policy says which invites ordinary members may make.
type Policy string

// The policies.
const (
	PolicyAdmins    Policy = "administrators"    // none
	PolicyTargeted  Policy = "members_targeted"  // only for one named account
	PolicyShareable Policy = "members_shareable" // any
)

// UnmarshalText accepts only the three policies.
func (p *Policy) UnmarshalText(text []byte) error {
	*p = Policy(text)
	return protocol.Require(*p == PolicyAdmins || *p == PolicyTargeted || *p == PolicyShareable, "not an invite policy")
}

// Allows reports whether a member with this role may make an invite.
func (p Policy) Allows(role Role, targeted bool) bool {
	return role.Manages() || p == PolicyShareable || p == PolicyTargeted && targeted
}

// The reasons that tell apart a Godwit host's refusals. To an account outside the group they
// speak only of that account and of the invite that it holds.
const (
	ReasonBanned        protocol.Reason = "banned"
	ReasonNotMember     protocol.Reason = "not_member"
	ReasonPending       protocol.Reason = "application_pending"
	ReasonMember        protocol.Reason = "already_member"
	ReasonRole          protocol.Reason = "role"
	ReasonClosed        protocol.Reason = "group_closed"
	ReasonFull          protocol.Reason = "group_full"
	ReasonStaleHead     protocol.Reason = "stale_head"
	ReasonStaleEpoch    protocol.Reason = "stale_epoch"
	ReasonInviteUnknown protocol.Reason = "invite_unknown"
	ReasonInviteExpired protocol.Reason = "invite_expired"
	ReasonInviteRevoked protocol.Reason = "invite_revoked"
	ReasonInviteUsed    protocol.Reason = "invite_used_up"
)

// Refusals that host and client both give.
var (
	errBanned    = protocol.Errorf(protocol.Forbidden, "this account is banned from the group").Because(ReasonBanned)
	ErrNotMember = protocol.Errorf(protocol.Forbidden, "this account is not a member of the group").Because(ReasonNotMember)
	ErrClosed    = protocol.Errorf(protocol.StateConflict, "the group is closed").Because(ReasonClosed)
)

// Denied returns the refusal of something that the caller's role does not allow.
func Denied(message string) error {
	return protocol.Errorf(protocol.Forbidden, "%s", message).Because(ReasonRole)
}

func same[T comparable](v T) T { return v }

func checkAccounts(accounts []protocol.AccountID) error {
	return protocol.Require(len(accounts) > 0 && protocol.Distinct(accounts, same), "accounts must be distinct, and at least one")
}
