package client

import (
	"context"
	"time"
)

// RequestKind says what a [Request] asks for.
type RequestKind string

// The kinds of request.
const (
	ContactRequest   RequestKind = "contact"
	GroupInvitation  RequestKind = "group_invitation"  // a contact invites the user to a group
	GroupApplication RequestKind = "group_application" // someone asks to join a group that the user administers
)

// Request is something that waits for the user's answer, or, if it is not Incoming, for somebody else's.
type Request struct {
	// ID is the account for a contact request.
	ID       string
	Kind     RequestKind
	Incoming bool
	// Account and Name are the other person's, and Note is what the asker wrote.
	Account, Name, Note string
	// Tag is as in [Contact].
	Tag string
	// Group and GroupName are set for the kinds that concern a group.
	Group, GroupName string
	At               time.Time
	// Sent and Receipt are the outbox entry of an outgoing request.
	Sent string
	Receipt
}

// Requests lists the open requests: incoming ones first, each sort oldest first.
func (c *Client) Requests(ctx context.Context) ([]Request, error) {
	return call(ctx, c, requestsOp, none{})
}

// Accept says yes to the incoming request with this ID. For a contact it needs no network.
func (c *Client) Accept(ctx context.Context, id string) (Added, error) {
	return call(ctx, c, acceptOp, id)
}

// Dismiss closes the request with this ID. For a contact request it blocks nothing, and tells the asker only if they take the user for a contact; a
// group application is rejected; an outgoing request is withdrawn.
func (c *Client) Dismiss(ctx context.Context, id string) error { return do(ctx, c, dismissOp, id) }
