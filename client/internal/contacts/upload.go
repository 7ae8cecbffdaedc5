package contacts

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// uploadKind selects the uploader for an entry of the outbox. No chat is of this kind.
const uploadKind = "contacts"

// uploader is the outbox's carrier for the parts of the sealed list, and for the blocks.
type uploader struct {
	self   *account.Self
	parts  *listParts
	blocks *BlockList
}

// Seal implements [outbox.Single].
func (u uploader) Seal(ctx context.Context, e outbox.Entry) outbox.Event {
	conn, err := u.self.HomeConn(ctx)
	if err != nil {
		return outbox.Hold(err)
	}
	if e.Purpose == purposeBlocks { // which are read when they are submitted
		return outbox.Event{Kind: outbox.Sealed, Attempt: u.attempt(conn, e.Content)}
	}
	var part protocol.ContactListPart
	if !conn.Descriptor.Has(protocol.CapContactList) || conn.Info.Embedded || u.self.HeldKey() == nil || protocol.Decode(e.Content, &part) != nil {
		return outbox.Event{Kind: outbox.Withdrawn}
	}
	return outbox.Event{Kind: outbox.Sealed, Seal: func(tx *profile.Tx) (*outbox.Attempt, error) {
		request, err := protocol.Encode(u.parts.sealPart(tx, part.Number))
		return u.attempt(conn, request), err
	}}
}

func (u uploader) attempt(conn *session.Conn, request protocol.Doc) *outbox.Attempt {
	now := u.self.Now()
	return &outbox.Attempt{ID: history.NewID(), Relay: conn.Target(), Request: request, SealedAt: now, Deadline: now.Add(outbox.MaxAge)}
}

// Submit implements [outbox.Single]. A part can be put any number of times, so what has had no answer
// is sealed afresh, for whichever relay is the home by then.
func (u uploader) Submit(ctx context.Context, e outbox.Entry) outbox.Event {
	if e.State == outbox.SubmissionUnknown {
		return outbox.Event{Kind: outbox.Undelivered}
	}
	conn, err := u.self.HomeConn(ctx)
	if err == nil && e.Purpose == purposeBlocks {
		err = u.blocks.tellBlocks(ctx, conn)
	} else if err == nil {
		_, err = conn.Raw(ctx, protocol.ContactListPut, e.Attempt.Request)
	}
	if err != nil {
		return outbox.Failure(err)
	}
	return outbox.Event{Kind: outbox.Delivered}
}
