package outbox

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Home is what the outbox needs to know of the account's home relay.
type Home interface {
	HomeID() protocol.RelayID
	// ClockWrong reports whether that relay disagrees with this computer's clock.
	ClockWrong(ctx context.Context) bool
}

// Outbox is the outbox of one profile. Register carriers and observers before it is used.
type Outbox struct {
	home       Home
	beforeSeal []func(context.Context, Entry) Event
	store      *profile.Store
	now        func() time.Time
	log        *slog.Logger
	carriers   map[history.Kind]Carrier
	observers  []func(*profile.Tx, Entry)

	mu      sync.Mutex
	lanes   map[string]*lane
	checks  lane
	ctx     context.Context // nil unless Run is running
	running sync.WaitGroup
	rested  wake.Signal
}

// New returns an outbox that sends nothing until it runs.
func New(store *profile.Store, now func() time.Time, home Home, log *slog.Logger) *Outbox {
	return &Outbox{home: home, store: store, now: now, log: log, carriers: map[history.Kind]Carrier{}, lanes: map[string]*lane{}}
}

// Register names the carrier for a kind of entry.
func (o *Outbox) Register(kind history.Kind, carrier Carrier) { o.carriers[kind] = carrier }

// BeforeSeal has fn run before the first entry of a window is sealed. Any event but the zero one takes the place of sealing.
func (o *Outbox) BeforeSeal(fn func(context.Context, Entry) Event) {
	o.beforeSeal = append(o.beforeSeal, fn)
}

// Observe has fn called in every transaction that changes an entry, with the entry as it now is.
func (o *Outbox) Observe(fn func(*profile.Tx, Entry)) { o.observers = append(o.observers, fn) }

// Add queues an entry, of which the fields up to Quiet are set. A missing ID is made up and returned.
// For a chat message, the caller has added that to the history in state Queued.
func (o *Outbox) Add(tx *profile.Tx, e Entry) string {
	if e.ID == "" {
		e.ID = history.NewID()
	}
	e.Number, e.QueuedAt, e.State = entries.Next(tx), o.now(), Queued
	if checked, _ := clockChecked.Get(tx); checked.After(e.QueuedAt) {
		e.QueuedAt = checked
	}
	e.Reason, e.MayHaveArrived, e.Attempt = "", false, nil
	store(tx, Entry{}, e)
	// A new message does not end the back-off of those before it; an entry that goes ahead of them does.
	tx.OnCommit(func() { o.start(e.Chat, e.Purpose != "") })
	return e.ID
}

// Apply applies an event to an entry that was read in this transaction, and returns the result.
func (o *Outbox) Apply(tx *profile.Tx, old Entry, ev Event) Entry {
	e := Next(old, ev)
	if e.State == old.State && e.Reason == old.Reason {
		return old
	}
	store(tx, old, e)
	mirror(tx, e)
	for _, observe := range o.observers {
		observe(tx, e)
	}
	if e.State == RelayAccepted && !e.Attempt.Pushed {
		tx.OnCommit(o.checkSoon)
	}
	if old.State == RelayAccepted && e.State != RelayAccepted || e.State.Final() {
		tx.OnCommit(func() { o.start(e.Chat, true) }) // it no longer holds up the next
	}
	return e
}

// End cancels what is still queued for a chat. What has been sent runs its course.
func (o *Outbox) End(tx *profile.Tx, chat, reason string) {
	for _, e := range Unsent(tx, chat) {
		if e.State == Queued {
			o.Apply(tx, e, Event{Kind: Withdrawn, Reason: reason})
		}
	}
}

// Recover marks what a killed process was submitting as unconfirmed.
func (o *Outbox) Recover() error {
	return o.store.Update(func(tx *profile.Tx) error {
		for _, id := range attempts.Scan(tx, profile.Range{}) {
			if e, _ := Get(tx, id); e.State == Submitting {
				o.Apply(tx, e, interrupted)
			}
		}
		return nil
	})
}

var interrupted = Event{Kind: NoAnswer, Reason: "Godwit stopped before the relay answered"}
