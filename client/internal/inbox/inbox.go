// Package inbox reads the account's timeline from a relay, opens each entry, and hands it to the
// handler for its type. An entry's effects commit together with the position that passes it.
package inbox

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Incoming is a message whose signature has been verified and whose content has been decrypted.
type Incoming struct {
	Envelope protocol.Envelope
	Signer   protocol.Certificate
	Content  protocol.Doc
	// ForwardSecret is set if it came inside the ratchet, and PostQuantum if all of its boxes had that layer.
	ForwardSecret, PostQuantum bool
	// Own is set if a device of the user's account sent it; Self, if also to that account. Of a
	// former device, only the last chat messages reach a handler.
	Own, Self bool
	// LookedUp is set when the handler runs again after its [Lookup].
	LookedUp bool
	// AfterGap is set if, not long ago, messages expired on the relay before they were fetched.
	AfterGap bool

	unwrap Unwrap
	former bool
}

// Handler applies one message. It returns an error only before it has written anything: a [Lookup]
// if it needs the network first, and any other to reject that one message.
type Handler func(tx *profile.Tx, in Incoming) error

// Lookup runs outside the transaction, and then the handler runs once more. Until it succeeds or is
// refused for good, nothing behind its message is applied.
type Lookup func(ctx context.Context) error

func (Lookup) Error() string { return "a lookup is needed" }

// Wrapper does what it can to open a message that has another inside, on any core and outside the
// transaction, and returns the rest.
type Wrapper func(outer Incoming) Unwrap

// Unwrap returns the inner message. It writes nothing: commit, if it is not nil, is called once
// that has been dealt with, even if it was rejected.
type Unwrap func(tx *profile.Tx, outer Incoming) (inner Incoming, commit func(), err error)

// position is how far one relay's timeline has been applied.
type position struct {
	// Next is one more than the last sequence applied.
	Next int64
	// GapAt is when a gap was last reported, and GapNext what Next was then.
	GapAt   time.Time `json:",omitzero"`
	GapNext int64     `json:",omitzero"`
}

const (
	positions = profile.Table[position]("inbox_positions") // by blinded relay ID
	seen      = profile.Table[bool]("inbox_seen")          // by blinded sender and message ID

	pageSize = 500
)

// Inbox is the inbox of one profile. Register handlers before it is used.
type Inbox struct {
	self     *account.Self
	log      *slog.Logger
	handlers map[string]Handler
	wrappers map[string]Wrapper
	onGap    []func(*profile.Tx)
	onSender []func(*profile.Tx, Incoming)
	certs    certificateCache
	arrivals atomic.Int64

	mu    sync.Mutex
	turns map[protocol.RelayID]chan struct{}
}

// New returns an inbox that ignores every type of message.
func New(self *account.Self, log *slog.Logger) *Inbox {
	self.OnDevices(noteLeaving)
	return &Inbox{
		self: self, log: log, handlers: map[string]Handler{}, wrappers: map[string]Wrapper{},
		turns: map[protocol.RelayID]chan struct{}{},
	}
}

// Handle registers the handler for a $type.
func (b *Inbox) Handle(typ string, handler Handler) { b.handlers[typ] = handler }

// Wrapper registers the wrapper for a $type.
func (b *Inbox) Wrapper(typ string, wrapper Wrapper) { b.wrappers[typ] = wrapper }

// OnGap has fn called when messages that were sent to this device may never come.
func (b *Inbox) OnGap(fn func(*profile.Tx)) { b.onGap = append(b.onGap, fn) }

// OnSender has fn called for each new message, before it is handled.
func (b *Inbox) OnSender(fn func(*profile.Tx, Incoming)) { b.onSender = append(b.onSender, fn) }

// Arrived counts a message or a request from somebody else, once tx has committed.
func (b *Inbox) Arrived(tx *profile.Tx) { tx.OnCommit(func() { b.arrivals.Add(1) }) }

// TakeArrivals returns the count, and resets it.
func (b *Inbox) TakeArrivals() int { return int(b.arrivals.Swap(0)) }

// Fetch applies all that a relay holds for this device.
func (b *Inbox) Fetch(ctx context.Context, conn *session.Conn) error {
	return b.FetchNotified(ctx, conn, nil)
}

// FetchNotified is [Inbox.Fetch] after a notification, which may spare it asking.
func (b *Inbox) FetchNotified(ctx context.Context, conn *session.Conn, notice protocol.Doc) error {
	relay := conn.Descriptor.RelayID
	release, err := b.takeTurn(ctx, relay)
	if err != nil {
		return err
	}
	defer release()
	var wereLeaving []profile.Key
	pos, err := profile.Read(b.self.Store, func(tx *profile.Tx) position {
		wereLeaving = allLeaving(tx)
		pos, _ := positions.Get(tx, tx.Blind(string(relay)))
		return pos
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	p, err := b.firstPage(ctx, conn, pos.Next-1, notice)
	if protocol.CodeOf(err) == protocol.BadRequest && pos.Next > 0 {
		// The relay has lost its data, and counts from the start. What was seen stays seen.
		pos = position{}
		p, err = b.readPage(ctx, conn, -1)
		p.gap = true
	}
	if p.more {
		// The collector runs whenever the heap has doubled, which would be several times a page.
		// This counts as heap, and is never touched.
		defer runtime.KeepAlive(make([]byte, 32<<20))
	}
	for err == nil {
		// Applying a page takes one core. The others fetch and open the next meanwhile.
		current := p
		if current.more {
			reader.Go(func() { p, err = b.readPage(ctx, conn, current.items[len(current.items)-1].sequence) })
		}
		if err := b.apply(ctx, relay, &pos, current); err != nil {
			return err
		}
		if !current.more {
			return b.left(relay, wereLeaving)
		}
		reader.Wait()
	}
	return err
}

func (b *Inbox) takeTurn(ctx context.Context, relay protocol.RelayID) (release func(), err error) {
	b.mu.Lock()
	turn := b.turns[relay]
	if turn == nil {
		turn = make(chan struct{}, 1)
		b.turns[relay] = turn
	}
	b.mu.Unlock()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// apply commits a page in one transaction, or in one more for each lookup that it needs.
func (b *Inbox) apply(ctx context.Context, relay protocol.RelayID, pos *position, p page) error {
	for items := p.items; ; {
		var lookup Lookup
		next := *pos
		err := b.self.Store.Update(func(tx *profile.Tx) error {
			if p.gap {
				b.noteGap(tx, &next)
			}
			for ; len(items) > 0; items = items[1:] {
				items[0].AfterGap = b.self.Now().Sub(next.GapAt) < 30*24*time.Hour
				lookup = b.applyItem(tx, items[0])
				if lookup != nil {
					break
				}
				next.Next = items[0].sequence + 1
			}
			if next != *pos {
				positions.Put(tx, tx.Blind(string(relay)), next)
			}
			return nil
		})
		*pos, p.gap = next, false
		if err != nil || lookup == nil {
			return err
		}
		if err := lookup(ctx); err != nil && !session.Lasting(err) {
			return err
		}
		items[0].LookedUp = true
	}
}

// noteGap tells the user once, though the relay reports a gap until the position has passed it.
func (b *Inbox) noteGap(tx *profile.Tx, pos *position) {
	now := b.self.Now()
	if pos.GapAt.IsZero() || pos.GapNext != pos.Next && now.Sub(pos.GapAt) > time.Hour {
		history.AddNotice(tx, string(b.self.Account), history.NoticeGap,
			"Messages may be missing: they expired on the relay, or it lost them, before this device fetched them.", now)
		pos.GapAt, pos.GapNext = now, pos.Next
		b.AskForMissed(tx)
	}
}

// AskForMissed has everybody asked for what this device may have missed.
func (b *Inbox) AskForMissed(tx *profile.Tx) {
	for _, fn := range b.onGap {
		fn(tx)
	}
}
