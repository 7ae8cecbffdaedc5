package client

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// RequestKind says what a [Request] asks for.
type RequestKind = history.RequestKind

// The kinds of request.
const (
	ContactRequest   = history.ContactRequest   // "contact"
	GroupInvitation  = history.GroupInvitation  // "group_invitation": a contact invites the user to a group
	GroupApplication = history.GroupApplication // "group_application": someone asks to join a group that the user administers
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
	// Group and GroupName are set for the kinds that concern a group, and for a contact request from a member of one.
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

var requestsOp = define("requests", func(o *owner, _ context.Context, _ none) ([]Request, error) {
	return profile.Read(o.Store, func(tx *profile.Tx) []Request {
		var list []Request
		for _, r := range history.Requests(tx) {
			list = append(list, o.show.requestOf(tx, r))
		}
		return list
	})
})

// Accept says yes to the incoming request with this ID. For a contact it needs no network.
func (c *Client) Accept(ctx context.Context, id string) (Added, error) {
	return call(ctx, c, acceptOp, id)
}

var acceptOp = define("request.accept", func(o *owner, ctx context.Context, id string) (Added, error) {
	if r, handled, err := o.answer(ctx, id, true); handled {
		return Added{Account: string(r.Account), Name: r.Name}, err
	}
	return core.Write(o.Store, func(tx *profile.Tx) (Added, error) { return added(o.Contacts.Book.Accept(tx, protocol.AccountID(id))) })
})

// Dismiss closes the request with this ID. For a contact request it blocks nothing, and tells the asker only if they take the user for a contact; a
// group application is rejected; an outgoing request is withdrawn.
func (c *Client) Dismiss(ctx context.Context, id string) error { return do(ctx, c, dismissOp, id) }

var dismissOp = defineDo("request.dismiss", func(o *owner, ctx context.Context, id string) error {
	if _, handled, err := o.answer(ctx, id, false); handled {
		return err
	}
	return o.editPerson(id, func(tx *profile.Tx, id protocol.AccountID) error {
		o.Contacts.Book.Dismiss(tx, id)
		return nil
	})
})

func (pr presenter) requestOf(tx *profile.Tx, r history.Request) Request {
	request := Request{
		ID: r.ID, Kind: r.Kind, Incoming: r.Incoming, Account: string(r.Account), Name: r.Name, Note: r.Note,
		Group: r.Group, GroupName: r.GroupName, At: r.At, Sent: r.Sent, Tag: contacts.Tag(tx, r.Account),
	}
	if p, err := pr.Sending.Pending(tx, r.Sent); err == nil {
		request.Receipt = p.Receipt
	} else if r.Sent != "" { // only what was delivered leaves the outbox while its request is open
		request.State = TargetAccepted
	}
	return request
}

// answer hands a request about a group to the groups. It reports false for any other ID.
func (o *owner) answer(ctx context.Context, id string, accept bool) (history.Request, bool, error) {
	r, err := profile.Read(o.Store, func(tx *profile.Tx) history.Request {
		r, _ := history.GetRequest(tx, id)
		return r
	})
	switch _, notAccount := protocol.ParseAccountID(id); {
	case err != nil:
		return r, true, err
	case notAccount == nil:
		return r, false, nil
	case r.ID == "":
		return r, true, &Error{Code: CodeNotFound, Message: "that request is no longer open"}
	}
	o.GoOnline()
	if r.Kind == GroupMoveRequest {
		return r, true, o.Teams.Mover.Answer(ctx, group.ID(r.Group), accept)
	}
	return r, true, o.Groups.Answer(ctx, r, accept)
}
