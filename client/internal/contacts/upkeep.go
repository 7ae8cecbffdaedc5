package contacts

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// UpkeepKind marks the outbox entries that upload the sealed list, and names their lane.
const UpkeepKind history.Kind = "contacts"

// Upkeep is the book's work in the background, as a module of the engine that has no chats: it repeats
// acceptances, and carries the sealed list and the blocks to the home relay.
type Upkeep struct{ *Book }

// Run works until ctx ends.
func (u Upkeep) Run(ctx context.Context) {
	var repeats sync.WaitGroup
	defer repeats.Wait()
	repeats.Go(func() { u.repeatAcceptances(ctx) })
	repeats.Go(func() { u.keepBlocksTold(ctx) })
	for failures := 0; ctx.Err() == nil; {
		changed, wait := u.self.Changed.C(), 24*time.Hour
		if failures++; u.settleList(ctx) == nil {
			failures = 0
		} else {
			wait = wake.Backoff(failures)
		}
		wake.Sleep(ctx, wait, changed)
	}
}

// Sync does once what is due. A relay that refuses the list must not keep messages from coming.
func (u Upkeep) Sync(ctx context.Context) error {
	_ = u.settleList(ctx) // Run tries again
	_ = u.TellBlocks(ctx)
	_, err := u.repeatDue()
	return err
}

// Hosts lists no relay, as only the home is used.
func (Upkeep) Hosts(*profile.Tx) []session.Target { return nil }

// Compose refuses, as no chat is of this kind.
func (Upkeep) Compose(*profile.Tx, *history.Message) error {
	return fault.New(fault.NotFound, "there is no such chat")
}

// Seal implements [outbox.Carrier].
func (u Upkeep) Seal(ctx context.Context, e outbox.Entry) outbox.Event {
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
		request, err := protocol.Encode(u.sealPart(tx, part.Number))
		return u.attempt(conn, request), err
	}}
}

func (u Upkeep) attempt(conn *session.Conn, request protocol.Doc) *outbox.Attempt {
	now := u.self.Now()
	return &outbox.Attempt{ID: history.NewID(), Relay: conn.Target(), Request: request, SealedAt: now, Deadline: now.Add(outbox.MaxAge)}
}

// Submit implements [outbox.Carrier]. A part can be put any number of times, so what has had no answer
// is sealed afresh, for whichever relay is the home by then.
func (u Upkeep) Submit(ctx context.Context, e outbox.Entry) outbox.Event {
	if e.State == outbox.SubmissionUnknown {
		return outbox.Event{Kind: outbox.Undelivered}
	}
	conn, err := u.self.HomeConn(ctx)
	if err == nil && e.Purpose == purposeBlocks {
		err = u.tellBlocks(ctx, conn)
	} else if err == nil {
		_, err = conn.Raw(ctx, protocol.ContactListPut, e.Attempt.Request)
	}
	if err != nil {
		return outbox.Failure(err)
	}
	return outbox.Event{Kind: outbox.Delivered}
}
