package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	requestsOp = define("requests", (*owner).requests)
	acceptOp   = define("request.accept", (*owner).accept)
	dismissOp  = defineDo("request.dismiss", (*owner).dismiss)
)

func (o *owner) requestOf(tx *profile.Tx, r history.Request) Request {
	request := Request{
		ID: r.ID, Kind: RequestKind(r.Kind), Incoming: r.Incoming, Account: string(r.Account), Name: r.Name, Note: r.Note,
		Group: r.Group, GroupName: r.GroupName, At: r.At, Sent: r.Sent, Tag: contacts.Tag(tx, r.Account),
	}
	if p, err := o.pending(tx, r.Sent); err == nil {
		request.Receipt = p.Receipt
	} else if r.Sent != "" { // only what was delivered leaves the outbox while its request is open
		request.State = TargetAccepted
	}
	return request
}

func (o *owner) requests(context.Context, none) ([]Request, error) {
	return profile.Read(o.Store, func(tx *profile.Tx) []Request {
		var list []Request
		for _, r := range history.Requests(tx) {
			list = append(list, o.requestOf(tx, r))
		}
		return list
	})
}

// answer hands a request about a group to that module. It reports false for any other ID.
func (o *owner) answer(ctx context.Context, id string, accept bool) (history.Request, bool, error) {
	r, err := profile.Read(o.Store, func(tx *profile.Tx) history.Request {
		r, _ := history.GetRequest(tx, id)
		return r
	})
	groups, ok := o.Module(history.Group).(engine.Answerer)
	switch _, notAccount := protocol.ParseAccountID(id); {
	case err != nil:
		return r, true, err
	case notAccount == nil:
		return r, false, nil
	case !ok || r.ID == "":
		return r, true, &Error{Code: CodeNotFound, Message: "that request is no longer open"}
	}
	o.GoOnline()
	return r, true, groups.Answer(ctx, r, accept)
}

func (o *owner) accept(ctx context.Context, id string) (Added, error) {
	if r, handled, err := o.answer(ctx, id, true); handled {
		return Added{Account: string(r.Account), Name: r.Name}, err
	}
	return write(o, func(tx *profile.Tx) (Added, error) { return added(o.Contacts.Accept(tx, protocol.AccountID(id))) })
}

func (o *owner) dismiss(ctx context.Context, id string) error {
	if _, handled, err := o.answer(ctx, id, false); handled {
		return err
	}
	return o.editPerson(id, func(tx *profile.Tx, id protocol.AccountID) error {
		o.Contacts.Dismiss(tx, id)
		return nil
	})
}
