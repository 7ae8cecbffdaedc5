package group

import (
	"github.com/godwit-im/godwit/protocol"
)

// Action is what an [Operation] does. Only this package's twelve types are actions: one that
// another client does not know would halt that client.
type Action interface {
	// Method returns the method that submits the action.
	Method() protocol.Method

	wireType() string
	// permit checks the actor's role, and the targets' as far as they limit it.
	permit(s State, actor protocol.AccountID) error
	// apply changes s, which is a private copy.
	apply(s *State, e *Effect) error
}

// Enrolment ties an account to the key that the group's secret is sealed to for it.
type Enrolment struct {
	Account protocol.AccountID `json:"account"`
	Key     protocol.Key32     `json:"member_encryption_public_key"`
	Naming
	// RawRead holds [Enrolment.ReadThrough].
	RawRead protocol.Doc `json:"godwit_read_through,omitzero"`
}

// Naming is the name under which an account enters a group. Other clients sign and hash the
// field without knowing it, so no value of it may make an object invalid.
type Naming struct {
	RawName protocol.Doc `json:"godwit_name,omitzero"`
}

// Named returns the naming for a display name, or none if the name is not valid.
func Named(name string) Naming {
	doc, err := protocol.Encode(name)
	if err != nil || protocol.CheckText("name", name, protocol.MaxNameSize) != nil {
		return Naming{}
	}
	return Naming{doc}
}

// Name returns the name, or "" if there is no valid one.
func (n Naming) Name() string {
	var name string
	if protocol.Decode(n.RawName, &name) != nil || protocol.CheckText("name", name, protocol.MaxNameSize) != nil {
		return ""
	}
	return name
}

// Create starts a group's chain.
type Create struct {
	Nonce       protocol.Bytes  `json:"nonce"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitzero"`
	Capacity    int64           `json:"member_capacity"`
	Policy      Policy          `json:"invite_policy"`
	Owner       Enrolment       `json:"owner"`
	Commitment  protocol.Digest `json:"client_secret_commitment"`
	Addition[Settings]
	Ratcheted
	// RawOrigin holds an [Origin].
	RawOrigin protocol.Doc `json:"godwit_origin,omitzero"`
}

// Check implements [protocol.Checker].
func (c Create) Check() error {
	return protocol.First(
		protocol.Require(len(c.Nonce) == 16, "nonce must be 16 bytes"),
		Update{Name: &c.Name, Description: &c.Description, Capacity: &c.Capacity, Policy: &c.Policy}.Check(),
	)
}

// Update replaces the properties that it gives.
type Update struct {
	Name        *string `json:"name,omitzero"`
	Description *string `json:"description,omitzero"`
	Capacity    *int64  `json:"member_capacity,omitzero"`
	Policy      *Policy `json:"invite_policy,omitzero"`
	Addition[SettingsChange]
}

// Empty reports whether the update gives none of the specification's properties, which makes it invalid.
func (u Update) Empty() bool {
	return u.Name == nil && u.Description == nil && u.Capacity == nil && u.Policy == nil
}

// Check implements [protocol.Checker].
func (u Update) Check() error {
	err := protocol.First(
		protocol.Require(!u.Empty(), "an update must change at least one property"),
		protocol.Require(u.Capacity == nil || *u.Capacity > 0, "the capacity must be at least 1"),
	)
	if u.Name != nil {
		err = protocol.First(err, protocol.CheckText("the name", *u.Name, protocol.MaxNameSize))
	}
	if u.Description != nil {
		err = protocol.First(err, protocol.CheckOptionalText("the description", *u.Description, maxDescriptionSize))
	}
	return err
}

// Approval admits applicants as ordinary members.
type Approval struct {
	Members []Enrolment `json:"members"`
	// RawArrival holds an [Arrival].
	RawArrival protocol.Doc `json:"godwit_arrival,omitzero"`
	Ratcheted
}

// Check implements [protocol.Checker].
func (a Approval) Check() error { return checkAccounts(AccountsOf(a.Members)) }

// RecoveryApproval replaces members' keys with those that they asked for.
type RecoveryApproval struct {
	Members []Enrolment `json:"members"`
}

// Check implements [protocol.Checker].
func (a RecoveryApproval) Check() error { return checkAccounts(AccountsOf(a.Members)) }

// AccountsOf returns the accounts of members.
func AccountsOf(members []Enrolment) []protocol.AccountID {
	accounts := make([]protocol.AccountID, len(members))
	for i, m := range members {
		accounts[i] = m.Account
	}
	return accounts
}

// RoleUpdate makes a member an administrator or an ordinary member.
type RoleUpdate struct {
	Account protocol.AccountID `json:"account"`
	Role    Role               `json:"role"`
}

// Check implements [protocol.Checker].
func (u RoleUpdate) Check() error {
	return protocol.Require(u.Role == RoleAdmin || u.Role == RoleMember, "role must be administrator or member")
}

// Transfer hands the group to another member. The former owner becomes an ordinary member.
type Transfer struct {
	Account protocol.AccountID `json:"new_owner_account"`
}

// Leave ends the signer's membership.
type Leave struct {
	Account protocol.AccountID `json:"account"`
}

// Removal ends the membership of others.
type Removal struct {
	Accounts []protocol.AccountID `json:"accounts"`
}

// Check implements [protocol.Checker].
func (r Removal) Check() error { return checkAccounts(r.Accounts) }

// Ban keeps accounts out, and removes those that are members.
type Ban struct {
	Accounts []protocol.AccountID `json:"accounts"`
	Addition[BanOrigin]
}

// Check implements [protocol.Checker].
func (b Ban) Check() error { return checkAccounts(b.Accounts) }

// Unban lets accounts apply again.
type Unban struct {
	Accounts []protocol.AccountID `json:"accounts"`
	Addition[BanOrigin]
}

// Check implements [protocol.Checker].
func (u Unban) Check() error { return checkAccounts(u.Accounts) }

// Rotation puts a prepared client secret into use, and may replace the owner's key.
type Rotation struct {
	Commitment protocol.Digest `json:"client_secret_commitment"`
	OwnerKey   *protocol.Key32 `json:"owner_encryption_public_key,omitzero"`
}

// Close ends the group for good.
type Close struct {
	// RawPointer holds a [Pointer], if the group has moved.
	RawPointer protocol.Doc `json:"godwit_pointer,omitzero"`
}

func (Create) wireType() string           { return "meshline.group.create" }
func (Update) wireType() string           { return "meshline.group.update" }
func (Approval) wireType() string         { return "meshline.group.application.approval" }
func (RecoveryApproval) wireType() string { return "meshline.group.member.recovery.approval" }
func (RoleUpdate) wireType() string       { return "meshline.group.role.update" }
func (Transfer) wireType() string         { return "meshline.group.owner.transfer" }
func (Leave) wireType() string            { return "meshline.group.member.leave" }
func (Removal) wireType() string          { return "meshline.group.member.removal" }
func (Ban) wireType() string              { return "meshline.group.member.ban" }
func (Unban) wireType() string            { return "meshline.group.member.unban" }
func (Rotation) wireType() string         { return "meshline.group.secret.rotation" }
func (Close) wireType() string            { return "meshline.group.close" }

func (Create) Method() protocol.Method           { return MethodCreate }
func (Update) Method() protocol.Method           { return MethodUpdate }
func (Approval) Method() protocol.Method         { return MethodApplicationApprove }
func (RecoveryApproval) Method() protocol.Method { return MethodRecoveryApprove }
func (RoleUpdate) Method() protocol.Method       { return MethodRoleUpdate }
func (Transfer) Method() protocol.Method         { return MethodTransfer }
func (Leave) Method() protocol.Method            { return MethodLeave }
func (Removal) Method() protocol.Method          { return MethodRemove }
func (Ban) Method() protocol.Method              { return MethodBan }
func (Unban) Method() protocol.Method            { return MethodUnban }
func (Rotation) Method() protocol.Method         { return MethodRotationCommit }
func (Close) Method() protocol.Method            { return MethodClose }
