package group

import (
	"regexp"

	"github.com/godwit-im/godwit/protocol"
)

// CreateParams holds the parameters of group.create.
type CreateParams struct {
	Create Operation `json:"create"`
	Box    Box       `json:"client_secret_box"`
}

// ResolveParams holds the parameters of group.resolve. Only a non-member needs the invite.
type ResolveParams struct {
	Group  ID       `json:"group_id"`
	Invite InviteID `json:"invite_id,omitzero"`
}

// SyncParams holds the parameters of group.sync and group.key.sync.
type SyncParams struct {
	Group ID     `json:"group_id"`
	After *int64 `json:"after,omitzero"`
	Limit *int64 `json:"limit,omitzero"`
}

// Check implements [protocol.Checker].
func (p SyncParams) Check() error {
	return protocol.First(protocol.Require(p.From() >= 0, "after must be at least -1"), checkLimit(p.Limit))
}

// From returns the lowest sequence or epoch that is asked for.
func (p SyncParams) From() int64 {
	if p.After == nil {
		return 0
	}
	return *p.After + 1
}

func checkLimit(limit *int64) error {
	return protocol.Require(limit == nil || *limit > 0, "limit must be positive")
}

// Cursor is a host's own note of a place in a list.
type Cursor string

var cursorPattern = regexp.MustCompile(`^[A-Za-z0-9._~-]+$`)

// UnmarshalText accepts only the characters that a cursor may have.
func (c *Cursor) UnmarshalText(text []byte) error {
	*c = Cursor(text)
	return protocol.Require(cursorPattern.Match(text), "not a cursor")
}

// ListParams holds the parameters of the three list methods.
type ListParams struct {
	Group  ID     `json:"group_id"`
	Cursor Cursor `json:"cursor,omitzero"`
	Limit  *int64 `json:"limit,omitzero"`
}

// Check implements [protocol.Checker].
func (p ListParams) Check() error { return checkLimit(p.Limit) }

// InviteParams names an invite.
type InviteParams struct {
	Group  ID       `json:"group_id"`
	Invite InviteID `json:"invite_id"`
}

// Boxes holds a client secret for each of some accounts.
type Boxes map[protocol.AccountID]Box

func (boxes Boxes) check() error {
	for _, box := range boxes {
		if err := protocol.First(box.Check(), protocol.Require(box.Enc != protocol.Key32{}, "enc is missing")); err != nil {
			return err
		}
	}
	return protocol.Require(len(boxes) > 0, "client_secret_boxes is empty")
}

// ApproveParams holds an [Approval] or a [RecoveryApproval], and the secret for those it names.
type ApproveParams struct {
	Approval   Operation       `json:"approval"`
	Commitment protocol.Digest `json:"client_secret_commitment"`
	Boxes      Boxes           `json:"client_secret_boxes"`
}

// Members returns those whom the approval names.
func (p ApproveParams) Members() []Enrolment {
	switch action := p.Approval.Action.(type) {
	case Approval:
		return action.Members
	case RecoveryApproval:
		return action.Members
	}
	return nil
}

// Check implements [protocol.Checker].
func (p ApproveParams) Check() error {
	exact := len(p.Members()) == len(p.Boxes)
	for _, m := range p.Members() {
		_, boxed := p.Boxes[m.Account]
		exact = exact && boxed
	}
	return protocol.First(p.Boxes.check(), protocol.Require(exact, "client_secret_boxes must be for exactly the accounts approved"))
}

// RejectParams names the accounts whose applications or recovery requests are turned down.
type RejectParams struct {
	Group    ID                   `json:"group_id"`
	Accounts []protocol.AccountID `json:"accounts"`
}

// Check implements [protocol.Checker].
func (p RejectParams) Check() error { return checkAccounts(p.Accounts) }

// PrepareParams holds one batch of boxes for a rotation.
type PrepareParams struct {
	Group      ID              `json:"group_id"`
	Base       protocol.Digest `json:"base_commitment"`
	Commitment protocol.Digest `json:"client_secret_commitment"`
	Boxes      Boxes           `json:"client_secret_boxes"`
}

// Check implements [protocol.Checker].
func (p PrepareParams) Check() error {
	return protocol.First(p.Boxes.check(), protocol.Require(p.Base != p.Commitment, "the new commitment must differ from the old"))
}

// SubscribeParams holds all the groups that a connection wants notifications for.
type SubscribeParams struct {
	Groups []ID `json:"group_ids"`
}

// Check implements [protocol.Checker].
func (p SubscribeParams) Check() error {
	return protocol.Require(protocol.Distinct(p.Groups, same), "a group is listed twice")
}
